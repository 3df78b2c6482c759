#include "backend/files/counter_log/benchmark_table.h"

#include "backend/model/value.h"
#include "eventdb/label.h"

#include <stdlib.h>
#include <string.h>

enum {
    TEXT_COLUMNS = 2
};

struct benchmark_table {
    struct table table;
    const struct schema *schema; /* one reference; it has a row for each column of numbers */
    GPtrArray *texts;            /* by run: its binary and its arguments */
    /* Only the cells that have a number, by run and then by row. */
    GArray *numbers; /* long double */
    GArray *rows;    /* guint: that of each number */
    GArray *starts;  /* guint: the first number of each run, and last the count of all */
    GStringChunk *strings;
    char *last_phase, *last_binary; /* among those; the runs of a benchmark share them */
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
    const guint count = start[1] - start[0];
    const guint *found = count == runs->schema->rows->len
                             ? rows + start[0] + row
                             : bsearch(&row, rows + start[0], count, sizeof row, compare_rows);
    return found ? (struct cell){.kind = CELL_NUMBER,
                                 .number = g_array_index(runs->numbers, long double, found - rows)}
                 : cell_text(NULL);
}

/* The frame's rows are all or some of the table's, in the same order. `by_name` has their indexes.
 */
static void add_run(struct benchmark_table *runs, const struct frame *frame, GHashTable *by_name)
{
    if (!runs->last_phase || !g_str_equal(runs->last_phase, frame->phase)) {
        runs->last_phase = g_string_chunk_insert(runs->strings, frame->phase);
        runs->last_binary = g_string_chunk_insert_len(runs->strings, frame->phase,
                                                      (gssize)strcspn(frame->phase, " "));
    }
    char *arguments = runs->last_phase + strlen(runs->last_binary);
    g_ptr_array_add(runs->texts, runs->last_binary);
    g_ptr_array_add(runs->texts, arguments + (*arguments != '\0'));
    const guint count = frame->schema->rows->len;
    for (guint i = 0; i < count; i++) {
        const struct value value = value_in_frame(frame, 0, i);
        if (status_has_number(value.status)) {
            const guint row = count == runs->schema->rows->len
                                  ? i
                                  : GPOINTER_TO_UINT(g_hash_table_lookup(
                                        by_name, schema_row(frame->schema, i)->name));
            g_array_append_val(runs->numbers, value.number);
            g_array_append_val(runs->rows, row);
        }
    }
    g_array_append_val(runs->starts, runs->numbers->len);
    runs->table.row_count++;
}

/* An event's label or a metric's title. No two are the same, so a repeat keeps its name. */
static void label_columns(struct benchmark_table *runs, const char **columns,
                          struct catalog *catalog)
{
    const struct core *core = catalog_core(catalog, runs->schema->core, NULL);
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < runs->schema->rows->len; i++) {
        const struct row *row = schema_row(runs->schema, i);
        const struct event *event = core ? core_find_event(core, row->name) : NULL;
        g_autofree char *label = event ? event_label(event) : g_strdup(row->title);
        char *kept = g_string_chunk_insert(runs->strings, label);
        columns[i] = g_hash_table_add(taken, kept) ? kept : row->name;
    }
}

struct table *benchmark_table_new(struct source *source, struct catalog *labels, GError **error)
{
    const size_t row_count = source->schema->rows->len;
    const char **columns = g_new(const char *, TEXT_COLUMNS + row_count);
    columns[0] = "Binary";
    columns[1] = "Args";
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < row_count; i++) {
        columns[TEXT_COLUMNS + i] = schema_row(source->schema, i)->name;
        g_hash_table_insert(by_name, schema_row(source->schema, i)->name, GSIZE_TO_POINTER(i));
    }
    struct benchmark_table *runs = g_new(struct benchmark_table, 1);
    *runs = (struct benchmark_table){
        .table = {.column_count = TEXT_COLUMNS + row_count,
                  .columns = columns,
                  .cell = benchmark_cell},
        .schema = schema_ref(source->schema),
        .texts = g_ptr_array_new(),
        .numbers = g_array_new(false, false, sizeof(long double)),
        .rows = g_array_sized_new(false, false, sizeof(guint), 1),
        .starts = g_array_set_size(g_array_new(false, true, sizeof(guint)), 1),
        .strings = g_string_chunk_new(4096)};
    if (labels) {
        label_columns(runs, columns + TEXT_COLUMNS, labels);
    }
    for (const struct frame *frame = NULL; source->ops->read(source, &frame, error);) {
        if (!frame) {
            return &runs->table;
        }
        add_run(runs, frame, by_name);
    }
    benchmark_table_free(&runs->table);
    return NULL;
}

void benchmark_table_free(struct table *table)
{
    struct benchmark_table *runs = (struct benchmark_table *)table;
    g_free((void *)table->columns);
    schema_unref(runs->schema);
    g_ptr_array_unref(runs->texts);
    g_array_unref(runs->numbers);
    g_array_unref(runs->rows);
    g_array_unref(runs->starts);
    g_string_chunk_free(runs->strings);
    g_free(runs);
}
