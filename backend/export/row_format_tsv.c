/* TSV with a row for each value, and its wide form with a column for each. */
#include "backend/export/row_format.h"

#include "backend/export/field.h"
#include "backend/export/row_columns.h"
#include "backend/export/table_text.h"
#include "base/number.h"

#include <math.h>
#include <string.h>

/* The names of the columns up to `last`, with tabs between them. */
static void append_names(GString *out, enum row_column last)
{
    for (enum row_column column = 0; column <= last; column++) {
        g_string_append(g_string_append(out, column > 0 ? "\t" : ""), row_column_name(column));
    }
}

static char *put_text(char *at, const char *text)
{
    at = stpcpy(at, text);
    *at = '\t';
    return at + 1;
}

static void append_scope(GString *out, const struct report *report, const struct scope *scope)
{
    row_format_append_time(out, report);
    g_string_append_c(out, '\t');
    field_commit(out, put_text(field_reserve(out, NUMBER_SIZE), scope_kind_name(scope->kind)));
    if (scope->id != SCOPE_NO_ID) {
        field_append_number(out, scope->id);
    }
    g_string_append_c(out, '\t');
    table_text_append_field(out, scope->name);
    g_string_append_c(out, '\t');
}

/* Ends a line, with the column of caches where there is one. */
static void end_line(const struct writer *writer, const char *caches, GString *out)
{
    if (writer->has_caches) {
        table_text_append_field(g_string_append_c(out, '\t'), caches);
    }
    g_string_append_c(out, '\n');
}

static void make_name(const struct row *row, GString *out)
{
    table_text_append_field(out, row->name);
}

/* The unit, then a NUL, then the name. */
static void make_label(const struct row *row, GString *out)
{
    table_text_append_field(out, row->unit);
    make_name(row, g_string_append_c(out, '\0'));
}

static void append_times(const struct run_times *times, GString *out)
{
    for (enum row_column i = COLUMN_USER_TIME; i <= COLUMN_SYSTEM_TIME_STDDEV; i++) {
        const double time = i < COLUMN_TIME_STDDEV ? times->means[RUN_USER + i - COLUMN_USER_TIME]
                                                   : times->deviations[i - COLUMN_TIME_STDDEV];
        char text[NUMBER_SIZE] = "";
        if (!isnan(time)) {
            number_print_fixed(text, time / NS_PER_SECOND, 6);
        }
        g_string_append(g_string_append_c(out, '\t'), text);
    }
}

static void append_header(const struct writer *writer, GString *out)
{
    append_names(out, writer->options.has_spread ? COLUMN_RUNS : COLUMN_PHASE);
    for (enum row_column i = COLUMN_USER_TIME; writer->has_times && i <= COLUMN_SYSTEM_TIME_STDDEV;
         i++) {
        g_string_append(g_string_append_c(out, '\t'), row_column_name(i));
    }
    if (writer->has_calls) {
        g_string_append(g_string_append_c(out, '\t'), row_column_name(COLUMN_CALL_STDDEV));
    }
    end_line(writer, row_column_name(COLUMN_CACHES), out);
}

static inline char *put_number(char *at, long double number, bool is_there)
{
    at = is_there ? number_print_inline(at, number) : at;
    *at = '\t';
    return at + 1;
}

/* The columns from the coverage to the domain, which most rows share with the one before. */
struct trust {
    double coverage;
    enum status status;
    unsigned domains;
    size_t size; /* 0 before the first row */
    char text[2 * NUMBER_SIZE];
};

static void update_trust(struct trust *trust, const struct value *value)
{
    if (trust->size > 0 && trust->coverage == value->coverage && trust->status == value->status &&
        trust->domains == value->domains) {
        return;
    }
    trust->coverage = value->coverage;
    trust->status = value->status;
    trust->domains = value->domains;
    char *at = put_number(trust->text, value->coverage, !isnan(value->coverage));
    at = put_text(put_text(at, status_name(value->status)), domain_letters(value->domains));
    trust->size = (size_t)(at - trust->text);
}

/* With thousands of threads this is most of hwtop's own work, so it writes straight to memory. */
static void append_row(const struct writer *writer, const GString *label, const struct value *value,
                       const struct trust *trust, GString *out)
{
    char *at = field_reserve(out, writer->prefix->len + label->len + writer->suffix->len +
                                      2 * (size_t)NUMBER_SIZE + sizeof trust->text);
    const size_t unit_size = *label->str ? strlen(label->str) : 0;
    at = mempcpy(at, writer->prefix->str, writer->prefix->len);
    at = mempcpy(at, label->str + unit_size + 1, label->len - unit_size - 1);
    *at++ = '\t';
    at = put_number(at, value->number, status_has_number(value->status));
    at = unit_size ? mempcpy(at, label->str, unit_size) : at;
    *at++ = '\t';
    at = put_number(at, value->rate, !isnan(value->rate));
    memcpy(at, trust->text, sizeof trust->text); /* a fixed size needs no call */
    field_commit(out, mempcpy(at + trust->size, writer->suffix->str, writer->suffix->len));
}

static void append_rows(struct writer *writer, const struct report *report, GString *out)
{
    table_text_append_field(g_string_truncate(writer->suffix, 0), report->phase);
    struct trust trust = {0};
    for (size_t scope = 0; scope < report->scope_count; scope++) {
        append_scope(g_string_truncate(writer->prefix, 0), report,
                     report->ops->scope(report, scope));
        for (size_t row = 0; row < writer->labels->len; row++) {
            const struct value value = report->ops->value(report, scope, row);
            update_trust(&trust, &value);
            append_row(writer, writer_label(writer, row), &value, &trust, out);
            if (writer->options.has_spread) {
                field_append_number(g_string_append_c(out, '\t'),
                                    row_format_deviation(report, row));
                field_append_number(g_string_append_c(out, '\t'), report->runs);
            }
            if (writer->has_times) {
                append_times(report->times, out);
            }
            if (writer->has_calls) {
                field_append_number(g_string_append_c(out, '\t'),
                                    row_format_call_deviation(report, scope, row));
            }
            end_line(writer,
                     writer->has_caches
                         ? schema_row_caches(report->schema, schema_row(report->schema, row))
                         : "",
                     out);
        }
    }
}

const struct row_format row_format_tsv = {
    .header = append_header, .label = make_label, .rows = append_rows};

static void append_wide_header(const struct writer *writer, GString *out)
{
    append_names(out, COLUMN_NAME);
    for (size_t row = 0; row < writer->labels->len; row++) {
        const char *name = writer_label(writer, row)->str;
        g_string_append_printf(out, "\t%s", name);
        if (writer->options.has_spread) {
            g_string_append_printf(out, "\t%s %s", name, row_column_name(COLUMN_STDDEV));
        }
    }
    g_string_append_printf(out, "\t%s\t%s", row_column_name(COLUMN_STATUS),
                           row_column_name(COLUMN_PHASE));
    end_line(writer, row_column_name(COLUMN_CACHES), out);
}

static void append_wide_rows(struct writer *writer, const struct report *report, GString *out)
{
    for (size_t scope = 0; scope < report->scope_count; scope++) {
        append_scope(out, report, report->ops->scope(report, scope));
        GString *notes = g_string_truncate(writer->suffix, 0);
        for (size_t row = 0; row < writer->labels->len; row++) {
            const struct value value = report->ops->value(report, scope, row);
            field_append_number(out, status_has_number(value.status) ? value.number : NAN);
            if (writer->options.has_spread) {
                field_append_number(g_string_append_c(out, '\t'),
                                    row_format_deviation(report, row));
            }
            g_string_append_c(out, '\t');
            if (value.status != STATUS_EXACT) {
                g_string_append(notes, notes->len > 0 ? " " : "");
                g_string_append(notes, writer_label(writer, row)->str);
                g_string_append(g_string_append_c(notes, '='), status_name(value.status));
            }
        }
        g_string_append(out, notes->len > 0 ? notes->str : status_name(STATUS_EXACT));
        table_text_append_field(g_string_append_c(out, '\t'), report->phase);
        end_line(writer, writer->has_caches ? schema_caches(report->schema) : "", out);
    }
}

const struct row_format row_format_wide = {
    .header = append_wide_header, .label = make_name, .rows = append_wide_rows};
