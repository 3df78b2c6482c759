#include "tui/widgets/list.h"

enum {
    WHEEL_ROWS = 3
};

static bool is_heading(const struct list *list, size_t row)
{
    return list->is_heading && list->is_heading(row, list->context);
}

static size_t last_top(const struct list *list)
{
    return list->count - MIN(list->count, (size_t)list->body.height);
}

/* Puts the cursor on the nearest row that is not a heading, looking first in `direction`. */
static void place_cursor(struct list *list, ptrdiff_t row, int direction)
{
    const ptrdiff_t count = (ptrdiff_t)list->count;
    row = CLAMP(row, 0, MAX(count - 1, 0));
    list->cursor = (size_t)row;
    for (int turn = 0; turn < 2; turn++, direction = -direction) {
        for (ptrdiff_t next = row; next >= 0 && next < count; next += direction) {
            if (!is_heading(list, (size_t)next)) {
                list->cursor = (size_t)next;
                return;
            }
        }
    }
}

void list_move_to(struct list *list, size_t row)
{
    place_cursor(list, (ptrdiff_t)MIN(row, list->count), 1);
}

void list_set_count(struct list *list, size_t count)
{
    list->count = count;
    list_move_to(list, list->cursor);
}

static void scroll_to_cursor(struct list *list)
{
    const size_t height = (size_t)MAX(list->body.height, 1);
    if (!list->cursorless && list->count > 0) {
        const bool is_under_heading = list->cursor > 0 && is_heading(list, list->cursor - 1);
        list->top = MIN(list->top, list->cursor - is_under_heading);
        list->top = MAX(list->top + height, list->cursor + 1) - height;
    }
    list->top = MIN(list->top, last_top(list));
}

struct area list_cell(const struct list *list, struct area line, size_t column)
{
    return area_columns(line, list->spans[column].x, list->spans[column].width);
}

void list_draw_cell(const struct list *list, struct area line, size_t column, enum role role,
                    const char *text)
{
    draw_aligned(list_cell(list, line, column), list->columns[column].align, role, text);
}

struct alike_names list_names_on_screen(const struct list *list, alike_name_getter *get)
{
    return (struct alike_names){get, list->context, list->top,
                                MIN(list->count, list->top + (size_t)list->body.height)};
}

void list_draw_name(const struct list *list, struct area area, enum role role, size_t row,
                    alike_name_getter *get)
{
    const struct alike_names names = list_names_on_screen(list, get);
    alike_draw(&names, area, ALIGN_LEFT, role, get(row, list->context));
}

static const char *column_title(size_t column, const void *context)
{
    return ((const struct list *)context)->columns[column].title;
}

static void draw_titles(const struct list *list)
{
    const struct alike_names titles = {column_title, list, 0, list->column_count};
    for (size_t i = 0; i < list->column_count; i++) {
        const struct column *column = &list->columns[i];
        const bool is_sorted = list->sortable && i == list->sort_column;
        alike_draw(&titles, list_cell(list, list->titles, i), column->align,
                   is_sorted ? ROLE_ACCENT : ROLE_COLUMN, column->title);
        if (is_sorted && list->spans[i].width > 0) {
            const struct area cell = list_cell(list, list->titles, i);
            const int title_width = draw_width(column->title);
            const int end = column->align == ALIGN_LEFT ? MIN(title_width, cell.width) : cell.width;
            /* The arrow goes after the title's cell, so that the title does not move. */
            const struct area mark = {cell.x + end, cell.y, end < list->body.width, cell.height,
                                      ROLE_TEXT};
            draw_fill(mark, ROLE_ACCENT, list->descending ? L'▼' : L'▲');
        }
    }
}

static void draw_scroll_bar(const struct list *list)
{
    const size_t height = (size_t)list->body.height;
    const size_t count = list->count;
    if (height > 1 && count > height && list->body.width > 2) {
        const struct area track = area_columns(list->body, list->body.width - 1, 1);
        const size_t size = MAX(height * height / MAX(count, 1), 1);
        const size_t start = (height - size) * list->top / MAX(last_top(list), 1);
        draw_fill(area_rows(track, (int)start, (int)size), ROLE_BORDER, L'┃');
    }
}

void list_draw(struct list *list, struct area area)
{
    g_assert(list->column_count <= LIST_MAX_COLUMNS);
    const int margin = area.width > 2;
    const bool has_titles = list->column_count > 0 && !list->untitled && area.height > 1;
    list->titles = area_inset(area_take_top(&area, has_titles), margin);
    list->body = area;
    columns_fit(list->columns, list->column_count, list->titles.width, list->spans);
    draw_titles(list);
    scroll_to_cursor(list);
    for (size_t row = list->top; row < list->count && area.height > 0; row++) {
        struct area line = area_take_top(&area, 1);
        if (!list->cursorless && row == list->cursor && !is_heading(list, row)) {
            line.backdrop = ROLE_SELECTED;
            draw_fill(line, ROLE_TEXT, ' ');
        }
        list->draw_row(list, row, area_inset(line, margin), list->context);
    }
    draw_scroll_bar(list);
}

static enum list_result move_by(struct list *list, ptrdiff_t rows, bool scrolls)
{
    if (scrolls || list->cursorless) {
        const ptrdiff_t top = (ptrdiff_t)list->top + rows;
        list->top = (size_t)CLAMP(top, 0, (ptrdiff_t)last_top(list));
    }
    place_cursor(list, (ptrdiff_t)list->cursor + rows, rows < 0 ? -1 : 1);
    return LIST_MOVED;
}

static enum list_result sort_by(struct list *list, size_t column)
{
    if (!list->sortable || column >= list->column_count) {
        return LIST_IGNORED;
    }
    list->descending =
        column == list->sort_column ? !list->descending : list->columns[column].descending;
    list->sort_column = column;
    return LIST_SORTED;
}

static enum list_result sort_by_neighbour(struct list *list, int direction)
{
    size_t column = list->sort_column + (size_t)direction;
    while (column < list->column_count &&
           (list->spans[column].width == 0 || !*list->columns[column].title)) {
        column += (size_t)direction;
    }
    return sort_by(list, column);
}

static enum list_result click(struct list *list, int x, int y)
{
    for (size_t i = 0; i < list->column_count; i++) {
        if (*list->columns[i].title && area_contains(list_cell(list, list->titles, i), x, y)) {
            return sort_by(list, i);
        }
    }
    const size_t row = list->top + (size_t)(y - list->body.y);
    if (!area_contains(list->body, x, y) || row >= list->count || is_heading(list, row)) {
        return LIST_IGNORED;
    }
    list->cursor = row;
    return LIST_MOVED;
}

enum list_result list_act(struct list *list, const struct key_input *input)
{
    const ptrdiff_t page = MAX(list->body.height - 1, 1);
    switch (input->action) {
    case ACTION_UP:
        return move_by(list, -1, false);
    case ACTION_DOWN:
        return move_by(list, 1, false);
    case ACTION_PAGE_UP:
        return move_by(list, -page, true);
    case ACTION_PAGE_DOWN:
        return move_by(list, page, true);
    case ACTION_FIRST:
        return move_by(list, -(ptrdiff_t)list->count, true);
    case ACTION_LAST:
        return move_by(list, (ptrdiff_t)list->count, true);
    case ACTION_WHEEL_UP:
        return move_by(list, -WHEEL_ROWS, true);
    case ACTION_WHEEL_DOWN:
        return move_by(list, WHEEL_ROWS, true);
    case ACTION_CLICK:
        return click(list, input->x, input->y);
    case ACTION_SORT_LEFT:
        return sort_by_neighbour(list, -1);
    case ACTION_SORT_RIGHT:
        return sort_by_neighbour(list, 1);
    case ACTION_SORT_REVERSE:
        return sort_by(list, list->sort_column);
    default:
        return LIST_IGNORED;
    }
}
