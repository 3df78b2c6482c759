#include "backend/compare/pair.h"

#include "backend/compare/strays.h"
#include "base/number.h"

#include <math.h>

/* hwtop's duration_time is in seconds, and perf's in nanoseconds. */
static void convert_unit(struct estimate *estimate, const char *from, const char *to)
{
    const double factor = g_str_equal(from, "s") && g_str_equal(to, "ns")   ? NS_PER_SECOND
                          : g_str_equal(from, "ns") && g_str_equal(to, "s") ? 1.0 / NS_PER_SECOND
                                                                            : 1;
    estimate->number *= factor;
    estimate->error *= factor;
}

static void add_pair(struct comparison *comparison, const struct series *named, double risk)
{
    struct pair pair = {.named = named};
    for (size_t side = 0; side < SIDES; side++) {
        const struct summary *summary = comparison->summaries[side];
        const enum measure measure = comparison->as_rates
                                         ? (summary->by_region ? MEASURE_PER_CALL : MEASURE_RATE)
                                     : summary->has_runs ? MEASURE_PER_RUN
                                                         : MEASURE_TOTAL;
        pair.series[side] = summary_find(summary, named->phase, named->name);
        pair.estimates[side] = pair.series[side] ? series_estimate(pair.series[side], measure)
                                                 : (struct estimate){.status = STATUS_UNSUPPORTED};
        if (pair.series[side] && !status_is_simulated(pair.estimates[side].status)) {
            pair.estimates[side].stray = strays_in(summary, pair.series[side], measure);
        }
    }
    if (pair.series[1]) {
        convert_unit(&pair.estimates[1], pair.series[1]->unit, named->unit);
    }
    pair.change = change_between(&pair.estimates[0], &pair.estimates[1], risk);
    if (pair.estimates[0].status == STATUS_SIMULATED &&
        pair.estimates[1].status == STATUS_SIMULATED && pair.series[0] && pair.series[1] &&
        !g_str_equal(pair.series[0]->caches, pair.series[1]->caches)) {
        pair.change = (struct change){NAN, NAN, VERDICT_OTHER_CACHES, false};
    }
    g_array_append_val(comparison->pairs, pair);
}

static bool check_summary(const struct summary *summary, bool as_rates, GError **error)
{
    if (summary->series->len == 0) {
        return error_failed(error, "%s has no counts; --profile compares samples", summary->name);
    }
    return !as_rates || summary->has_time || summary->by_region ||
           error_failed(error, "%s has no times, and so no rates", summary->name);
}

struct comparison *comparison_new(const struct summary *a, const struct summary *b,
                                  struct comparison_options options, GError **error)
{
    const bool as_rates = options.as_rates;
    if (!check_summary(a, as_rates, error) || !check_summary(b, as_rates, error)) {
        return NULL;
    }
    struct comparison *comparison = g_new(struct comparison, 1);
    *comparison =
        (struct comparison){{a, b}, as_rates, g_array_new(false, false, sizeof(struct pair))};
    for (size_t side = 0; side < SIDES; side++) {
        const GPtrArray *all = comparison->summaries[side]->series;
        for (size_t i = 0; i < all->len; i++) {
            const struct series *series = g_ptr_array_index(all, i);
            if (side == 0 || !summary_find(a, series->phase, series->name)) {
                add_pair(comparison, series, options.risk);
            }
        }
    }
    return comparison;
}

void comparison_free(struct comparison *comparison)
{
    if (comparison) {
        g_array_unref(comparison->pairs);
        g_free(comparison);
    }
}

bool pair_is_count(const struct pair *pair)
{
    return pair->named->is_count || (pair->series[1] && pair->series[1]->is_count);
}

char *pair_verdict(const struct pair *pair)
{
    if (pair->change.verdict != VERDICT_MISSING) {
        return g_strdup(change_verdict_name(pair->change.verdict));
    }
    if (!pair->series[0] || !pair->series[1]) {
        return g_strdup(pair->series[0] ? "only in A" : "only in B");
    }
    const enum status a = pair->estimates[0].status, b = pair->estimates[1].status;
    return g_strdup_printf("%s in %s", status_name(MAX(a, b)), a == b ? "both" : a > b ? "A" : "B");
}

long double comparison_round(long double number, int digits)
{
    if (number == 0 || !isfinite(number)) {
        return isfinite(number) ? number : NAN;
    }
    const long double scale = powl(10, MAX(digits - 1 - floorl(log10l(fabsl(number))), 0));
    return roundl(number * scale) / scale;
}

long double pair_noise_percent(const struct pair *pair)
{
    const long double base = fabsl(pair->estimates[0].number);
    return base > 0 ? comparison_round(100 * pair->change.noise / base, 3) : NAN;
}

static void add_cells(const struct comparison *comparison, const struct pair *pair,
                      struct table *table)
{
    table_add(table, cell_text(pair->named->name));
    for (size_t side = 0; side < SIDES; side++) {
        const struct estimate *estimate = &pair->estimates[side];
        const bool has_number = status_has_number(estimate->status);
        table_add(table, cell_number(has_number ? comparison_round(estimate->number, 6) : NAN));
        table_add(table, cell_number(has_number ? comparison_round(estimate->error, 2) : NAN));
    }
    const char *per =
        !comparison->as_rates || !pair_is_count(pair) || pair->named->calls == pair->named ? ""
        : comparison->summaries[0]->by_region                                              ? "/call"
                                                                                           : "/s";
    g_autofree char *unit = g_strconcat(pair->named->unit, per, NULL);
    g_autofree char *verdict = pair_verdict(pair);
    table_add(table, cell_text(unit));
    table_add(table, cell_number(comparison_round(pair->change.percent, 4)));
    table_add(table, cell_number(pair_noise_percent(pair)));
    table_add(table, cell_text(verdict));
}

struct table *comparison_table(const struct comparison *comparison)
{
    const bool by_region = comparison->summaries[0]->by_region;
    const char *const columns[] = {by_region ? "region" : "phase",
                                   "event",
                                   "a",
                                   "a_error",
                                   "b",
                                   "b_error",
                                   "unit",
                                   "change_percent",
                                   "noise_percent",
                                   "verdict",
                                   NULL};
    const bool has_groups =
        by_region || comparison->summaries[0]->by_phase || comparison->summaries[1]->by_phase;
    struct table *table = table_new(columns + !has_groups);
    for (size_t i = 0; i < comparison->pairs->len; i++) {
        if (has_groups) {
            table_add(table, cell_text(comparison_pair(comparison, i)->named->phase));
        }
        add_cells(comparison, comparison_pair(comparison, i), table);
    }
    return table;
}

const char *pair_mismatch(const struct comparison *comparison, const struct pair *pair)
{
    if (pair->change.verdict == VERDICT_MISSING) {
        return NULL;
    }
    if (pair->change.verdict == VERDICT_OTHER_CACHES) {
        return *pair->series[0]->caches && *pair->series[1]->caches
                   ? "was simulated with other caches in each file"
                   : "was simulated with caches that one file does not name; simulate that one "
                     "again";
    }
    if (status_is_simulated(pair->estimates[0].status) !=
        status_is_simulated(pair->estimates[1].status)) {
        return "is simulated in one file and measured in the other";
    }
    const struct series *a = pair->series[0], *b = pair->series[1];
    if (a->domains && b->domains && a->domains != b->domains) {
        return "was counted in other domains (user, kernel) in each file";
    }
    for (size_t side = 0; side < SIDES && pair_is_count(pair) && !comparison->as_rates; side++) {
        const struct summary *summary = comparison->summaries[side];
        if (!summary->by_phase && !summary->by_region && !summary->has_runs &&
            pair->series[side]->duration < summary->duration) {
            return "was counted for only a part of the run";
        }
    }
    return NULL;
}

void comparison_add_line(GStrvBuilder *lines, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_strv_builder_add(lines, line);
}

void comparison_mention_lengths(GStrvBuilder *lines, uint64_t a, uint64_t b)
{
    if (MAX(a, b) / 11 > MIN(a, b) / 10) {
        char lengths[SIDES][NUMBER_SIZE];
        number_print_short(lengths[0], a, "ns");
        number_print_short(lengths[1], b, "ns");
        comparison_add_line(lines, "these are totals over %s and %s; --rates compares per second",
                            lengths[0], lengths[1]);
    }
}

char **comparison_warnings(const struct comparison *comparison)
{
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    const char *said = NULL;
    bool is_unsure = false, has_spans = false, has_other_calls = false;
    for (size_t i = 0; i < comparison->pairs->len; i++) {
        const struct pair *pair = comparison_pair(comparison, i);
        const char *mismatch = pair_mismatch(comparison, pair);
        if (mismatch && mismatch != said) {
            comparison_add_line(lines, "%s %s", pair->named->name, said = mismatch);
        }
        const bool is_calls = pair->named->calls == pair->named;
        has_other_calls |= is_calls && pair->change.percent != 0 && !isnan(pair->change.percent);
        is_unsure |=
            pair->change.verdict == VERDICT_UNSURE && !pair->named->is_only_shown && !is_calls;
        has_spans |= pair->estimates[0].span > 0 && pair->estimates[1].span > 0;
    }
    const struct summary *a = comparison->summaries[0], *b = comparison->summaries[1];
    if (has_other_calls && !comparison->as_rates) {
        comparison_add_line(lines, "the numbers of calls differ; --rates compares per call");
    }
    if (has_spans && a->has_time && b->has_time && !a->by_region) {
        comparison_mention_lengths(lines, a->duration, b->duration);
    }
    if (is_unsure) {
        comparison_add_line(lines, "to tell a change from noise, %s",
                            a->by_region ? "record more calls, over more intervals"
                                         : "repeat the runs: hwtop stat -r 10 -o FILE");
    }
    return g_strv_builder_end(lines);
}
