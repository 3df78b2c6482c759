#include "backend/model/group_values.h"

#include <math.h>

#define NO_COUNTER SIZE_MAX

struct group_values {
    const struct call_tree *tree;
    const struct schema *schema;
    size_t read_counter; /* the one named SAMPLES_WITH_COUNTS, or NO_COUNTER */
    /* By counter, then by group. NULL for a counter that no row needs; `samples` also in a profile
     * that keeps none. */
    struct group_sum **counts, **samples;
};

static void sum_counter(struct group_values *values, const struct profile *profile, size_t counter)
{
    if (values->counts[counter] || counter >= profile_event_count(profile)) {
        return;
    }
    values->counts[counter] = call_tree_sum(values->tree, profile, counter, SUM_OF_COUNTS);
    if (profile_keeps_samples(profile) &&
        (values->read_counter == NO_COUNTER || counter < values->read_counter)) {
        values->samples[counter] = call_tree_sum(values->tree, profile, counter, SUM_OF_SAMPLES);
    }
}

struct group_values *group_values_new(const struct call_tree *tree, const struct profile *profile,
                                      const struct schema *schema)
{
    const size_t count = schema->counters->len;
    struct group_values *values = g_new(struct group_values, 1);
    *values = (struct group_values){tree, schema_ref(schema), NO_COUNTER,
                                    g_new0(struct group_sum *, count + 1),
                                    g_new0(struct group_sum *, count + 1)};
    for (size_t i = 1; i < count && profile_keeps_samples(profile); i++) {
        if (g_str_equal(schema_counter(schema, i)->name, SAMPLES_WITH_COUNTS)) {
            values->read_counter = i;
            sum_counter(values, profile, 0);
            sum_counter(values, profile, i - 1);
            sum_counter(values, profile, i);
            break;
        }
    }
    for (size_t i = 0; i < schema->rows->len; i++) {
        const struct row *row = schema_row(schema, i);
        for (size_t k = 0; k < row->operand_count; k++) {
            sum_counter(values, profile, row->operands[k]);
        }
    }
    return values;
}

void group_values_free(struct group_values *values)
{
    for (size_t i = 0; i < values->schema->counters->len; i++) {
        g_free(values->counts[i]);
        g_free(values->samples[i]);
    }
    g_free(values->counts);
    g_free(values->samples);
    schema_unref(values->schema);
    g_free(values);
}

static long double sum_at(const struct group_sum *sums, size_t group, bool with_callees)
{
    return !sums ? 0 : with_callees ? sums[group].total : sums[group].own;
}

static bool needs_duration(const struct formula *formula)
{
    for (size_t i = 0; i < formula->count; i++) {
        if (formula->nodes[i].op == FORMULA_DURATION) {
            return true;
        }
    }
    return false;
}

static bool are_too_few(const struct group_values *values, long double samples)
{
    return samples / values->tree->thinning < GROUP_VALUE_MIN_SAMPLES;
}

/* Why the counts that were read at the group's samples are not its own, or NULL. What was counted
 * since a sample in another function is partly that one's. Objects, threads and callers take in
 * both functions. */
static const char *doubt_reads(const struct group_values *values, size_t group, bool with_callees)
{
    const struct group_sum *reads = &values->counts[values->read_counter][group];
    const struct group_sum *same = &values->counts[values->read_counter - 1][group];
    if (are_too_few(values, with_callees ? reads->total : reads->own)) {
        return "too few samples have counts";
    }
    const enum profile_key key = values->tree->key;
    const bool is_of_one_function =
        (key == KEY_OF_FUNCTION || key == KEY_OF_LINE || key == KEY_OF_ADDRESS) &&
        (!with_callees || reads->total == reads->own);
    return is_of_one_function && 2 * same->own < reads->own
               ? "other code runs between a function's samples; try a shorter --period"
               : NULL;
}

/* Gives the row's operands, and returns why they cannot be trusted, or NULL. */
static const char *take_operands(const struct group_values *values, size_t group,
                                 const struct row *row, bool with_callees, long double *operands)
{
    long double samples = 0;
    bool is_estimate = false;
    for (size_t i = 0; i < row->operand_count; i++) {
        const size_t counter = row->operands[i];
        operands[i] = sum_at(values->counts[counter], group, with_callees);
        if (counter > values->read_counter) {
            const long double read =
                sum_at(values->counts[values->read_counter], group, with_callees);
            const char *doubt = doubt_reads(values, group, with_callees);
            if (doubt) {
                return doubt;
            }
            /* The samples with counts stand for those without. */
            operands[i] =
                roundl(operands[i] * sum_at(values->samples[0], group, with_callees) / read);
            samples += read;
        } else if (values->samples[counter]) {
            is_estimate = !row->is_count;
            samples += sum_at(values->samples[counter], group, with_callees);
        }
        if (operands[i] == 0 && schema_counter(values->schema, counter)->doubts_zero) {
            return schema_reason(values->schema, row, STATUS_UNSUPPORTED);
        }
    }
    return is_estimate && are_too_few(values, samples) ? "too few samples" : NULL;
}

struct group_value group_values_get(const struct group_values *values,
                                    const struct code_group *group, const struct row *row,
                                    bool with_callees)
{
    const enum status status = schema_row_status(values->schema, row);
    if (!status_has_number(status)) {
        return (struct group_value){NAN, schema_reason(values->schema, row, status)};
    }
    long double operands[ROW_MAX_OPERANDS];
    operands[0] = 0;
    const size_t index = (size_t)(group - call_tree_group(values->tree, 0));
    const char *reason = needs_duration(row->formula)
                             ? "it needs the wall time, which code does not have"
                             : take_operands(values, index, row, with_callees, operands);
    const long double number =
        reason ? NAN : formula_evaluate(row->formula, operands, NAN) * row->scale;
    if (isfinite((double)number)) {
        return (struct group_value){number, NULL};
    }
    return (struct group_value){NAN, reason ? reason
                                            : schema_reason(values->schema, row, STATUS_UNDEFINED)};
}
