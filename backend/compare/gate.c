/* The check of --fail-above. */
#include "backend/compare/pair.h"

#include "backend/compare/strays.h"
#include "base/number.h"

#include <math.h>

enum {
    ALWAYS_SMALL_PERCENT = 5
};

struct gate {
    double percent;
    bool rows_are_named;
    GStrvBuilder *remarks, *failures;
    size_t checked, uncheckable;
};

bool gate_excuses_as_noise(double percent, double limit)
{
    return percent <= MAX(2 * limit, ALWAYS_SMALL_PERCENT);
}

void comparison_add_rise(GStrvBuilder *lines, const char *label, const long double numbers[SIDES],
                         const char *unit, const char *doubt)
{
    char rise[NUMBER_SIZE], before[NUMBER_SIZE], after[NUMBER_SIZE];
    number_print_short(before, numbers[0], unit);
    number_print_short(after, numbers[1], unit);
    if (numbers[0] == 0) {
        comparison_add_line(lines, "%s rose from 0 to %s%s", label, after, doubt);
    } else {
        number_print(rise,
                     comparison_round(100 * (numbers[1] - numbers[0]) / fabsl(numbers[0]), 4));
        comparison_add_line(lines, "%s rose by %s %%, from %s to %s%s", label, rise, before, after,
                            doubt);
    }
}

/* One slow run among five widens the noise enough to hide a large rise. So the spread of runs
 * excuses only a small one; beyond that, the runs are too few to tell. Counts with strays are left
 * to their spread, since that of a busy machine's switches has no bound. */
static bool is_excused(const struct pair *pair, double limit)
{
    return pair->change.verdict == VERDICT_NOISE && !pair->change.is_doubtful &&
           (pair->estimates[1].stray > 0 || gate_excuses_as_noise(pair->change.percent, limit));
}

static bool has_runs(const struct estimate *estimate)
{
    return !isnan(estimate->error) && !estimate->is_one_run;
}

static void check_rise(const struct pair *pair, const char *label, struct gate *gate)
{
    const bool is_exempt = !gate->rows_are_named &&
                           strays_have_no_bound(pair->named, has_runs(&pair->estimates[0]) &&
                                                                 has_runs(&pair->estimates[1]));
    gate->checked += !is_exempt;
    if (pair->change.percent <= gate->percent || pair->change.percent <= 0) {
        return;
    }
    const bool is_noise = is_excused(pair, gate->percent);
    const char *doubt = is_noise ? GATE_WITHIN_NOISE
                        : is_exempt
                            ? ", but the scheduler decides that, so it passes unless -e names it"
                        : pair->change.verdict == VERDICT_HIGHER ? ""
                                                                 : GATE_TOO_LITTLE_DATA;
    const long double numbers[SIDES] = {pair->estimates[0].number, pair->estimates[1].number};
    comparison_add_rise(is_noise || is_exempt ? gate->remarks : gate->failures, label, numbers,
                        pair->named->unit, doubt);
}

static void check_pair(const struct comparison *comparison, const struct pair *pair,
                       struct gate *gate)
{
    /* TSV marks a count by its rate, so a count with no number looks like a ratio. Check it too. */
    const bool lacks_counts =
        MAX(pair->estimates[0].status, pair->estimates[1].status) > STATUS_UNDEFINED;
    if (pair->named->is_only_shown ||
        (!gate->rows_are_named && !pair_is_count(pair) && !lacks_counts)) {
        return;
    }
    g_autofree char *label =
        g_strconcat(pair->named->name, *pair->named->phase ? " in " : "", pair->named->phase, NULL);
    g_autofree char *verdict = pair_verdict(pair);
    const char *mismatch = pair_mismatch(comparison, pair);
    const bool is_uncountable =
        pair->series[0] && pair->series[1] &&
        MIN(pair->estimates[0].status, pair->estimates[1].status) >= STATUS_UNSUPPORTED;
    if (is_uncountable && !gate->rows_are_named) {
        comparison_add_line(gate->remarks, "%s is not checked: it is %s", label, verdict);
    } else if (pair->change.verdict == VERDICT_MISSING) {
        gate->uncheckable++;
        const bool is_incomplete =
            MAX(pair->estimates[0].status, pair->estimates[1].status) == STATUS_INCOMPLETE;
        comparison_add_line(gate->failures, "%s cannot be checked: it is %s%s", label, verdict,
                            is_incomplete ? "" : "; -e chooses the rows");
    } else if (mismatch) {
        gate->uncheckable++;
        comparison_add_line(gate->failures, "%s cannot be checked: it %s", label, mismatch);
    } else {
        check_rise(pair, label, gate);
    }
}

char **comparison_failures(const struct comparison *comparison, double percent, bool rows_are_named,
                           char ***remarks)
{
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    g_autoptr(GStrvBuilder) passed = g_strv_builder_new();
    struct gate gate = {percent, rows_are_named, passed, lines, 0, 0};
    for (size_t i = 0; i < comparison->pairs->len; i++) {
        check_pair(comparison, comparison_pair(comparison, i), &gate);
    }
    *remarks = g_strv_builder_end(passed);
    if (gate.checked == 0 && gate.uncheckable == 0 && !rows_are_named) {
        comparison_add_line(lines,
                            "no count could be checked; ratios are checked only if -e names them");
    }
    for (size_t side = 0; side < SIDES; side++) {
        if (comparison->summaries[side]->is_cut) {
            comparison_add_line(lines, "%s is incomplete", comparison->summaries[side]->name);
        }
    }
    return g_strv_builder_end(lines);
}
