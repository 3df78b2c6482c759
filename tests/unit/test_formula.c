#include "tests/unit/support/unit.h"

#include "eventdb/formula/formula.h"

#include <math.h>
#include <string.h>

static const long double operands[] = {6, 3, 0};

static long double evaluate(const char *text)
{
    struct formula *formula = formula_parse_flat(text, G_N_ELEMENTS(operands), NULL);
    assert_non_null(formula);
    const long double result = formula_evaluate(formula, operands, 2);
    formula_free(formula);
    return result;
}

static void follows_perfs_precedence(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *text;
        double value;
    } cases[] = {
        {"e0 - e1 - 1", 2},
        {"e0 / e1 * 2", 4},
        {"1 + e0 * -e1", -17},
        {"e0 % 4 + .5e1", 7},
        {"e0 > 5 & e1 < 2 | 1", 1},
        {"1 ^ e0 & e2", 1},
        {"1 + 1 if e2 else 2 if e1 > 5 else 3", 3},
        {"MIN(e0, e1) + max(e0, 10) + d_ratio(e0, e1)", 15},
        {"e0 / duration_time", 3},
        {"e0 / e2 if e2 else 7", 7},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_true(evaluate(cases[i].text) == cases[i].value);
    }
}

static void a_zero_divisor_is_never_hidden(void **state G_GNUC_UNUSED)
{
    static const char *const cases[] = {"e0 / e2",     "d_ratio(e0, e2)",
                                        "e0 % e2",     "max(e0 / e2, 0)",
                                        "0 * (1 / 0)", "1 if e0 / e2 > 1 else 2"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_true(isnan(evaluate(cases[i])));
    }
}

static void errors_give_column_and_cause(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"a +", "column 4: it ends too soon"},
        {"(a", "column 3: expected )"},
        {"a b", "column 3: expected an operator or the end"},
        {"a * * b", "column 5: expected a name, a number or ("},
        {"1 + sqrt(a)", "column 5: unknown function"},
        {"a if b", "column 7: expected else"},
        {"min(a)", "column 6: expected a comma and a second value"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(formula_parse(cases[i][0], NULL, NULL, &error));
        assert_string_equal(error->message, cases[i][1]);
    }
}

static bool is_page_faults(const char *word, void *context G_GNUC_UNUSED)
{
    return g_str_equal(word, "page-faults");
}

static void reads_names(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"cpu@event\\=0x3c\\,cmask\\=1@k", "cpu/event=0x3c,cmask=1/k"},
        {"topdown\\-retiring", "topdown-retiring"},
        {"4K_ALIAS.ANY:u", "4K_ALIAS.ANY:u"},
        {"page-faults-cs", "page-faults"},
        {"page-count", "page"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct formula *formula = formula_parse(cases[i][0], is_page_faults, NULL, NULL);
        assert_string_equal(formula->nodes[0].name, cases[i][1]);
        formula_free(formula);
    }
}

static void refuses_deep_nesting(void **state G_GNUC_UNUSED)
{
    static const char *const steps[] = {"(", "a+", "a if a else ", "min(a,"};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int level = 0; level < 100000; level++) {
            g_string_append(text, steps[i]);
        }
        g_autoptr(GError) error = NULL;
        assert_null(formula_parse(text->str, NULL, NULL, &error));
        assert_non_null(strstr(error->message, "limit"));
    }
}

static void append_random(GString *text, GRand *random, int depth)
{
    static const char *const joints[] = {"+", "-", "*", "/", "%", "<", "|", "^", "&", "if e1 else"};
    if (depth == 0) {
        const int leaf = g_rand_int_range(random, 0, 3);
        g_string_append_printf(text, g_rand_boolean(random) ? "e%d" : "-%d.1", leaf);
        return;
    }
    append_random(g_string_append_c(text, '('), random, g_rand_int_range(random, 0, depth));
    g_string_append_printf(text, " %s ", joints[g_rand_int_range(random, 0, G_N_ELEMENTS(joints))]);
    append_random(text, random, depth - 1);
    g_string_append_c(text, ')');
}

static void flat_text_keeps_the_value(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int i = 0; i < 2000; i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        append_random(text, random, 5);
        struct formula *formula = formula_parse_flat(text->str, G_N_ELEMENTS(operands), NULL);
        g_autofree char *written = formula_flat_text(formula);
        formula_free(formula);
        const long double before = evaluate(text->str);
        assert_true(isnan(before) ? isnan(evaluate(written)) : evaluate(written) == before);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_perfs_precedence),
        cmocka_unit_test(a_zero_divisor_is_never_hidden),
        cmocka_unit_test(errors_give_column_and_cause),
        cmocka_unit_test(reads_names),
        cmocka_unit_test(refuses_deep_nesting),
        cmocka_unit_test(flat_text_keeps_the_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
