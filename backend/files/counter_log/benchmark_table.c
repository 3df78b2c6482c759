#include "backend/files/counter_log/benchmark_table.h"

#include "backend/model/value.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    TEXT_COLUMNS = 2
};

struct benchmark_table {
    struct table table;
    GPtrArray *texts; /* by run: its binary and its arguments */
    /* Only the cells that have a number, by run and then by row. */
    GArray *numbers; /* long double */
    GArray *rows;    /* guint: that of each number */
    GArray *starts;  /* guint: the first number of each run, and last the count of all */
    GStringChunk *strings;
};

static int compare_rows(const void *first, const void *second)
{
    const guint a = *(const guint *)first, b = *(const guint *)second;
    return (a > b) - (a < b);
}

static struct cell benchmark_cell(const struct table *table, size_t run, size_t column)
{
    const struct benchmark_table *runs = (const struct benchmark_table *)table;
    if (column < TEXT_COLUMNS) {
        return cell_text(runs->texts->pdata[run * TEXT_COLUMNS + column]);
    }
    const guint *start = &g_array_index(runs->starts, guint, run),
                *rows = &g_array_index(runs->rows, guint, 0);
    const guint row = (guint)column - TEXT_COLUMNS;
    const guint *found =
        bsearch(&row, rows + start[0], start[1] - start[0], sizeof row, compare_rows);
    return cell_number(found ? g_array_index(runs->numbers, long double, found - rows) : NAN);
}

static void add_run(struct benchmark_table *runs, const struct frame *frame)
{
    const size_t length = strcspn(frame->phase, " ");
    const char *arguments = frame->phase + length + (frame->phase[length] != '\0');
    g_ptr_array_add(runs->texts,
                    g_string_chunk_insert_len(runs->strings, frame->phase, (gssize)length));
    g_ptr_array_add(runs->texts, g_string_chunk_insert(runs->strings, arguments));
    for (guint row = 0; row < frame->schema->rows->len; row++) {
        const struct value value = value_in_frame(frame, 0, row);
        if (status_has_number(value.status)) {
            g_array_append_val(runs->numbers, value.number);
            g_array_append_val(runs->rows, row);
        }
    }
    g_array_append_val(runs->starts, runs->numbers->len);
    runs->table.row_count++;
}

struct table *benchmark_table_new(struct source *source, bool described, GError **error)
{
    const size_t row_count = source->schema->rows->len;
    const char **columns = g_new(const char *, TEXT_COLUMNS + row_count);
    columns[0] = "Binary";
    columns[1] = "Args";
    for (size_t i = 0; i < row_count; i++) {
        const struct row *row = schema_row(source->schema, i);
        columns[TEXT_COLUMNS + i] = described && *row->description ? row->description : row->name;
    }
    struct benchmark_table *runs = g_new(struct benchmark_table, 1);
    *runs = (struct benchmark_table){
        .table = {.column_count = TEXT_COLUMNS + row_count,
                  .columns = columns,
                  .cell = benchmark_cell},
        .texts = g_ptr_array_new(),
        .numbers = g_array_new(false, false, sizeof(long double)),
        .rows = g_array_sized_new(false, false, sizeof(guint), 1),
        .starts = g_array_set_size(g_array_new(false, true, sizeof(guint)), 1),
        .strings = g_string_chunk_new(4096)};
    for (const struct frame *frame = NULL; source->ops->read(source, &frame, error);) {
        if (!frame) {
            return &runs->table;
        }
        add_run(runs, frame);
    }
    benchmark_table_free(&runs->table);
    return NULL;
}

void benchmark_table_free(struct table *table)
{
    struct benchmark_table *runs = (struct benchmark_table *)table;
    g_free((void *)table->columns);
    g_ptr_array_unref(runs->texts);
    g_array_unref(runs->numbers);
    g_array_unref(runs->rows);
    g_array_unref(runs->starts);
    g_string_chunk_free(runs->strings);
    g_free(runs);
}
