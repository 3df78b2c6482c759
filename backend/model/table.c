#include "backend/model/table.h"

#include <math.h>

struct held_table {
    struct table table;
    GArray *cells;
    GStringChunk *texts;
};

struct cell cell_text(const char *text)
{
    return (struct cell){.kind = text ? CELL_TEXT : CELL_EMPTY, .text = text};
}

struct cell cell_number(long double number)
{
    return isnan(number) ? cell_text(NULL) : (struct cell){.kind = CELL_NUMBER, .number = number};
}

static struct cell held_cell(const struct table *table, size_t row, size_t column)
{
    const struct held_table *held = (const struct held_table *)table;
    return g_array_index(held->cells, struct cell, row * table->column_count + column);
}

struct table *table_new(const char *const *columns)
{
    struct held_table *held = g_new(struct held_table, 1);
    *held = (struct held_table){.table = {.column_count = g_strv_length((char **)columns),
                                          .columns = (const char **)g_strdupv((char **)columns),
                                          .cell = held_cell},
                                .cells = g_array_new(false, false, sizeof(struct cell)),
                                .texts = g_string_chunk_new(4096)};
    return &held->table;
}

void table_add(struct table *table, struct cell cell)
{
    g_assert(table->cell == held_cell);
    struct held_table *held = (struct held_table *)table;
    if (cell.kind == CELL_TEXT) {
        cell.text = g_string_chunk_insert(held->texts, cell.text);
    }
    g_array_append_val(held->cells, cell);
    table->row_count = held->cells->len / table->column_count;
}

void table_free(struct table *table)
{
    struct held_table *held = (struct held_table *)table;
    if (held) {
        g_assert(table->cell == held_cell);
        g_strfreev((char **)table->columns);
        g_array_unref(held->cells);
        g_string_chunk_free(held->texts);
        g_free(held);
    }
}

struct table *table_copy(const struct table *table)
{
    g_autofree const char **columns = g_new0(const char *, table->column_count + 1);
    for (size_t column = 0; column < table->column_count; column++) {
        columns[column] = table->columns[column];
    }
    struct table *copy = table_new(columns);
    for (size_t row = 0; row < table->row_count; row++) {
        for (size_t column = 0; column < table->column_count; column++) {
            table_add(copy, table->cell(table, row, column));
        }
    }
    return copy;
}
