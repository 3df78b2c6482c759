#include "backend/compare/rounds.h"

#include "backend/compare/pair.h"

#include <math.h>

/* Every look at the data is one more chance to take noise for a change. So the risk is shared out:
 * half to the verdict at a fixed end, and half to the checks for an early one; and each of those
 * parts to all the rows of all commands. */
enum {
    FIRST_CHECK = 5, /* rounds; each further check comes after twice as many */
    MAX_CHECKS = 10,
    ALIKE_PERCENT = 1, /* less noise than this shows that two numbers hardly differ */
    /* A change is known well enough when it is this many times its noise. */
    CLEAR_FACTOR = 2,
    LARGE_FACTOR = 2
};

struct rounds *rounds_new(const char *const *commands)
{
    struct rounds *rounds = g_new(struct rounds, 1);
    *rounds = (struct rounds){
        .summaries = g_ptr_array_new_with_free_func((GDestroyNotify)summary_free),
        .rows = g_ptr_array_new_with_free_func((GDestroyNotify)row_free),
        .comparisons = g_ptr_array_new_with_free_func((GDestroyNotify)comparison_free),
        .next_check = FIRST_CHECK};
    for (; *commands; commands++) {
        struct summary *summary = summary_new(*commands, SUMMARY_WHOLE);
        summary->has_runs = true;
        g_ptr_array_add(rounds->summaries, summary);
    }
    return rounds;
}

void rounds_free(struct rounds *rounds)
{
    g_ptr_array_unref(rounds->comparisons);
    g_ptr_array_unref(rounds->summaries);
    g_ptr_array_unref(rounds->rows);
    g_free(rounds);
}

static void add_row(struct rounds *rounds, const struct row *row, bool is_checked)
{
    g_ptr_array_add(rounds->rows, row_copy(row));
    for (guint i = 0; i < rounds->summaries->len; i++) {
        struct series *series =
            summary_add(rounds->summaries->pdata[i], series_new("", row->name, NULL, NULL));
        g_free(series->unit);
        series->unit = g_strdup(row->unit);
        series->is_count = row->is_count;
        series->is_only_shown = !is_checked;
    }
}

void rounds_add(struct rounds *rounds, const struct schema *schema, const struct value *values,
                const bool *is_checked)
{
    for (size_t i = 0; rounds->count == 0 && i < schema->rows->len; i++) {
        add_row(rounds, schema_row(schema, i), is_checked[i]);
    }
    g_assert(rounds->rows->len == schema->rows->len);
    for (guint command = 0; command < rounds->summaries->len; command++) {
        const struct summary *summary = rounds->summaries->pdata[command];
        for (guint row = 0; row < rounds->rows->len; row++, values++) {
            series_add_value(summary->series->pdata[row], values->number, values->status, 1);
        }
    }
    rounds->count++;
}

static double strays_of(const struct pair *pair)
{
    return MAX(pair->estimates[0].stray, pair->estimates[1].stray);
}

/* Where the spread is so wide that it hides a large difference, the runs were too few. */
static void doubt_large_noise(struct pair *pair)
{
    const long double a = fabsl(pair->estimates[0].number), b = fabsl(pair->estimates[1].number);
    if (pair->change.verdict == VERDICT_NOISE && fabsl(a - b) > strays_of(pair) &&
        MAX(a, b) > LARGE_FACTOR * MIN(a, b)) {
        pair->change.verdict = VERDICT_UNSURE;
    }
}

void rounds_compare(struct rounds *rounds, enum rounds_end end)
{
    g_assert(rounds->count > 0);
    const double verdicts = (double)rounds->rows->len * (rounds->summaries->len - 1);
    const struct comparison_options options = {
        .risk = CHANGE_RISK / 2 / (end == ROUNDS_END_EARLY ? MAX_CHECKS : 1) / verdicts};
    g_ptr_array_set_size(rounds->comparisons, 0);
    for (guint i = 1; i < rounds->summaries->len; i++) {
        struct comparison *comparison =
            comparison_new(rounds->summaries->pdata[0], rounds->summaries->pdata[i], options, NULL);
        for (guint row = 0; row < comparison->pairs->len; row++) {
            doubt_large_noise(&g_array_index(comparison->pairs, struct pair, row));
        }
        g_ptr_array_add(rounds->comparisons, comparison);
    }
}

static bool is_clear(const struct pair *pair, double limit)
{
    if (pair->named->is_only_shown || pair->change.verdict == VERDICT_MISSING) {
        return true;
    }
    const double base = fabs((double)pair->estimates[0].number);
    const double difference = (double)(pair->estimates[1].number - pair->estimates[0].number);
    const double noise = pair->change.noise;
    /* More rounds do not lessen the allowance for stray events. */
    if (noise <= strays_of(pair)) {
        return true;
    }
    return (noise <= base * ALIKE_PERCENT / 100 || fabs(difference) >= CLEAR_FACTOR * noise) &&
           !(fabs(difference - base * limit / 100) < noise);
}

bool rounds_are_clear(struct rounds *rounds, double limit)
{
    if (rounds->count < rounds->next_check || rounds->check_count == MAX_CHECKS) {
        return false;
    }
    rounds->next_check = 2 * rounds->count;
    rounds->check_count++;
    rounds_compare(rounds, ROUNDS_END_EARLY);
    for (guint i = 0; i < rounds->comparisons->len; i++) {
        const struct comparison *comparison = rounds->comparisons->pdata[i];
        for (size_t row = 0; row < comparison->pairs->len; row++) {
            if (!is_clear(comparison_pair(comparison, row), limit)) {
                return false;
            }
        }
    }
    return true;
}
