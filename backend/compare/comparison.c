#include "backend/compare/comparison.h"

#include "base/number.h"

#include <math.h>

enum {
    SIDES = 2
};

struct pair {
    const struct series *named;         /* either one */
    const struct series *series[SIDES]; /* NULL where a file lacks the row */
    struct estimate estimates[SIDES];
    struct change change;
};

struct comparison {
    const struct summary *summaries[SIDES];
    bool as_rates;
    GArray *pairs;
};

static const struct pair *pair_at(const struct comparison *comparison, size_t index)
{
    return &g_array_index(comparison->pairs, struct pair, index);
}

static void add_pair(struct comparison *comparison, const struct series *named)
{
    struct pair pair = {.named = named};
    for (size_t side = 0; side < SIDES; side++) {
        const struct summary *summary = comparison->summaries[side];
        const enum measure measure = comparison->as_rates ? MEASURE_RATE
                                     : summary->has_runs  ? MEASURE_PER_RUN
                                                          : MEASURE_TOTAL;
        pair.series[side] = summary_find(summary, named->phase, named->name);
        pair.estimates[side] = pair.series[side] ? series_estimate(pair.series[side], measure)
                                                 : (struct estimate){.status = STATUS_UNSUPPORTED};
    }
    pair.change = change_between(&pair.estimates[0], &pair.estimates[1]);
    g_array_append_val(comparison->pairs, pair);
}

static bool check_summary(const struct summary *summary, bool as_rates, GError **error)
{
    if (summary->series->len == 0) {
        return error_failed(error, "%s has no counts", summary->name);
    }
    return !as_rates || summary->has_time ||
           error_failed(error, "%s has no times, and so no rates", summary->name);
}

struct comparison *comparison_new(const struct summary *a, const struct summary *b, bool as_rates,
                                  GError **error)
{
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
                add_pair(comparison, series);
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

static bool is_count(const struct pair *pair)
{
    return pair->named->is_count || (pair->series[1] && pair->series[1]->is_count);
}

static char *verdict_words(const struct pair *pair)
{
    static const char *const words[] = {[VERDICT_SAME] = "same",
                                        [VERDICT_NOISE] = "within noise",
                                        [VERDICT_HIGHER] = "higher",
                                        [VERDICT_LOWER] = "lower",
                                        [VERDICT_UNSURE] = "too little data"};
    if (pair->change.verdict != VERDICT_MISSING) {
        return g_strdup(words[pair->change.verdict]);
    }
    if (!pair->series[0] || !pair->series[1]) {
        return g_strdup(pair->series[0] ? "only in A" : "only in B");
    }
    const enum status a = pair->estimates[0].status, b = pair->estimates[1].status;
    return g_strdup_printf("%s in %s", status_name(MAX(a, b)), a == b ? "both" : a > b ? "A" : "B");
}

/* Further digits of a spread or a percentage would only be in the way. */
static long double keep_digits(long double number, int digits)
{
    if (number == 0 || !isfinite(number)) {
        return isfinite(number) ? number : NAN;
    }
    const long double scale = powl(10, MAX(digits - 1 - floorl(log10l(fabsl(number))), 0));
    return roundl(number * scale) / scale;
}

static void add_cells(const struct comparison *comparison, const struct pair *pair,
                      struct table *table)
{
    table_add(table, cell_text(pair->named->name));
    for (size_t side = 0; side < SIDES; side++) {
        const struct estimate *estimate = &pair->estimates[side];
        const bool has_number = status_has_number(estimate->status);
        table_add(table, cell_number(has_number ? keep_digits(estimate->number, 6) : NAN));
        table_add(table, cell_number(has_number ? keep_digits(estimate->error, 2) : NAN));
    }
    g_autofree char *unit =
        g_strconcat(pair->named->unit, comparison->as_rates && is_count(pair) ? "/s" : "", NULL);
    g_autofree char *verdict = verdict_words(pair);
    table_add(table, cell_text(unit));
    table_add(table, cell_number(keep_digits(pair->change.percent, 4)));
    const long double base = fabsl(pair->estimates[0].number);
    table_add(table, cell_number(base > 0 ? keep_digits(100 * pair->change.noise / base, 3) : NAN));
    table_add(table, cell_text(verdict));
}

struct table *comparison_table(const struct comparison *comparison)
{
    static const char *const columns[] = {
        "phase",          "event",         "a",       "a_error", "b", "b_error", "unit",
        "change_percent", "noise_percent", "verdict", NULL};
    const bool by_phase = comparison->summaries[0]->by_phase || comparison->summaries[1]->by_phase;
    struct table *table = table_new(columns + !by_phase);
    for (size_t i = 0; i < comparison->pairs->len; i++) {
        if (by_phase) {
            table_add(table, cell_text(pair_at(comparison, i)->named->phase));
        }
        add_cells(comparison, pair_at(comparison, i), table);
    }
    return table;
}

/* Why the two numbers of a pair may not mean the same, or NULL. */
static const char *find_mismatch(const struct comparison *comparison, const struct pair *pair)
{
    if (pair->change.verdict == VERDICT_MISSING) {
        return NULL;
    }
    if ((pair->estimates[0].status == STATUS_SIMULATED) !=
        (pair->estimates[1].status == STATUS_SIMULATED)) {
        return "is simulated in one file and measured in the other";
    }
    const struct series *a = pair->series[0], *b = pair->series[1];
    if (a->domains && b->domains && a->domains != b->domains) {
        return "was counted in other domains (user, kernel) in each file";
    }
    for (size_t side = 0; side < SIDES && is_count(pair) && !comparison->as_rates; side++) {
        const struct summary *summary = comparison->summaries[side];
        if (!summary->by_phase && !summary->has_runs &&
            pair->series[side]->duration < summary->duration) {
            return "was counted for only a part of the run";
        }
    }
    return NULL;
}

static char *label_of(const struct series *series)
{
    return g_strconcat(series->name, *series->phase ? " in " : "", series->phase, NULL);
}

G_GNUC_PRINTF(2, 3) static void add_line(GStrvBuilder *lines, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_strv_builder_add(lines, line);
}

char **comparison_warnings(const struct comparison *comparison)
{
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    const char *said = NULL;
    bool is_unsure = false, has_spans = false;
    for (size_t i = 0; i < comparison->pairs->len; i++) {
        const struct pair *pair = pair_at(comparison, i);
        const char *mismatch = find_mismatch(comparison, pair);
        if (mismatch && mismatch != said) {
            add_line(lines, "%s %s", pair->named->name, said = mismatch);
        }
        is_unsure |= pair->change.verdict == VERDICT_UNSURE;
        has_spans |= pair->estimates[0].span > 0 && pair->estimates[1].span > 0;
    }
    const struct summary *a = comparison->summaries[0], *b = comparison->summaries[1];
    if (has_spans && a->has_time && b->has_time &&
        MAX(a->duration, b->duration) / 11 > MIN(a->duration, b->duration) / 10) {
        char lengths[SIDES][NUMBER_SIZE];
        number_print_short(lengths[0], a->duration, "ns");
        number_print_short(lengths[1], b->duration, "ns");
        add_line(lines, "these are totals over %s and %s; --rates compares per second", lengths[0],
                 lengths[1]);
    }
    if (is_unsure) {
        add_line(lines, "to tell a change from noise, repeat the runs: hwtop stat -r 10 -o FILE");
    }
    return g_strv_builder_end(lines);
}

struct gate {
    double percent;
    bool rows_are_named;
    GStrvBuilder *remarks, *failures;
    size_t checked;
};

static void check_rise(const struct pair *pair, const char *label, struct gate *gate)
{
    static const char *const doubts[] = {
        [VERDICT_NOISE] = ", but that is within its noise, so it passes",
        [VERDICT_UNSURE] = ", with too little data to rule out noise",
        [VERDICT_HIGHER] = ""};
    gate->checked++;
    if (pair->change.percent <= gate->percent || pair->change.percent <= 0) {
        return;
    }
    char rise[NUMBER_SIZE], before[NUMBER_SIZE], after[NUMBER_SIZE];
    number_print_short(before, pair->estimates[0].number, pair->named->unit);
    number_print_short(after, pair->estimates[1].number, pair->named->unit);
    GStrvBuilder *lines = pair->change.verdict == VERDICT_NOISE ? gate->remarks : gate->failures;
    if (isinf(pair->change.percent)) {
        add_line(lines, "%s rose from 0 to %s%s", label, after, doubts[pair->change.verdict]);
    } else {
        number_print(rise, keep_digits(pair->change.percent, 4));
        add_line(lines, "%s rose by %s %%, from %s to %s%s", label, rise, before, after,
                 doubts[pair->change.verdict]);
    }
}

static void check_pair(const struct comparison *comparison, const struct pair *pair,
                       struct gate *gate)
{
    /* In rows, a count that has no number looks like a ratio. */
    const bool lacks_counts =
        MAX(pair->estimates[0].status, pair->estimates[1].status) > STATUS_UNDEFINED;
    if (!gate->rows_are_named && !is_count(pair) && !lacks_counts) {
        return;
    }
    g_autofree char *label = label_of(pair->named);
    g_autofree char *verdict = verdict_words(pair);
    const char *mismatch = find_mismatch(comparison, pair);
    const bool is_uncountable =
        pair->series[0] && pair->series[1] &&
        MIN(pair->estimates[0].status, pair->estimates[1].status) >= STATUS_UNSUPPORTED;
    if (is_uncountable && !gate->rows_are_named) {
        add_line(gate->remarks, "%s is not checked: it is %s", label, verdict);
    } else if (pair->change.verdict == VERDICT_MISSING) {
        add_line(gate->failures, "%s cannot be checked: it is %s; -e chooses the rows", label,
                 verdict);
    } else if (mismatch) {
        add_line(gate->failures, "%s cannot be checked: it %s", label, mismatch);
    } else {
        check_rise(pair, label, gate);
    }
}

char **comparison_failures(const struct comparison *comparison, double percent, bool rows_are_named,
                           char ***remarks)
{
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    g_autoptr(GStrvBuilder) passed = g_strv_builder_new();
    struct gate gate = {percent, rows_are_named, passed, lines, 0};
    for (size_t i = 0; i < comparison->pairs->len; i++) {
        check_pair(comparison, pair_at(comparison, i), &gate);
    }
    *remarks = g_strv_builder_end(passed);
    if (gate.checked == 0 && !rows_are_named) {
        add_line(lines, "no count could be checked; ratios are checked only if -e names them");
    }
    for (size_t side = 0; side < SIDES; side++) {
        if (comparison->summaries[side]->is_cut) {
            add_line(lines, "%s is incomplete", comparison->summaries[side]->name);
        }
    }
    return g_strv_builder_end(lines);
}
