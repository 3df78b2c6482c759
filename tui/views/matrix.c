#include "tui/views/matrix.h"

#include "tui/widgets/labels.h"

#include <string.h>

enum {
    CELL_WIDTH = 9,
    WORD_WIDTH = 11, /* "unsupported" */
    TITLE_LEAST = 16,
    TITLE_MOST = 32
};

void matrix_init(struct matrix *matrix, const struct column *own, size_t own_count,
                 struct list list)
{
    memcpy(matrix->columns, own, own_count * sizeof *own);
    matrix->own_count = own_count;
    matrix->list = list;
    matrix->list.columns = matrix->columns;
}

static size_t shown_count(const struct matrix *matrix)
{
    size_t count = 0;
    for (size_t i = matrix->own_count; i < matrix->list.column_count; i++) {
        count += matrix->list.spans[i].width > 0;
    }
    return count;
}

/* The implied rows come last. They get no columns, since the headline shows them. */
static size_t row_count(const struct matrix *matrix)
{
    const struct schema *schema = matrix->schema;
    size_t count = schema->rows->len;
    while (count > 0 && (row_is_implied(schema_row(schema, count - 1)) ||
                         (matrix->omits_calls &&
                          g_str_equal(schema_row(schema, count - 1)->name, REGION_CALLS)))) {
        count--;
    }
    return count;
}

static void set_columns(struct matrix *matrix, const struct schema *schema)
{
    matrix->schema = schema;
    struct list *list = &matrix->list;
    const size_t rows = row_count(matrix);
    matrix->first_row = MIN(matrix->first_row, MAX(rows, 1) - 1);
    list->column_count = MIN(matrix->own_count + rows - matrix->first_row, LIST_MAX_COLUMNS);
    for (size_t i = matrix->own_count; i < list->column_count; i++) {
        const struct row *row =
            schema_row(matrix->schema, i - matrix->own_count + matrix->first_row);
        const bool is_countable = schema_can_count(matrix->schema, row);
        const int title = draw_width(row->title);
        const int cell =
            is_countable ? CELL_WIDTH + MIN(draw_width(label_unit(row)), 4) - (*row->unit == '%')
                         : WORD_WIDTH;
        matrix->columns[i] =
            (struct column){row->title,  MAX(cell, MIN(title, TITLE_LEAST)), MIN(title, TITLE_MOST),
                            ALIGN_RIGHT, i > matrix->own_count ? 2 : 0,      true};
    }
    const size_t sort = matrix->sort_column;
    list->sort_column = sort < matrix->own_count                        ? sort
                        : sort >= matrix->own_count + matrix->first_row ? sort - matrix->first_row
                                                                        : LIST_MAX_COLUMNS;
}

void matrix_draw(struct matrix *matrix, const struct schema *schema, struct area area)
{
    set_columns(matrix, schema);
    list_draw(&matrix->list, area);
    struct area edges = area_rows(area, 0, matrix->list.titles.height);
    if (matrix->first_row > 0) {
        draw_text(area_take_left(&edges, 1), ROLE_ACCENT, "◂");
    }
    if (matrix->first_row + shown_count(matrix) < row_count(matrix)) {
        draw_text(area_take_right(&edges, 1), ROLE_ACCENT, "▸");
    }
}

static bool is_on_screen(const struct matrix *matrix, size_t column)
{
    return column < matrix->list.column_count && matrix->list.spans[column].width > 0;
}

static size_t row_of(const struct matrix *matrix, size_t column)
{
    return column - matrix->own_count + matrix->first_row;
}

static void draw_value(const struct matrix *matrix, struct area line, size_t column,
                       struct value value, bool as_rate)
{
    const struct row *row = schema_row(matrix->schema, row_of(matrix, column));
    const enum role role = label_role(&value);
    char text[NUMBER_SIZE];
    list_draw_cell(&matrix->list, line, column,
                   role == ROLE_VALUE && column != matrix->list.sort_column ? ROLE_TEXT : role,
                   label_cell(text, row, &value, as_rate));
}

void matrix_draw_values(const struct matrix *matrix, struct area line,
                        const struct history *history, matrix_value_getter *get,
                        size_t scope_or_phase, bool as_rates)
{
    for (size_t i = matrix->own_count; is_on_screen(matrix, i); i++) {
        draw_value(matrix, line, i, get(history, scope_or_phase, row_of(matrix, i)), as_rates);
    }
}

void matrix_draw_sums(const struct matrix *matrix, struct area line, const struct history *history,
                      const size_t *scopes, size_t count, bool of_totals)
{
    for (size_t i = matrix->own_count; is_on_screen(matrix, i); i++) {
        draw_value(matrix, line, i,
                   history_sum(history, scopes, count, row_of(matrix, i), of_totals), !of_totals);
    }
}

static enum list_result sort_by_neighbour(struct matrix *matrix, int direction)
{
    const size_t own_count = matrix->own_count;
    size_t column = matrix->sort_column + (size_t)direction;
    while (column < own_count && !*matrix->columns[column].title) {
        column += (size_t)direction;
    }
    if (!matrix->list.sortable || column >= own_count + row_count(matrix)) {
        return LIST_IGNORED;
    }
    matrix->sort_column = column;
    matrix->list.descending = column >= own_count || matrix->columns[column].descending;
    if (column >= own_count && column - own_count - matrix->first_row >= shown_count(matrix)) {
        matrix->first_row = column - own_count;
    }
    return LIST_SORTED;
}

enum list_result matrix_act(struct matrix *matrix, const struct schema *schema,
                            const struct key_input *input)
{
    set_columns(matrix, schema);
    struct list *list = &matrix->list;
    switch (input->action) {
    case ACTION_LEFT:
        matrix->first_row -= matrix->first_row > 0;
        return LIST_MOVED;
    case ACTION_RIGHT:
        matrix->first_row += matrix->first_row + shown_count(matrix) < row_count(matrix);
        return LIST_MOVED;
    case ACTION_SORT_LEFT:
    case ACTION_SORT_RIGHT:
        return sort_by_neighbour(matrix, input->action == ACTION_SORT_LEFT ? -1 : 1);
    case ACTION_SORT_REVERSE:
        list->descending = !list->descending;
        return LIST_SORTED;
    default:
        break;
    }
    const enum list_result result = list_act(list, input);
    if (result == LIST_SORTED) {
        matrix->sort_column =
            list->sort_column + (list->sort_column < matrix->own_count ? 0 : matrix->first_row);
    }
    return result;
}
