#include "backend/export/layout.h"

#include "base/number.h"

#include <math.h>

static void free_string(void *string)
{
    g_string_free(string, true);
}

struct writer *writer_new(enum format format, const char *separator, bool has_spread)
{
    static const struct layout *const layouts[] = {
        [FORMAT_TSV] = &layout_tsv,      [FORMAT_WIDE] = &layout_wide,
        [FORMAT_TABLE] = &layout_people, [FORMAT_JSON] = &layout_json,
        [FORMAT_PERF] = &layout_perf,    [FORMAT_PROMETHEUS] = &layout_prometheus};
    struct writer *writer = g_new(struct writer, 1);
    *writer = (struct writer){.layout = layouts[format],
                              .separator = separator,
                              .has_spread = has_spread,
                              .labels = g_ptr_array_new_with_free_func(free_string),
                              .header = g_string_new(NULL),
                              .prefix = g_string_new(NULL),
                              .suffix = g_string_new(NULL)};
    return writer;
}

void writer_free(struct writer *writer)
{
    if (!writer) {
        return;
    }
    schema_unref(writer->schema);
    g_ptr_array_unref(writer->labels);
    free_string(writer->header);
    free_string(writer->prefix);
    free_string(writer->suffix);
    g_clear_pointer(&writer->sums, g_hash_table_unref);
    g_free(writer);
}

void layout_append_header(struct writer *writer, const GString *header, GString *out)
{
    if (!g_string_equal(header, writer->header)) {
        layout_append(out, g_string_assign(writer->header, header->str));
    }
}

void writer_begin(struct writer *writer, const struct schema *schema, GString *out)
{
    if (schema == writer->schema) {
        return;
    }
    schema_unref(writer->schema);
    writer->schema = schema_ref(schema);
    g_ptr_array_set_size(writer->labels, 0);
    for (size_t row = 0; writer->layout->label && row < schema->rows->len; row++) {
        GString *label = g_string_new(NULL);
        writer->layout->label(schema_row(schema, row), label);
        g_ptr_array_add(writer->labels, label);
    }
    if (writer->layout->header) {
        writer->layout->header(writer, g_string_truncate(writer->prefix, 0));
        layout_append_header(writer, writer->prefix, out);
    }
}

void writer_append(struct writer *writer, const struct report *report, GString *out)
{
    writer_begin(writer, report->schema, out);
    writer->layout->rows(writer, report, out);
}

void layout_append_time(GString *out, const struct report *report)
{
    char text[NUMBER_SIZE];
    if (report->schema->axis == AXIS_TIME) {
        number_print_seconds(text, report->end, 6);
    } else {
        number_print_count(text, report->end);
    }
    g_string_append(out, text);
}

double layout_deviation(const struct report *report, size_t row)
{
    return report->deviations ? report->deviations[row] : NAN;
}
