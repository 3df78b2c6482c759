/* One JSON object a line. Numbers are written here because Jansson's stop at 2^63. */
#include "backend/export/row_format.h"

#include "backend/export/field.h"
#include "base/number.h"

#include <math.h>
#include <string.h>

/* No key is longer than "coverage". */
static void append_number(GString *out, const char *key, long double number)
{
    char text[sizeof ",\"coverage\":" + NUMBER_SIZE];
    char *at = stpcpy(stpcpy(stpcpy(text, ",\""), key), "\":");
    at = isnan(number) ? stpcpy(at, "null") : number_print(at, number);
    g_string_append_len(out, text, at - text);
}

static void make_label(const struct row *row, GString *out)
{
    field_append_json(g_string_append(out, ",\"event\":"), row->name);
    field_append_json(g_string_append(out, ",\"unit\":"), row->unit);
}

static void append_scope(GString *out, const struct report *report, const struct scope *scope)
{
    row_format_append_time(g_string_append(out, "{\"time\":"), report);
    field_append_json(g_string_append(out, ",\"scope\":"), scope_kind_name(scope->kind));
    append_number(out, "id", scope->id == SCOPE_NO_ID ? NAN : (long double)scope->id);
    field_append_json(g_string_append(out, ",\"name\":"), scope->name);
}

static void append_value(GString *out, const struct schema *schema, const struct row *row,
                         const struct value *value)
{
    const bool was_counted = !isnan(value->coverage);
    append_number(out, "value", status_has_number(value->status) ? value->number : NAN);
    append_number(out, "rate", value->rate);
    append_number(out, "coverage", value->coverage);
    g_string_append(g_string_append(out, ",\"status\":\""), status_name(value->status));
    g_string_append(g_string_append(out, "\",\"domain\":\""), domain_letters(value->domains));
    g_string_append_c(out, '"');
    const bool has_raw = status_has_number(value->status) && row->operand_count == 1;
    append_number(out, "raw", has_raw ? (long double)value->raw.value : NAN);
    append_number(out, "enabled", was_counted ? (long double)value->raw.enabled : NAN);
    append_number(out, "running", was_counted ? (long double)value->raw.running : NAN);
    if (!status_has_number(value->status)) {
        field_append_json(g_string_append(out, ",\"reason\":"),
                          schema_reason(schema, row, value->status));
    }
}

static void append_rows(struct writer *writer, const struct report *report, GString *out)
{
    field_append_json(g_string_assign(writer->suffix, ",\"phase\":"), report->phase);
    for (size_t scope = 0; scope < report->scope_count; scope++) {
        append_scope(g_string_truncate(writer->prefix, 0), report,
                     report->ops->scope(report, scope));
        for (size_t row = 0; row < writer->labels->len; row++) {
            const struct value value = report->ops->value(report, scope, row);
            row_format_append(out, writer->prefix);
            row_format_append(out, writer_label(writer, row));
            append_value(out, report->schema, schema_row(report->schema, row), &value);
            row_format_append(out, writer->suffix);
            if (writer->has_spread) {
                append_number(out, "stddev", row_format_deviation(report, row));
                append_number(out, "runs", report->runs);
            }
            g_string_append(out, "}\n");
        }
    }
}

const struct row_format row_format_json = {NULL, make_label, append_rows};
