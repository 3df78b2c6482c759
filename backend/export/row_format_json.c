/* One JSON object a line. Numbers are written here because Jansson's stop at 2^63. */
#include "backend/export/row_format.h"

#include "backend/export/field.h"
#include "backend/export/row_columns.h"
#include "base/number.h"

#include <math.h>
#include <string.h>

enum {
    KEY_SIZE = sizeof ",\"call_stddev\":" /* no column here has a longer name */
};

static inline char *print_key(char *at, enum row_column column)
{
    return stpcpy(stpcpy(stpcpy(at, ",\""), row_column_name(column)), "\":");
}

static inline char *print_number(char *at, enum row_column column, long double number)
{
    at = print_key(at, column);
    return isnan(number) ? stpcpy(at, "null") : number_print(at, number);
}

/* For hwtop's own short words, which need no escapes. */
static inline char *print_word(char *at, enum row_column column, const char *word)
{
    return stpcpy(stpcpy(stpcpy(print_key(at, column), "\""), word), "\"");
}

static void append_number(GString *out, enum row_column column, long double number)
{
    char text[KEY_SIZE + NUMBER_SIZE];
    g_string_append_len(out, text, print_number(text, column, number) - text);
}

static void append_text(GString *out, enum row_column column, const char *text)
{
    char key[KEY_SIZE];
    field_append_json(g_string_append_len(out, key, print_key(key, column) - key), text);
}

static void make_label(const struct row *row, GString *out)
{
    append_text(out, COLUMN_EVENT, row->name);
    append_text(out, COLUMN_UNIT, row->unit);
}

static void append_scope(GString *out, const struct report *report, const struct scope *scope)
{
    g_string_append(g_string_append(g_string_append(out, "{\""), row_column_name(COLUMN_TIME)),
                    "\":");
    row_format_append_time(out, report);
    append_text(out, COLUMN_SCOPE, scope_kind_name(scope->kind));
    append_number(out, COLUMN_ID, scope->id == SCOPE_NO_ID ? NAN : (long double)scope->id);
    append_text(out, COLUMN_NAME, scope->name);
}

static void append_value(GString *out, const struct schema *schema, const struct row *row,
                         const struct value *value)
{
    const bool was_counted = !isnan(value->coverage);
    const bool has_number = status_has_number(value->status);
    const bool has_raw = has_number && row->operand_count == 1;
    char text[ROW_COLUMN_COUNT * (KEY_SIZE + NUMBER_SIZE)];
    char *at = print_number(text, COLUMN_VALUE, has_number ? value->number : NAN);
    at = print_number(at, COLUMN_RATE, value->rate);
    at = print_number(at, COLUMN_COVERAGE, value->coverage);
    at = print_word(at, COLUMN_STATUS, status_name(value->status));
    at = print_word(at, COLUMN_DOMAIN, domain_letters(value->domains));
    at = print_number(at, COLUMN_RAW, has_raw ? (long double)value->raw.value : NAN);
    at = print_number(at, COLUMN_ENABLED, was_counted ? (long double)value->raw.enabled : NAN);
    at = print_number(at, COLUMN_RUNNING, was_counted ? (long double)value->raw.running : NAN);
    g_string_append_len(out, text, at - text);
    if (!has_number) {
        append_text(out, COLUMN_REASON, schema_reason(schema, row, value->status));
    }
}

static void append_rows(struct writer *writer, const struct report *report, GString *out)
{
    append_text(g_string_truncate(writer->suffix, 0), COLUMN_PHASE, report->phase);
    for (size_t scope = 0; scope < report->scope_count; scope++) {
        append_scope(g_string_truncate(writer->prefix, 0), report,
                     report->ops->scope(report, scope));
        for (size_t row = 0; row < writer->labels->len; row++) {
            const struct value value = report->ops->value(report, scope, row);
            row_format_append(out, writer->prefix);
            row_format_append(out, writer_label(writer, row));
            append_value(out, report->schema, schema_row(report->schema, row), &value);
            row_format_append(out, writer->suffix);
            if (writer->options.has_spread) {
                append_number(out, COLUMN_STDDEV, row_format_deviation(report, row));
                append_number(out, COLUMN_RUNS, report->runs);
            }
            if (writer->has_calls) {
                append_number(out, COLUMN_CALL_STDDEV,
                              row_format_call_deviation(report, scope, row));
            }
            if (writer->has_caches) {
                append_text(out, COLUMN_CACHES,
                            schema_row_caches(report->schema, schema_row(report->schema, row)));
            }
            g_string_append(out, "}\n");
        }
    }
}

const struct row_format row_format_json = {.label = make_label, .rows = append_rows};
