#include "tests/unit/support/unit.h"

#include "eventdb/browser/query.h"

static const struct query_subject REFILL = {
    .names = " l1d_cache_refill cache-misses ",
    .text = " l1d_cache_refill cache-misses cache l1d \nlines brought into the level 1 cache",
    .tags = " cache l1d ",
    .codes = " 11 111 ",
    .counters = " 0 1 fixed2 ",
    .groups = " 7 pm_flush "};

static enum query_rank rank(const char *text, const struct query_subject *subject)
{
    struct query *query = query_parse(text, NULL);
    assert_non_null(query);
    const enum query_rank result = query_rank(query, subject);
    query_free(query);
    return result;
}

static void matches_and_ranks(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *text;
        enum query_rank rank;
    } CASES[] = {{"L1D_CACHE_REFILL", QUERY_IS_NAME},
                 {"cache-misses", QUERY_IS_NAME},
                 {"refill (l1d|l2d) !tlb", QUERY_SOME_IN_NAME},
                 {"refill l1d", QUERY_ALL_IN_NAME},
                 {"refill brought", QUERY_SOME_IN_NAME},
                 {"", QUERY_ELSEWHERE},
                 {"\"LEVEL 1\"", QUERY_ELSEWHERE},
                 {"\"1 level\"", QUERY_NO_MATCH},
                 {"name:brought", QUERY_NO_MATCH},
                 {"tag:l1d counter:fixed2 group:7 group:PM_FLUSH", QUERY_ELSEWHERE},
                 {"tag:l1 | counter:2 | group:77", QUERY_NO_MATCH},
                 {"code:0x11 code:17 code:0x0111 code:r11", QUERY_ELSEWHERE},
                 {"code:11 | code:0x1", QUERY_NO_MATCH},
                 {"sched:sched_switch", QUERY_NO_MATCH}};
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        if (rank(CASES[i].text, &REFILL) != CASES[i].rank) {
            fail_msg("%s ranks %d", CASES[i].text, rank(CASES[i].text, &REFILL));
        }
    }
}

static void expect_error(const char *text, const char *message)
{
    g_autoptr(GError) error = NULL;
    assert_null(query_parse(text, &error));
    assert_true(g_error_matches(error, HWTOP_ERROR, HWTOP_ERROR_USAGE));
    assert_string_equal(error->message, message);
}

static void errors_give_column_and_cause(void **state G_GNUC_UNUSED)
{
    expect_error("a (b | c", "query, column 3: this ( is not closed");
    expect_error("é b)", "query, column 4: this ) closes nothing");
    expect_error("a |", "query, column 4: expected a word");
    expect_error("!", "query, column 2: expected a word");
    expect_error("()", "query, column 2: expected a word");
    expect_error("a \"b", "query, column 3: the phrase has no closing \"");
    expect_error("tag:", "query, column 5: expected a value after the colon");
    expect_error("code:zz", "query, column 6: expected a code, such as 0x3c");
    g_autofree char *deep = g_strnfill(QUERY_MAX_DEPTH + 1, '(');
    expect_error(deep, "query, column 101: nested more than 100 deep");
    g_autofree char *wide = g_strnfill(QUERY_MAX_LENGTH + 1, 'a');
    expect_error(wide, "the query is longer than the limit of 4096 bytes");
}

/* Appends a random query over the words x and y, and gives its value where only x is present.
 * Level 0 may hold a bare |, and level 1 a bare list of words. */
static bool append_random(GString *text, GRand *random, int level, int depth)
{
    if (level < 2) {
        bool value = append_random(text, random, level + 1, depth);
        while (g_rand_int_range(random, 0, 3) == 0) {
            g_string_append(text, level == 0 ? "|" : " ");
            const bool next = append_random(text, random, level + 1, depth);
            value = level == 0 ? value || next : value && next;
        }
        return value;
    }
    const int choice = g_rand_int_range(random, 0, depth > 0 ? 4 : 2);
    g_string_append_c(text, "yx!("[choice]);
    if (choice < 3) {
        return choice == 2 ? !append_random(text, random, 2, depth - 1) : choice == 1;
    }
    const bool value = append_random(text, random, 0, depth - 1);
    g_string_append_c(text, ')');
    return value;
}

static void follows_boolean_logic(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const struct query_subject only_x = {"", "x", "", "", "", ""};
    for (int i = 0; i < 2000; i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        const bool expected = append_random(text, random, 0, 4);
        assert_int_equal(rank(text->str, &only_x) != QUERY_NO_MATCH, expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(matches_and_ranks),
                                       cmocka_unit_test(errors_give_column_and_cause),
                                       cmocka_unit_test(follows_boolean_logic)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
