/* The columns of perf stat -x:
 * [time,][id,]value,unit,event,[variance%,]running_ns,percent,metric,metric_unit */
#include "backend/export/row_format.h"

#include "backend/export/field.h"
#include "backend/export/table_text.h"
#include "base/number.h"

#include <math.h>
#include <string.h>

static void append_fixed(GString *out, double number, int decimals)
{
    char text[NUMBER_SIZE];
    g_string_append_len(out, text, number_print_fixed(text, number, decimals) - text);
}

static void make_label(const struct row *row, GString *out)
{
    table_text_append_field(out, row->name);
}

static void make_prefix(const struct writer *writer, const struct report *report,
                        const struct scope *scope)
{
    GString *out = g_string_truncate(writer->prefix, 0);
    char text[NUMBER_SIZE];
    if (!report->is_total) {
        number_print_seconds(text, report->end, 9);
        g_string_append_printf(out, "%16s%s", text, writer->separator);
    }
    if (scope->kind == SCOPE_CPU) {
        g_string_append_printf(out, "CPU%d%s", scope->id, writer->separator);
    } else if (scope->kind != SCOPE_TOTAL) {
        /* A separator within the name would shift the columns, as it does in perf's output. */
        GString *name = g_string_truncate(writer->suffix, 0);
        table_text_append_field(name, scope->name);
        g_string_replace(name, writer->separator, "_", 0);
        g_string_append_printf(out, "%s-%d%s", name->str, MAX(scope->id, 0), writer->separator);
    }
}

/* Whether the row only adds and subtracts counts. Then a fraction comes from a mean over runs, and
 * perf rounds those. */
static bool is_whole_count(const struct row *row)
{
    g_autofree char *formula = formula_flat_text(row->formula);
    return row->is_count && row->scale == 1 && !*row->unit &&
           !formula[strspn(formula, "e0123456789+-() ")];
}

static void append_count(GString *out, const struct row *row, long double number)
{
    const bool is_rounded = number != roundl(number) && is_whole_count(row);
    const size_t start = out->len;
    field_append_number(out, is_rounded ? roundl(number) : number);
    /* A reader could take three decimals for grouped thousands, and nine for an interval's time. */
    const char *point = strchr(out->str + start, '.');
    const size_t decimals = point && !strchr(point, 'e') ? strlen(point + 1) : 0;
    if (decimals == 3 || decimals == 9) {
        g_string_append_c(out, '0');
    }
}

static void append_row(const struct writer *writer, const struct report *report, size_t index,
                       const struct value *value, GString *out)
{
    const struct row *row = schema_row(report->schema, index);
    const char *separator = writer->separator;
    const bool is_time = g_str_equal(row->unit, "ns");
    row_format_append(out, writer->prefix);
    /* These columns have no place for a status, so an incomplete count is left out. */
    if (value->status >= STATUS_INCOMPLETE) {
        g_string_append(out,
                        value->status >= STATUS_UNSUPPORTED ? "<not supported>" : "<not counted>");
    } else if (is_time) {
        append_fixed(out, (double)value->number / NS_PER_MS, 2);
    } else {
        append_count(out, row, value->number);
    }
    table_text_append_field(g_string_append(out, separator), is_time ? "msec" : row->unit);
    row_format_append(g_string_append(out, separator), writer_label(writer, index));
    if (value->domains == DOMAIN_USER && !strpbrk(row->name, ":/")) {
        g_string_append(out, ":u");
    }
    if (writer->has_spread) {
        /* perf gives the standard error of the mean. */
        const double error =
            row_format_deviation(report, index) / sqrt(report->runs) / (double)value->number;
        append_fixed(g_string_append(out, separator), isfinite(error) ? 100 * error : 0, 2);
        g_string_append_c(out, '%');
    }
    field_append_number(g_string_append(out, separator), value->raw.running);
    const double coverage = value->status == STATUS_INCOMPLETE ? 0 : value->coverage;
    append_fixed(g_string_append(out, separator), isnan(coverage) ? 100 : 100 * coverage, 2);
    g_string_append(out, separator);
    if (!isnan(value->rate)) {
        append_fixed(out, is_time ? value->rate / NS_PER_SECOND : value->rate, 3);
    }
    g_string_append(out, separator);
    g_string_append(out, isnan(value->rate) ? "\n" : is_time ? "CPUs utilized\n" : "/sec\n");
}

static void append_rows(struct writer *writer, const struct report *report, GString *out)
{
    /* The lines of a process look like those of its first thread, and readers add up all lines. */
    bool has_threads = false;
    for (size_t scope = 1; scope < report->scope_count && !has_threads; scope++) {
        has_threads = report->ops->scope(report, scope)->kind == SCOPE_THREAD;
    }
    /* Lines with an id have one more column, so perf never mixes them with the total. */
    for (size_t scope = report->scope_count > 1; scope < report->scope_count; scope++) {
        if (has_threads && report->ops->scope(report, scope)->kind == SCOPE_PROCESS) {
            continue;
        }
        make_prefix(writer, report, report->ops->scope(report, scope));
        for (size_t row = 0; row < writer->labels->len; row++) {
            const struct value value = report->ops->value(report, scope, row);
            append_row(writer, report, row, &value, out);
        }
    }
}

const struct row_format row_format_perf = {.label = make_label, .rows = append_rows};
