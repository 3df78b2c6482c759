#include "tests/unit/support/unit.h"

#include "backend/compare/pair.h"
#include "backend/compare/rounds_report.h"

#include <math.h>

enum {
    ROWS = 4,
    TRIALS = 200,
    MOST_ROUNDS = 300
};

enum noise_kind {
    NOISE_EVEN,
    NOISE_OUTLIERS, /* a run in twenty takes several times as long */
    NOISE_DRIFT,    /* the machine's speed wanders */
    NOISE_KINDS
};

static const struct schema *make_schema(const char *const *names)
{
    struct schema *schema = schema_new("", "");
    for (size_t i = 0; names[i]; i++) {
        g_ptr_array_add(schema->rows, row_new_count(names[i], i));
    }
    return schema;
}

/* Whether any row of the second command, which is `factor` times the first, is called different. */
static bool finds_change(GRand *random, enum noise_kind kind, double factor, uint64_t *count)
{
    static const bool is_checked[ROWS] = {true};
    const struct schema *schema = make_schema((const char *[]){"a", "b", "c", "d", NULL});
    struct rounds *rounds = rounds_new((const char *[]){"old", "new", NULL});
    enum rounds_end end = ROUNDS_END_FIXED;
    double level = 1000;
    while (end == ROUNDS_END_FIXED && rounds->count < MOST_ROUNDS) {
        struct value values[2 * ROWS];
        level *= kind == NOISE_DRIFT ? g_rand_double_range(random, 0.99, 1.01) : 1;
        for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
            const bool is_outlier = kind == NOISE_OUTLIERS && g_rand_int_range(random, 0, 20) == 0;
            values[i] = (struct value){.number = level * (i < ROWS ? 1 : factor) *
                                                 g_rand_double_range(random, 0.8, 1.2) *
                                                 (is_outlier ? 4 : 1)};
        }
        rounds_add(rounds, schema, values, is_checked);
        end = rounds_are_clear(rounds, NAN) ? ROUNDS_END_EARLY : end;
    }
    rounds_compare(rounds, end);
    bool has_change = false;
    for (size_t row = 0; row < ROWS; row++) {
        const enum change_verdict verdict =
            comparison_pair(rounds->comparisons->pdata[0], row)->change.verdict;
        has_change |= verdict == VERDICT_HIGHER || verdict == VERDICT_LOWER;
    }
    *count = rounds->count;
    rounds_free(rounds);
    schema_unref(schema);
    return has_change;
}

static void a_command_differs_from_itself_once_in_twenty_at_most(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (enum noise_kind kind = 0; kind < NOISE_KINDS; kind++) {
        unsigned wrong = 0;
        for (uint64_t i = 0, count = 0; i < TRIALS; i++) {
            wrong += finds_change(random, kind, 1, &count);
        }
        assert_in_range(wrong, 0, TRIALS / 20);
    }
}

static void a_change_is_found_and_a_large_one_soon(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (uint64_t i = 0, count = 0; i < 20; i++) {
        assert_true(finds_change(random, NOISE_EVEN, 1.05, &count));
        assert_true(finds_change(random, NOISE_EVEN, 2, &count));
        assert_in_range(count, 5, 20);
    }
}

static void the_noise_is_that_of_students_tables(void **state G_GNUC_UNUSED)
{
    static const double cases[][3] = {{1, 0.05, 12.706}, {2, 0.05, 4.303},  {9, 0.05, 2.262},
                                      {30, 0.05, 2.042}, {5, 0.001, 6.869}, {120, 0.01, 2.617}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct estimate measured = {.number = 1, .error = 1, .freedom = cases[i][0]};
        const struct change change = change_between(&(struct estimate){0}, &measured, cases[i][1]);
        assert_true(fabs(change.noise - cases[i][2]) < 0.001);
    }
}

static void the_sentence_has_the_factor_and_its_error(void **state G_GNUC_UNUSED)
{
    const struct schema *schema = make_schema((const char *[]){"duration_time", "misses", NULL});
    struct rounds *rounds = rounds_new((const char *[]){"old", "new", NULL});
    /* The standard errors are 2 of 216, and 2 of 100. */
    for (int i = 0; i < 10; i++) {
        const int step = i % 2 ? 6 : -6;
        const struct value values[] = {
            {.number = 216 + step}, {.number = 1000}, {.number = 100 + step}, {.number = 180}};
        rounds_add(rounds, schema, values, (bool[]){true, true});
    }
    rounds_compare(rounds, ROUNDS_END_FIXED);
    g_auto(GStrv) sentences = rounds_report_sentences(rounds);
    assert_string_equal(sentences[0],
                        "'new' against 'old': 2.16 ± 0.05 times faster; 82% fewer misses");
    rounds_free(rounds);
    schema_unref(schema);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_command_differs_from_itself_once_in_twenty_at_most),
        cmocka_unit_test(a_change_is_found_and_a_large_one_soon),
        cmocka_unit_test(the_noise_is_that_of_students_tables),
        cmocka_unit_test(the_sentence_has_the_factor_and_its_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
