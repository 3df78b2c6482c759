#include "backend/files/counter_log/benchmark_table.h"

#include "backend/model/value.h"

#include <math.h>
#include <string.h>

enum {
    TEXT_COLUMNS = 2
};

struct benchmark_table {
    struct table table;
    GPtrArray *texts; /* by run: its binary and its arguments */
    GArray *numbers;  /* long double */
    GStringChunk *strings;
};

static struct cell benchmark_cell(const struct table *table, size_t run, size_t column)
{
    const struct benchmark_table *runs = (const struct benchmark_table *)table;
    if (column < TEXT_COLUMNS) {
        return cell_text(runs->texts->pdata[run * TEXT_COLUMNS + column]);
    }
    const size_t index = run * (table->column_count - TEXT_COLUMNS) + column - TEXT_COLUMNS;
    return cell_number(g_array_index(runs->numbers, long double, index));
}

static void add_run(struct benchmark_table *runs, const struct frame *frame)
{
    const size_t length = strcspn(frame->phase, " ");
    const char *arguments = frame->phase + length + (frame->phase[length] != '\0');
    g_ptr_array_add(runs->texts,
                    g_string_chunk_insert_len(runs->strings, frame->phase, (gssize)length));
    g_ptr_array_add(runs->texts, g_string_chunk_insert(runs->strings, arguments));
    const guint first = runs->numbers->len;
    g_array_set_size(runs->numbers, first + frame->schema->rows->len);
    for (size_t row = 0; row < frame->schema->rows->len; row++) {
        const struct value value = value_in_frame(frame, 0, row);
        g_array_index(runs->numbers, long double, first + row) =
            status_has_number(value.status) ? value.number : NAN;
    }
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
    *runs = (struct benchmark_table){.table = {.column_count = TEXT_COLUMNS + row_count,
                                               .columns = columns,
                                               .cell = benchmark_cell},
                                     .texts = g_ptr_array_new(),
                                     .numbers = g_array_new(false, false, sizeof(long double)),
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
    g_string_chunk_free(runs->strings);
    g_free(runs);
}
