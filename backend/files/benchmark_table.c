#include "backend/files/benchmark_table.h"

#include "backend/value.h"

#include <math.h>
#include <string.h>

static void add_run(struct table *table, const struct frame *frame)
{
    const size_t length = strcspn(frame->phase, " ");
    g_autofree char *binary = g_strndup(frame->phase, length);
    table_add(table, cell_text(binary));
    table_add(table, cell_text(frame->phase + length + (frame->phase[length] != '\0')));
    for (size_t row = 0; row < frame->schema->rows->len; row++) {
        const struct value value = value_in_frame(frame, 0, row);
        table_add(table, cell_number(status_has_number(value.status) ? value.number : NAN));
    }
}

struct table *benchmark_table_new(struct source *source, bool described, GError **error)
{
    g_autoptr(GPtrArray) columns = g_ptr_array_new_null_terminated(2, NULL, true);
    g_ptr_array_add(columns, "Binary");
    g_ptr_array_add(columns, "Args");
    for (size_t i = 0; i < source->schema->rows->len; i++) {
        const struct row *row = schema_row(source->schema, i);
        g_ptr_array_add(columns, described && *row->description ? row->description : row->name);
    }
    struct table *table = table_new((const char *const *)columns->pdata);
    for (const struct frame *frame = NULL; source->ops->read(source, &frame, error);) {
        if (!frame) {
            return table;
        }
        add_run(table, frame);
    }
    table_free(table);
    return NULL;
}
