#include "backend/compare/profile_change.h"

#include "backend/compare/renamed_objects.h"

#include <math.h>

#define FALSE_ALARM_CHANCE 0.05

/* What one side has of a group, or of all. */
struct sampled_count {
    long double count, samples;
};

/* The groups of both sides that have one name. */
struct match {
    struct code_group name; /* with no folders; first, so that it is the key of a set */
    const struct code_group *groups[2];
    struct sampled_count counts[2];
    size_t index; /* in the result */
};

struct matcher {
    struct profile_side sides[2];
    struct sampled_count wholes[2];
    GPtrArray *matches;
    GHashTable *by_name, *without_file; /* sets of names */
    GHashTable *renamed;                /* see renamed_objects_find */
};

static struct code_group name_of(const struct matcher *matcher, const struct code_group *group)
{
    struct code_group name = *group;
    name.object = place_short_name(group->object);
    const char *old_name = g_hash_table_lookup(matcher->renamed, name.object);
    name.object = old_name ? old_name : name.object;
    name.file = "";
    name.file =
        g_hash_table_contains(matcher->without_file, &name) ? "" : place_short_name(group->file);
    return name;
}

/* A function has a file only in a profile that has another of its name. Where one side cannot tell
 * them apart, both take them together. */
static void find_functions_without_file(struct matcher *matcher, const struct call_tree *tree)
{
    for (guint i = 0; i < tree->groups->len; i++) {
        const struct code_group *group = call_tree_group(tree, i);
        if (group->key == KEY_OF_FUNCTION && !*group->file) {
            const struct code_group name = name_of(matcher, group);
            g_hash_table_add(matcher->without_file, g_memdup2(&name, sizeof name));
        }
    }
}

static void add_side(struct matcher *matcher, size_t side, enum profile_key key,
                     GHashTable *by_group)
{
    const struct call_tree *tree = matcher->sides[side].tree;
    for (guint i = 0; i < tree->groups->len; i++) {
        const struct code_group *group = call_tree_group(tree, i);
        if (group->key != key || !(group->own > 0)) {
            continue;
        }
        const struct code_group name = name_of(matcher, group);
        struct match *match = g_hash_table_lookup(matcher->by_name, &name);
        if (!match) {
            match = g_memdup2(&(struct match){.name = name}, sizeof *match);
            g_ptr_array_add(matcher->matches, match);
            g_hash_table_add(matcher->by_name, match);
        }
        match->groups[side] = match->groups[side] ? match->groups[side] : group;
        match->counts[side].count += group->own;
        match->counts[side].samples += group->samples;
        matcher->wholes[side].count += group->own;
        matcher->wholes[side].samples += group->samples;
        g_hash_table_insert(by_group, (gpointer)group, match);
    }
}

/* How many events a sample stands for, or 0 where every event was counted. Periods vary at a
 * frequency, and a few samples say little of them, so it is at least the mean of the profile. */
static long double sample_weight(const struct matcher *matcher, size_t side,
                                 struct sampled_count part)
{
    const struct sampled_count whole = matcher->wholes[side];
    const uint64_t thinning = matcher->sides[side].tree->thinning;
    if (whole.count == whole.samples && !matcher->sides[side].has_losses && thinning == 1) {
        return 0;
    }
    return thinning * MAX(whole.count / MAX(whole.samples, 1), part.count / MAX(part.samples, 1));
}

/* Tests whether two numbers, each a sum of samples of its weight, are of the same thing. If so,
 * their difference has the variance a * b's weight + b * a's weight, times `free_part`. The limit
 * is Bernstein's, which unlike the normal one holds for few samples and for unequal weights. */
static struct change test_difference(const long double numbers[2], const long double weights[2],
                                     long double free_part, size_t test_count)
{
    const long double level = logl(2 * (long double)test_count / FALSE_ALARM_CHANCE);
    const long double variance = (numbers[0] * weights[1] + numbers[1] * weights[0]) * free_part;
    const long double skew = fabsl(weights[0] - weights[1]) * level / 3;
    const long double difference = numbers[1] - numbers[0];
    struct change change = {.noise = (double)(skew + sqrtl(skew * skew + 2 * variance * level)),
                            .verdict = VERDICT_SAME};
    if (difference != 0) {
        change.percent = numbers[0] > 0 ? (double)(100 * difference / numbers[0]) : INFINITY;
        change.verdict = fabsl(difference) <= change.noise ? VERDICT_NOISE
                         : difference > 0                  ? VERDICT_HIGHER
                                                           : VERDICT_LOWER;
    }
    return change;
}

static struct group_change compare_counts(const struct matcher *matcher,
                                          const struct sampled_count counts[2],
                                          enum profile_measure measure, size_t test_count)
{
    struct group_change result = {0};
    long double weights[2] = {0};
    for (size_t side = 0; side < 2; side++) {
        const long double given =
            measure == PROFILE_SHARES ? matcher->wholes[side].count : matcher->sides[side].length;
        const long double divisor = given > 0 ? given : 1;
        result.numbers[side] = counts[side].count / divisor;
        weights[side] = sample_weight(matcher, side, counts[side]) / divisor;
        const long double rest = measure == PROFILE_SHARES ? 1 - result.numbers[side] : 1;
        result.errors[side] = (double)sqrtl(result.numbers[side] * weights[side] * MAX(rest, 0));
    }
    /* A share varies less than a count, as the group's own samples are part of the whole. */
    const long double pooled = (result.numbers[0] * weights[1] + result.numbers[1] * weights[0]) /
                               (weights[0] + weights[1] > 0 ? weights[0] + weights[1] : 1);
    result.change = test_difference(result.numbers, weights,
                                    measure == PROFILE_SHARES ? MAX(1 - pooled, 0) : 1, test_count);
    return result;
}

static bool is_significant(const struct group_change *group)
{
    return group->change.verdict == VERDICT_HIGHER || group->change.verdict == VERDICT_LOWER;
}

static struct group_change judge(const struct matcher *matcher, const struct match *match,
                                 enum profile_measure measure)
{
    const size_t count = matcher->matches->len;
    struct group_change result = compare_counts(matcher, match->counts, measure, count);
    const struct group_change share = compare_counts(matcher, match->counts, PROFILE_SHARES, count);
    /* Without a whole there is no share. */
    const bool lacks_samples = matcher->wholes[0].count == 0 || matcher->wholes[1].count == 0;
    if (is_significant(&result) && (result.change.noise > 0 || measure == PROFILE_SHARES) &&
        (lacks_samples || share.change.verdict != result.change.verdict)) {
        result.change.verdict = VERDICT_UNSURE;
    }
    result.groups[0] = match->groups[0];
    result.groups[1] = match->groups[1];
    return result;
}

static int largest_change_first(gconstpointer first, gconstpointer second)
{
    const struct group_change *a = first, *b = second;
    const long double of_a = fabsl(a->numbers[1] - a->numbers[0]);
    const long double of_b = fabsl(b->numbers[1] - b->numbers[0]);
    int order = is_significant(b) - is_significant(a);
    order = order ? order : (of_a < of_b) - (of_a > of_b);
    return order ? order : (a->numbers[1] < b->numbers[1]) - (a->numbers[1] > b->numbers[1]);
}

/* Makes `by_group` lead to the sorted results, in place of the matches. */
static void index_results(struct profile_change *change)
{
    for (guint i = 0; i < change->groups->len; i++) {
        const struct group_change *group = &g_array_index(change->groups, struct group_change, i);
        ((struct match *)g_hash_table_lookup(change->by_group, group_change_group(group)))->index =
            i;
    }
    GHashTableIter each;
    gpointer match;
    g_hash_table_iter_init(&each, change->by_group);
    while (g_hash_table_iter_next(&each, NULL, &match)) {
        g_hash_table_iter_replace(&each, &g_array_index(change->groups, struct group_change,
                                                        ((const struct match *)match)->index));
    }
}

struct profile_change *profile_change_new(struct profile_side before, struct profile_side after,
                                          enum profile_key key, enum profile_measure measure)
{
    struct profile_change *change = g_new(struct profile_change, 1);
    *change =
        (struct profile_change){.groups = g_array_new(false, false, sizeof(struct group_change)),
                                .by_group = g_hash_table_new(NULL, NULL)};
    g_autoptr(GPtrArray) matches = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_name = code_group_table_new(NULL);
    g_autoptr(GHashTable) without_file = code_group_table_new(g_free);
    g_autoptr(GHashTable) renamed =
        renamed_objects_find(before.tree->stacks->places, after.tree->stacks->places);
    struct matcher matcher = {.sides = {before, after},
                              .matches = matches,
                              .by_name = by_name,
                              .without_file = without_file,
                              .renamed = renamed};
    find_functions_without_file(&matcher, before.tree);
    find_functions_without_file(&matcher, after.tree);
    add_side(&matcher, 0, key, change->by_group);
    add_side(&matcher, 1, key, change->by_group);
    for (guint i = 0; i < matches->len; i++) {
        const struct group_change group = judge(&matcher, matches->pdata[i], measure);
        g_array_append_val(change->groups, group);
    }
    change->whole = compare_counts(&matcher, matcher.wholes, PROFILE_COUNTS, 1);
    /* One run of each does not show how much the length of a run varies. */
    if (is_significant(&change->whole) && change->whole.change.noise > 0) {
        change->whole.change.verdict = VERDICT_UNSURE;
    }
    g_array_sort(change->groups, largest_change_first);
    index_results(change);
    return change;
}

void profile_change_free(struct profile_change *change)
{
    g_array_unref(change->groups);
    g_hash_table_unref(change->by_group);
    g_free(change);
}

const struct group_change *profile_change_find(const struct profile_change *change,
                                               const struct code_group *group)
{
    return g_hash_table_lookup(change->by_group, group);
}
