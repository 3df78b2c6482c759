#include "backend/files/reader.h"

void reader_free(struct reader *reader)
{
    if (reader->ops->clear) {
        reader->ops->clear(reader);
    }
    g_clear_pointer(&reader->profile, profile_free);
    reader_set_schema(reader, NULL);
    g_free(reader);
}

struct reader *reader_if(bool opened, struct reader *reader)
{
    if (!opened) {
        reader_free(reader);
    }
    return opened ? reader : NULL;
}

void reader_set_schema(struct reader *reader, struct schema *schema)
{
    schema_unref(reader->schema);
    reader->schema = schema;
}

struct schema *reader_new_schema(const struct reader_setup *setup, const struct core *core,
                                 const char *target, enum axis axis)
{
    struct schema *schema = schema_new(core->name, target && *target ? target : setup->input->name);
    schema->axis = axis;
    return schema;
}

const struct core *reader_core(const struct reader_setup *setup, const char *usual, GError **error)
{
    return catalog_core(setup->catalog, setup->options.core ? setup->options.core : usual, error);
}

struct row *reader_add_count(struct schema *schema, const char *name, const struct event *event)
{
    struct row *row = row_new_count(name, schema->counters->len);
    if (event) {
        row_set(&row->description, event->description);
        row_set(&row->unit, event->unit);
    }
    schema_add_counter(schema, name);
    g_ptr_array_add(schema->rows, row);
    return row;
}

void reader_add_ratios(struct schema *schema, struct catalog *catalog)
{
    static const char *const items[] = {"?cpus_busy, ?ipc, ?l1i_miss_rate, ?lli_miss_rate",
                                        "?l1d_miss_rate, ?lld_miss_rate, ?llc_miss_rate",
                                        "?branch_miss_rate", NULL};
    const struct schema *ratios = schema_new_reselected(schema, catalog, items, NULL);
    if (!ratios) {
        return;
    }
    for (size_t i = 0; i < ratios->rows->len; i++) {
        const struct row *row = schema_row(ratios, i);
        if (row->formula && schema_find_row(schema, row->name) == SCHEMA_NO_ROW &&
            (schema->axis == AXIS_TIME || !g_str_equal(row->name, "cpus_busy"))) {
            g_ptr_array_add(schema->rows, row_copy(row));
        }
    }
    schema_unref(ratios);
}
