/* Verdicts on profiles that are drawn at random, with fixed seeds. */
#include "tests/unit/support/unit.h"

#include "backend/compare/profile_change.h"

#include <math.h>

enum {
    FUNCTIONS = 200,
    TRIALS = 200
};

/* A run of a program whose function i causes 1 / (i + 1) as many events as its first. */
struct drawn_run {
    double events; /* of the first function */
    uint64_t period;
    double third_factor; /* by which the third function is changed */
};

/* A Poisson process has exponential gaps. */
static uint64_t draw_samples(GRand *random, double mean)
{
    uint64_t count = 0;
    double at = -log1p(-g_rand_double(random));
    while (at < mean) {
        at -= log1p(-g_rand_double(random));
        count++;
    }
    return count;
}

static struct call_tree *draw_tree(GRand *random, struct drawn_run run)
{
    struct profile *profile = profile_new(1);
    profile_keep_samples(profile);
    struct stacks *stacks = profile_stacks(profile);
    for (int i = 0; i < FUNCTIONS; i++) {
        const double events = run.events / (i + 1) * (i == 2 ? run.third_factor : 1);
        const uint64_t samples =
            run.period == 1 ? (uint64_t)events : draw_samples(random, events / (double)run.period);
        g_autofree char *name = g_strdup_printf("f%d", i + 1);
        const struct place *place = places_add(stacks->places, name, "program");
        uint64_t *counts = profile_add(profile, stacks_of_place(stacks, place), NULL)->counts;
        counts[0] = samples * run.period;
        counts[1] = samples;
    }
    struct call_tree *tree = call_tree_new(profile, &(struct profile_query){0});
    profile_free(profile);
    return tree;
}

/* In how many trials the third function is higher, and any other is higher or lower. */
struct findings {
    unsigned third, others;
};

static struct findings run_trials(struct drawn_run before, struct drawn_run after,
                                  enum profile_measure measure)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct findings findings = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        struct call_tree *a = draw_tree(random, before), *b = draw_tree(random, after);
        struct profile_change *change =
            profile_change_new((struct profile_side){.tree = a}, (struct profile_side){.tree = b},
                               KEY_OF_FUNCTION, measure);
        bool has_other = false;
        for (guint i = 0; i < change->groups->len; i++) {
            const struct group_change *group =
                &g_array_index(change->groups, struct group_change, i);
            const enum change_verdict verdict = group->change.verdict;
            const bool is_third = after.third_factor > 1 && verdict == VERDICT_HIGHER &&
                                  g_str_equal(group_change_group(group)->symbol, "f3");
            assert_ptr_equal(profile_change_find(change, group_change_group(group)), group);
            findings.third += is_third;
            has_other |= !is_third && (verdict == VERDICT_HIGHER || verdict == VERDICT_LOWER);
        }
        findings.others += has_other;
        profile_change_free(change);
        call_tree_free(a);
        call_tree_free(b);
    }
    return findings;
}

static void a_program_differs_from_itself_in_under_1_run_of_20(void **state G_GNUC_UNUSED)
{
    const struct drawn_run usual = {30000, 100, 1};
    const struct drawn_run others[] = {
        usual, {90000, 100, 1}, {600, 100, 1}, {30000, 3000, 1}, {30000, 1, 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        assert_in_range(run_trials(usual, others[i], PROFILE_COUNTS).others, 0, TRIALS / 20);
        assert_in_range(run_trials(others[i], usual, PROFILE_SHARES).others, 0, TRIALS / 20);
    }
}

static void a_function_that_doubles_is_found_alone(void **state G_GNUC_UNUSED)
{
    const struct findings findings = run_trials((struct drawn_run){100000, 100, 1},
                                                (struct drawn_run){100000, 100, 2}, PROFILE_COUNTS);
    assert_int_equal(findings.third, TRIALS);
    assert_in_range(findings.others, 0, TRIALS / 20);
}

static enum change_verdict third_verdict(struct profile_side before, struct profile_side after)
{
    struct profile_change *change =
        profile_change_new(before, after, KEY_OF_FUNCTION, PROFILE_COUNTS);
    const enum change_verdict verdict =
        profile_change_find(change, call_tree_group(before.tree, 2))->change.verdict;
    profile_change_free(change);
    return verdict;
}

static void exact_counts_have_no_noise_unless_samples_are_missing(void **state G_GNUC_UNUSED)
{
    struct call_tree *a = draw_tree(NULL, (struct drawn_run){3000, 1, 1});
    struct call_tree *b = draw_tree(NULL, (struct drawn_run){3000, 1, 1.0015});
    struct call_tree *longer = draw_tree(NULL, (struct drawn_run){6000, 1, 1});
    const struct profile_side before = {.tree = a};
    assert_int_equal(third_verdict(before, (struct profile_side){.tree = b}), VERDICT_HIGHER);
    assert_int_equal(third_verdict(before, (struct profile_side){.tree = b, .has_losses = true}),
                     VERDICT_NOISE);
    assert_int_equal(third_verdict((struct profile_side){.tree = a, .length = 1},
                                   (struct profile_side){.tree = longer, .length = 2}),
                     VERDICT_SAME);
    b->thinning = 2;
    assert_int_equal(third_verdict(before, (struct profile_side){.tree = b}), VERDICT_NOISE);
    call_tree_free(a);
    call_tree_free(b);
    call_tree_free(longer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_differs_from_itself_in_under_1_run_of_20),
        cmocka_unit_test(a_function_that_doubles_is_found_alone),
        cmocka_unit_test(exact_counts_have_no_noise_unless_samples_are_missing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
