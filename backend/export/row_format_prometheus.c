/* Prometheus's text format. A counter is the sum of each interval's value, not a scaled total,
 * because a scaled total can fall, and Prometheus takes a fall for a restart. */
#include "backend/export/row_format.h"

#include "backend/export/field.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

enum family {
    EVENTS,
    METRIC,
    COVERAGE,
    STATUS,
    FAMILY_COUNT
};

static const struct {
    const char *name, *type, *help;
} families[FAMILY_COUNT] = {
    [EVENTS] = {"hwtop_events_total", "counter", "Events since counting began."},
    [METRIC] = {"hwtop_metric", "gauge", "A derived value over the last interval."},
    [COVERAGE] = {"hwtop_coverage_ratio", "gauge",
                  "The share of the last interval that was counted."},
    [STATUS] = {"hwtop_status", "gauge",
                "Always 1; the status label says how far the value holds."},
};

static void append_label(GString *out, const char *name, const char *value)
{
    g_string_append(g_string_append(g_string_append_c(out, ','), name), "=\"");
    size_t at = out->len;
    text_append_escaped(out, value);
    for (; (at += strcspn(out->str + at, "\"\\")) < out->len; at += 2) {
        g_string_insert_c(out, (gssize)at, '\\');
    }
    g_string_append_c(out, '"');
}

static void make_label(const struct row *row, GString *out)
{
    append_label(out, "event", row->name);
    if (*row->unit) {
        append_label(out, "unit", row->unit);
    }
}

static void make_prefix(GString *out, const struct report *report, const struct scope *scope)
{
    g_string_printf(out, "{scope=\"%s\"", scope_kind_name(scope->kind));
    append_label(out, "target", report->schema->target);
    if (scope->kind != SCOPE_TOTAL) {
        append_label(out, "name", scope->name);
    }
    if (scope->id != SCOPE_NO_ID) {
        g_string_append_printf(out, ",id=\"%d\"", scope->id);
    }
}

static long double add_to_sum(GHashTable *sums, const struct row *row, long double more)
{
    long double *sum = g_hash_table_lookup(sums, row->name);
    if (!sum) {
        sum = g_new0(long double, 1);
        g_hash_table_insert(sums, g_strdup(row->name), sum);
    }
    return *sum += MAX(more, 0);
}

static GHashTable *scope_sums(struct writer *writer, const struct scope *scope)
{
    if (!writer->sums) {
        writer->sums = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free,
                                             (GDestroyNotify)g_hash_table_unref);
    }
    GHashTable *sums = g_hash_table_lookup(writer->sums, &scope->key);
    if (!sums) {
        sums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        g_hash_table_insert(writer->sums, g_memdup2(&scope->key, sizeof scope->key), sums);
    }
    return sums;
}

static void append_sample(GString *const *texts, enum family family, const GString *labels,
                          long double number)
{
    if (!isnan(number)) {
        GString *out = g_string_append(texts[family], families[family].name);
        row_format_append(out, labels);
        field_append_number(g_string_append(out, "} "), number);
        g_string_append_c(out, '\n');
    }
}

static void append_scope(struct writer *writer, const struct report *report, size_t index,
                         GString *const *texts)
{
    const struct scope *scope = report->ops->scope(report, index);
    GHashTable *sums = scope_sums(writer, scope);
    make_prefix(writer->prefix, report, scope);
    for (size_t i = 0; i < writer->labels->len; i++) {
        const struct row *row = schema_row(report->schema, i);
        const struct value value = report->ops->value(report, index, i);
        GString *labels = g_string_assign(writer->suffix, writer->prefix->str);
        row_format_append(labels, writer_label(writer, i));
        append_label(labels, "domain", domain_letters(value.domains));
        if (status_has_number(value.status)) {
            append_sample(texts, row->is_count ? EVENTS : METRIC, labels,
                          row->is_count ? add_to_sum(sums, row, value.number) : value.number);
        }
        append_sample(texts, COVERAGE, labels, value.coverage);
        append_label(labels, "status", status_name(value.status));
        append_sample(texts, STATUS, labels, 1);
    }
    if (scope->ended) {
        g_hash_table_remove(writer->sums, &scope->key);
    }
}

static void append_rows(struct writer *writer, const struct report *report, GString *out)
{
    GString *texts[FAMILY_COUNT];
    for (size_t family = 0; family < FAMILY_COUNT; family++) {
        texts[family] = g_string_new(NULL);
    }
    for (size_t scope = 0; scope < report->scope_count; scope++) {
        append_scope(writer, report, scope, texts);
    }
    for (size_t family = 0; family < FAMILY_COUNT; family++) {
        const char *name = families[family].name;
        if (texts[family]->len > 0) {
            g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, families[family].help,
                                   name, families[family].type);
            row_format_append(out, texts[family]);
        }
        g_string_free(texts[family], true);
    }
}

const struct row_format row_format_prometheus = {.label = make_label, .rows = append_rows};
