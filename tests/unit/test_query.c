#include "tests/unit/support/unit.h"

#include "eventdb/browser/search.h"

static bool matches(const char *text, const struct search_entry *entry)
{
    struct query *query = query_parse(text, NULL);
    assert_non_null(query);
    g_autofree bool *is_match = search_entries(entry, 1, query);
    query_free(query);
    return *is_match;
}

static void words_match_in_any_form(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *query;
        struct search_entry entry;
        bool matches;
    } CASES[] = {{"", {"A", "", ""}, true},
                 {"misses", {"A", "", "It missed"}, true},
                 {"speculative", {"A", "", "speculatively"}, true},
                 {"dropped retries", {"A", "", "Drop a retry"}, true},
                 {"ordering received", {"A", "", "Receive an order"}, true},
                 {"write-back", {"A", "", "writebacks"}, true},
                 {"writeback", {"A", "", "Lines written back"}, true},
                 {"write back", {"L2_WB", "", ""}, true},
                 {"mispredict", {"BR_MIS_PRED", "", ""}, true},
                 {"mispredictions", {"PM_BR_MPRED_CR", "", ""}, true},
                 {"speculative loads", {"LD_SPEC", "", ""}, true},
                 {"level 2 cache", {"L2_CACHE", "", ""}, true},
                 {"i-cache", {"L1I_CACHE", "", ""}, true},
                 {"icache", {"L1D_CACHE", "", ""}, false},
                 {"SIMD", {"ASE_SPEC", "", ""}, true},
                 {"floating point", {"PM_FPU0_FIN", "", ""}, true},
                 {"number of the stalls", {"STALL", "", ""}, true},
                 {"the", {"STALL", "", ""}, false},
                 {"refi", {"A", "", "refills"}, true},
                 {"efil", {"REFILL", "", ""}, true},
                 {"efil", {"A", "", "refills"}, false},
                 {"stall zebra", {"STALL", "", ""}, false},
                 {"!mispredict", {"BR_MIS_PRED", "", ""}, false},
                 {"\"LEVEL 1\"", {"A", "", "the level 1 cache"}, true},
                 {"\"1 level\"", {"A", "", "the level 1 cache"}, false},
                 {"\"l1\"", {"A", "", "the level 1 cache"}, false},
                 {"name:level", {"A", "", "the level 1 cache"}, false},
                 {"name:other", {"A", "another", ""}, true},
                 {"sched:sched_switch", {"sched:sched_waking", "", ""}, false},
                 {"ARITH:DIV", {"ARITH.DIV", "", ""}, true}};
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        if (matches(CASES[i].query, &CASES[i].entry) != CASES[i].matches) {
            fail_msg("%s is wrong for %s", CASES[i].query, CASES[i].entry.name);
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
    const struct search_entry only_x = {"x", "", ""};
    for (int i = 0; i < 2000; i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        const bool expected = append_random(text, random, 0, 4);
        assert_int_equal(matches(text->str, &only_x), expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(words_match_in_any_form),
                                       cmocka_unit_test(errors_give_column_and_cause),
                                       cmocka_unit_test(follows_boolean_logic)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
