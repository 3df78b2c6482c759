#include "backend/export/row_format.h"

#include "backend/export/field.h"
#include "base/number.h"

#include <math.h>

static void free_string(void *string)
{
    g_string_free(string, true);
}

struct writer *writer_new(enum format format, struct writer_options options)
{
    static const struct row_format *const formats[] = {
        [FORMAT_TSV] = &row_format_tsv,      [FORMAT_WIDE] = &row_format_wide,
        [FORMAT_TABLE] = &row_format_people, [FORMAT_JSON] = &row_format_json,
        [FORMAT_PERF] = &row_format_perf,    [FORMAT_PROMETHEUS] = &row_format_prometheus,
        [FORMAT_TRACE] = &row_format_trace,  [FORMAT_PERF_JSON] = &row_format_perf_json};
    struct writer *writer = g_new(struct writer, 1);
    *writer = (struct writer){.format = formats[format],
                              .options = options,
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

void row_format_append_header(struct writer *writer, const GString *header, GString *out)
{
    if (!g_string_equal(header, writer->header)) {
        row_format_append(out, g_string_assign(writer->header, header->str));
    }
}

void writer_begin(struct writer *writer, const struct schema *schema, GString *out)
{
    if (schema == writer->schema) {
        return;
    }
    schema_unref(writer->schema);
    writer->schema = schema_ref(schema);
    writer->has_caches = *schema_caches(schema) != '\0';
    writer->has_calls = schema_find_row(schema, REGION_CALLS) != SCHEMA_NO_ROW;
    g_ptr_array_set_size(writer->labels, 0);
    for (size_t row = 0; writer->format->label && row < schema->rows->len; row++) {
        GString *label = g_string_new(NULL);
        writer->format->label(schema_row(schema, row), label);
        g_ptr_array_add(writer->labels, label);
    }
    if (writer->format->header) {
        writer->format->header(writer, g_string_truncate(writer->prefix, 0));
        row_format_append_header(writer, writer->prefix, out);
    }
}

void writer_append(struct writer *writer, const struct report *report, GString *out)
{
    writer->has_times = report->times && writer->options.has_spread;
    writer_begin(writer, report->schema, out);
    writer->format->rows(writer, report, out);
}

void writer_end(struct writer *writer, GString *out)
{
    if (writer->schema && writer->format->end) {
        writer->format->end(writer, out);
    }
}

void row_format_append_time(GString *out, const struct report *report)
{
    char *at = field_reserve(out, NUMBER_SIZE);
    field_commit(out, report->schema->axis == AXIS_TIME ? number_print_seconds(at, report->end, 6)
                                                        : number_print_count(at, report->end));
}

double row_format_call_deviation(const struct report *report, size_t scope, size_t row)
{
    return report->ops->call_costs ? report->ops->call_costs(report, scope, row).deviation : NAN;
}

double row_format_deviation(const struct report *report, size_t row)
{
    return report->deviations ? report->deviations[row] : NAN;
}
