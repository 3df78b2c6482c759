#include "tests/unit/support/unit.h"

#include "backend/model/ranking.h"

/* `path` has a letter for each function, root first. A capital one is in another object. */
static void add_stack(struct profile *profile, pid_t tid, const char *path, uint64_t count)
{
    struct stacks *stacks = profile_stacks(profile);
    const struct stack *stack = NULL;
    for (const char *at = path; *at; at++) {
        const struct place *place = places_find(stacks->places, (char[]){*at, '\0'},
                                                g_ascii_isupper(*at) ? "library" : "program");
        const struct location location = {
            .place = place, .file = "file", .line = (unsigned)(at - path) + 1};
        stack = stacks_find(stacks, stack, stacks_find_location(stacks, location));
    }
    profile_find(profile, stack, stacks_find_thread(stacks, 1, tid, "name"))->counts[0] += count;
}

static struct ranking *rank_example(struct profile_query query)
{
    struct profile *profile = profile_new(1);
    add_stack(profile, 1, "mab", 1);
    add_stack(profile, 1, "mabab", 10);
    add_stack(profile, 2, "maXY", 100);
    add_stack(profile, 2, "mab", 1000);
    struct ranking *ranking = ranking_new(profile, &query, true);
    profile_free(profile);
    return ranking;
}

/* Takes over the ranking. */
static void assert_ranking(struct ranking *ranking, const char *expected)
{
    g_autoptr(GString) text = g_string_new("");
    for (size_t i = 0; i < ranking->table.row_count; i++) {
        const struct code_group *group = ranking->groups[i];
        g_string_append_printf(text, "%s%.0u%.0d=%.0Lf/%.0Lf ",
                               *group->symbol ? group->symbol
                               : *group->name ? group->name
                                              : group->object,
                               group->line, group->tid, group->own, group->total);
    }
    assert_string_equal(g_strchomp(text->str), expected);
    ranking_free(ranking);
}

static void each_key_has_own_and_total_counts(void **state G_GNUC_UNUSED)
{
    assert_ranking(rank_example((struct profile_query){0}),
                   "b=1011/1011 Y=100/100 a=0/1111 m=0/1111 X=0/100");
    assert_ranking(rank_example((struct profile_query){.key = KEY_OF_LINE, .tid = 1}),
                   "b5=10/10 b3=1/11 a2=0/11 m1=0/11 a4=0/10");
    assert_ranking(rank_example((struct profile_query){.key = KEY_OF_OBJECT}),
                   "program=1011/1111 library=100/100");
    assert_ranking(rank_example((struct profile_query){.key = KEY_OF_THREAD}),
                   "name2=1100/1100 name1=11/11");
    assert_ranking(rank_example((struct profile_query){.key = KEY_OF_NAME}), "name=1111/1111");
}

static void a_query_keeps_to_a_name_or_a_function(void **state G_GNUC_UNUSED)
{
    assert_ranking(rank_example((struct profile_query){.name = "other"}), "");
    assert_ranking(rank_example((struct profile_query){.key = KEY_OF_NAME, .name = "name"}),
                   "name=1111/1111");
    struct profile *profile = profile_new(1);
    add_stack(profile, 1, "m", 1);
    add_stack(profile, 1, "mab", 10);
    add_stack(profile, 1, "maba", 100);
    const struct profile_query query = {
        .key = KEY_OF_LINE,
        .function = places_find(profile_stacks(profile)->places, "a", "program")};
    struct ranking *ranking = ranking_new(profile, &query, true);
    assert_true(ranking->total == 111);
    assert_ranking(ranking, "a4=100/100 a2=0/110");
    profile_free(profile);
}

static void assert_calls(const struct ranking *ranking, size_t row, enum call_direction direction,
                         const char *expected)
{
    g_autoptr(GArray) calls = call_tree_calls(ranking->tree, ranking->groups[row], direction);
    g_autoptr(GString) text = g_string_new("");
    for (guint i = 0; i < calls->len; i++) {
        const struct call *call = &g_array_index(calls, struct call, i);
        g_string_append_printf(text, "%s=%.0Lf ", call->other->symbol, call->total);
    }
    assert_string_equal(g_strchomp(text->str), expected);
}

static void a_call_that_recurs_in_a_stack_counts_once(void **state G_GNUC_UNUSED)
{
    struct ranking *ranking = rank_example((struct profile_query){0});
    assert_calls(ranking, 0, CALLERS, "a=1011");
    assert_calls(ranking, 0, CALLEES, "a=10");
    assert_calls(ranking, 2, CALLERS, "m=1111 b=10");
    assert_calls(ranking, 2, CALLEES, "b=1011 X=100");
    assert_calls(ranking, 3, CALLERS, "");
    ranking_free(ranking);
}

static unsigned checks_until_interruption;

static bool is_interrupted(void)
{
    assert_true(checks_until_interruption > 0);
    return --checks_until_interruption == 0;
}

static void a_ranking_is_whole_or_given_up(void **state G_GNUC_UNUSED)
{
    struct profile *profile = profile_new(1);
    for (pid_t tid = 1; tid <= 5000; tid++) {
        add_stack(profile, tid, "ma", 1);
    }
    const struct profile_query query = {.is_interrupted = is_interrupted};
    checks_until_interruption = 2;
    assert_null(ranking_new(profile, &query, true));
    checks_until_interruption = 100;
    assert_ranking(ranking_new(profile, &query, true), "a=5000/5000 m=0/5000");
    profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_key_has_own_and_total_counts),
        cmocka_unit_test(a_query_keeps_to_a_name_or_a_function),
        cmocka_unit_test(a_call_that_recurs_in_a_stack_counts_once),
        cmocka_unit_test(a_ranking_is_whole_or_given_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
