/* The aligned table that a terminal gets. */
#include "backend/export/row_format.h"

#include "backend/export/field.h"
#include "backend/model/topdown.h"
#include "base/number.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

enum {
    TIME_WIDTH = 9,
    SCOPE_WIDTH = 24,
    VALUE_WIDTH = 17,
    RATE_WIDTH = 11,
    SPREAD_WIDTH = 8,
    COUNTED_WIDTH = 10,
};

static void make_label(const struct row *row, GString *out)
{
    text_append_escaped(out, row->name);
}

static void append_column(GString *out, const char *text, size_t width, bool to_right)
{
    field_append_padded(g_string_append_c(g_string_append_c(out, ' '), ' '), text, width, to_right);
}

static void append_value(GString *out, const struct row *row, const struct value *value)
{
    char text[NUMBER_SIZE];
    if (!status_has_number(value->status)) {
        g_strlcpy(text, status_name(value->status), sizeof text);
    } else {
        field_print_amount(text, value->number, row->unit, row->is_count);
    }
    append_column(out, text, VALUE_WIDTH, true);
}

static void append_measures(const struct writer *writer, const struct report *report, size_t index,
                            const struct value *value, GString *out)
{
    const struct row *row = schema_row(report->schema, index);
    char text[NUMBER_SIZE] = "";
    append_value(out, row, value);
    if (writer->options.has_spread) {
        const double spread =
            100 * row_format_deviation(report, index) / fabs((double)value->number);
        if (isfinite(spread)) {
            number_print_short(g_stpcpy(text, "+-"), roundl(spread * 100) / 100, "%");
        }
        append_column(out, text, SPREAD_WIDTH, true);
    }
    g_autofree char *rate_unit = g_strconcat(row->unit, "/s", NULL);
    text[0] = '\0';
    if (!isnan(value->rate)) {
        number_print_short(text, value->rate, rate_unit);
    }
    append_column(out, text, RATE_WIDTH, true);

    if (value->status == STATUS_SCALED) {
        g_snprintf(text, sizeof text, "~%d%%", (int)(value->coverage * 100));
    } else {
        g_strlcpy(text, value->status == STATUS_EXACT ? "100%" : "", sizeof text);
    }
    append_column(out, status_is_simulated(value->status) ? status_name(value->status) : text,
                  COUNTED_WIDTH, true);
    append_column(out, domain_letters(value->domains), strlen("domain"), false);
}

static void append_title(const struct report *report, GString *out)
{
    char duration[NUMBER_SIZE];
    number_print_short(duration, report->end, "ns");
    text_append_escaped(g_string_append(out, "\n  "), report->schema->target);
    if (*report->phase) {
        text_append_escaped(g_string_append(out, ", phase "), report->phase);
    }
    if (report->schema->axis == AXIS_TIME) {
        g_string_append_printf(out, ", %s", duration);
    }
    if (report->runs > 1) {
        g_string_append_printf(out, ", mean of %u runs", report->runs);
    }
    if (*schema_caches(report->schema)) {
        text_append_escaped(g_string_append(out, "\n  caches (bytes,ways,line): "),
                            schema_caches(report->schema));
    }
    g_string_append(out, "\n\n");
}

static void append_header(struct writer *writer, const struct report *report, size_t name_width,
                          size_t scope_width, GString *out)
{
    GString *header = g_string_truncate(writer->suffix, 0);
    if (report->is_total) {
        append_title(report, header);
        g_string_truncate(writer->header, 0);
    } else {
        append_column(header, "time", TIME_WIDTH, true);
    }
    if (report->scope_count > 1) {
        append_column(header, "scope", scope_width, false);
    }
    append_column(header, "event", name_width, false);
    append_column(header, "value", VALUE_WIDTH, true);
    if (writer->options.has_spread) {
        append_column(header, "spread", SPREAD_WIDTH, true);
    }
    append_column(header, "rate", RATE_WIDTH, true);
    append_column(header, "counted", COUNTED_WIDTH, true);
    g_string_append(header, "  domain\n");
    row_format_append_header(writer, header, out);
}

static void make_prefix(GString *out, const struct report *report, const struct scope *scope,
                        size_t width)
{
    char text[NUMBER_SIZE];
    if (!report->is_total) {
        if (report->schema->axis == AXIS_TIME) {
            number_print_seconds(text, report->end, 3);
        } else {
            number_print_count(text, report->end);
        }
        append_column(out, text, TIME_WIDTH, true);
    }
    if (report->scope_count > 1) {
        const char *kind = scope_kind_name(scope->kind);
        g_autofree char *label =
            scope->kind == SCOPE_TOTAL ? g_strdup(kind)
            : scope->id == SCOPE_NO_ID
                ? g_strdup(scope->name)
                : g_strdup_printf("%s %d", *scope->name ? scope->name : kind, scope->id);
        append_column(out, label, width, false);
    }
}

static void append_times(const struct run_times *times, GString *out)
{
    static const char *const words[RUN_TIME_COUNT] = {"elapsed", "user", "system"};
    for (size_t i = 0; i < RUN_TIME_COUNT && !isnan(times->means[i]); i++) {
        char text[NUMBER_SIZE];
        number_print_short(text, times->means[i], "ns");
        g_string_append_printf(out, "%s%s %s", i == 0 ? "\n  " : ", ", text, words[i]);
        const double spread = 100 * times->deviations[i] / times->means[i];
        if (isfinite(spread)) {
            number_print_short(text, round(spread * 100) / 100, "%");
            g_string_append_printf(out, " +-%s", text);
        }
    }
    g_string_append_c(out, '\n');
}

static void append_verdicts(const struct report *report, GString *out)
{
    const size_t count = report->schema->rows->len;
    g_autofree struct value *values = g_new(struct value, count);
    for (size_t row = 0; row < count; row++) {
        values[row] = report->ops->value(report, 0, row);
    }
    for (size_t row = 0; row < count; row++) {
        g_autofree char *verdict = topdown_verdict(report->schema, values, row);
        if (verdict) {
            text_append_escaped(g_string_append(out, "\n  "), verdict);
            g_string_append_c(out, '\n');
        }
    }
}

static void append_rows(struct writer *writer, const struct report *report, GString *out)
{
    size_t name_width = strlen("event");
    for (size_t row = 0; row < writer->labels->len; row++) {
        name_width = MAX(name_width, text_width(writer_label(writer, row)->str));
    }
    size_t scope_width = SCOPE_WIDTH;
    for (size_t i = 1; i < report->scope_count; i++) {
        const struct scope *scope = report->ops->scope(report, i);
        scope_width = MAX(scope_width, scope->kind == SCOPE_REGION ? text_width(scope->name) : 0);
    }
    append_header(writer, report, name_width, scope_width, out);
    for (size_t scope = 0; scope < report->scope_count; scope++) {
        make_prefix(g_string_truncate(writer->prefix, 0), report, report->ops->scope(report, scope),
                    scope_width);
        for (size_t row = 0; row < writer->labels->len; row++) {
            const struct value value = report->ops->value(report, scope, row);
            row_format_append(out, writer->prefix);
            append_column(out, writer_label(writer, row)->str, name_width, false);
            append_measures(writer, report, row, &value, out);
            append_column(out, report->is_total ? "" : report->phase, 0, false);
            field_end_line(out);
        }
    }
    if (report->times) {
        append_times(report->times, out);
    }
    if (report->is_total) {
        append_verdicts(report, out);
    }
    if (report->is_total || writer->labels->len * report->scope_count > 1) {
        g_string_append_c(out, '\n');
    }
}

const struct row_format row_format_people = {.label = make_label, .rows = append_rows};
