#include "cli/list_layout.h"

#include "backend/export/field.h"
#include "backend/export/table_text.h"
#include "base/text.h"
#include "tui/widgets/alike.h"

enum {
    LIST_GAP = 2,
    USUAL_NAME_WIDTH = 34,
    USUAL_LAST_WIDTH = 22,
    LEAST_CUT_WIDTH = 6
};

/* In the order in which they are left out. "core" stays where it tells rows apart. */
static const char *const SPARE_COLUMNS[] = {"formula", "tags", "reason", "events",    "counters",
                                            "source",  "kind", "title",  "core",      "code",
                                            "unit",    "id",   "items",  "available", "countable"};

struct list_layout {
    const struct table *table;
    GPtrArray *cells; /* as people read them, line by line, from the titles on */
    size_t *widths;   /* 0 for a column that is left out */
    size_t name_column, last_column;
};

static const char *text_at(const struct list_layout *layout, size_t line, size_t column)
{
    return layout->cells->pdata[line * layout->table->column_count + column];
}

static size_t find_column(const struct table *table, const char *name)
{
    size_t column = 0;
    while (column < table->column_count && !g_str_equal(table->columns[column], name)) {
        column++;
    }
    return column;
}

static void read_cells(struct list_layout *layout)
{
    const struct table *table = layout->table;
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t line = 0; line <= table->row_count; line++) {
        for (size_t column = 0; column < table->column_count; column++) {
            table_text_for_people(text, line == 0 ? cell_text(table->columns[column])
                                                  : table->cell(table, line - 1, column));
            g_ptr_array_add(layout->cells, g_strdup(text->str));
            const size_t width = text_width(text->str);
            layout->widths[column] = MAX(layout->widths[column], width);
        }
    }
}

static bool tells_rows_apart(const struct list_layout *layout, size_t column)
{
    for (size_t line = 2; line <= layout->table->row_count; line++) {
        if (!g_str_equal(text_at(layout, line, column), text_at(layout, 1, column))) {
            return true;
        }
    }
    return false;
}

static size_t needed_width(const struct list_layout *layout)
{
    size_t width = MIN(layout->widths[layout->last_column], USUAL_LAST_WIDTH);
    for (size_t column = 0; column < layout->last_column; column++) {
        width += layout->widths[column] > 0 ? layout->widths[column] + LIST_GAP : 0;
    }
    return width;
}

static void choose_columns(struct list_layout *layout, size_t width)
{
    size_t *widths = layout->widths;
    const size_t longest_name = widths[layout->name_column];
    widths[layout->name_column] = MIN(longest_name, USUAL_NAME_WIDTH);
    for (size_t i = 0; i < G_N_ELEMENTS(SPARE_COLUMNS) && needed_width(layout) > width; i++) {
        const size_t column = find_column(layout->table, SPARE_COLUMNS[i]);
        if (column < layout->table->column_count &&
            !(g_str_equal(SPARE_COLUMNS[i], "core") && tells_rows_apart(layout, column))) {
            widths[column] = 0;
        }
        while (widths[layout->last_column] == 0) {
            layout->last_column--;
        }
    }
    /* The names and the last column share what is left. */
    const size_t spare = width - MIN(width, needed_width(layout));
    widths[layout->name_column] = MIN(longest_name, widths[layout->name_column] + spare / 3);
}

static const char *name_of(size_t line, const void *context)
{
    const struct list_layout *layout = context;
    return text_at(layout, line, layout->name_column);
}

static void append_line(GString *out, const struct list_layout *layout, size_t line, size_t width)
{
    const struct alike_names names = {name_of, layout, 1, layout->table->row_count + 1};
    g_autoptr(GString) text = g_string_new(NULL);
    size_t used = 0, start = 0;
    for (size_t column = 0; column <= layout->last_column; column++) {
        if (layout->widths[column] == 0) {
            continue;
        }
        const size_t x = MAX(start, used > 0 ? used + LIST_GAP : 0);
        const size_t room = width - MIN(width, x);
        g_string_assign(text, text_at(layout, line, column));
        if (text_width(text->str) > room) {
            if (room < LEAST_CUT_WIDTH) {
                break;
            }
            if (column == layout->name_column) {
                /* With its end cut, as "...", a name has two columns less than with "…". */
                g_autofree char *cut = alike_cut(&names, text->str, (int)room - 2);
                g_string_assign(text, cut);
            }
            table_text_cut(text, room);
        }
        field_append_padded(out, "", x - used, false);
        g_string_append(out, text->str);
        used = x + text_width(text->str);
        start += layout->widths[column] + LIST_GAP;
    }
    field_end_line(out);
}

void list_layout_append(GString *out, const struct table *table, size_t width)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    g_autofree size_t *widths = g_new0(size_t, table->column_count);
    struct list_layout layout = {table, cells, widths, find_column(table, "name"),
                                 table->column_count - 1};
    g_assert(layout.name_column < table->column_count);
    read_cells(&layout);
    choose_columns(&layout, width);
    for (size_t line = 0; line <= table->row_count; line++) {
        append_line(out, &layout, line, width);
    }
}
