#include "tests/unit/support/unit.h"

#include "base/file.h"
#include "base/job.h"
#include "base/number.h"
#include "base/radix_sort.h"
#include "base/suggest.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

static void escapes_what_could_harm(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"plain 名前", "plain 名前"},     {"a\tb\r\n", "a\\tb\\r\\n"},
        {"\033[2J\177", "\\x1b[2J\\x7f"}, {"cut \xe5\x90", "cut \\xe5\\x90"},
        {"\xc2\x9b!", "\\xc2\\x9b!"},     {"\xed\xa0\x80", "\\xed\\xa0\\x80"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *escaped = text_escape(cases[i][0]);
        assert_string_equal(escaped, cases[i][1]);
    }
    assert_int_equal(text_width("a名e\xcc\x81"), 4);
}

static void prints_numbers(void **state G_GNUC_UNUSED)
{
    static const struct {
        long double number;
        const char *unit, *full, *brief;
    } cases[] = {
        {0, "", "0", "0"},
        {0.84L, "", "0.84", "0.84"},
        {-2.5L, "", "-2.5", "-2.50"},
        {11.73L, "%", "11.73", "11.7 %"},
        {999.96L, "/s", "999.96", "1.00 k/s"},
        {24e6L, "/s", "24000000", "24.0 M/s"},
        {1500000, "ns", "1500000", "1.50 ms"},
        {2.5e-7L, "", "2.5e-07", "2e-07"},
        {18446744073709551615.0L, "", "18446744073709551615", "18.4 E"},
    };
    char text[NUMBER_SIZE];
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        number_print(text, cases[i].number);
        assert_string_equal(text, cases[i].full);
        number_print_short(text, cases[i].number, cases[i].unit);
        assert_string_equal(text, cases[i].brief);
    }
    number_print_ratio(text, 0, "");
    assert_string_equal(text, "0.00");
    number_print_ratio(text, 25, "%");
    assert_string_equal(text, "25.0 %");
}

static void printed_numbers_read_back(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 20000; i++) {
        const double number = pow(10, g_rand_double_range(random, -12, 25));
        char text[NUMBER_SIZE];
        double read = 0;
        const char *end = number_print(text, number);
        assert_int_equal(end - text, strlen(text));
        assert_true(number_parse_real(text, &read));
        assert_true(fabs(read - number) <= number * 1e-11);
    }
}

static void counts_are_as_printf_has_them(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint64_t power = 1;
    for (int i = 0; i < 20000; i++) {
        const uint64_t any = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
        power = power > UINT64_MAX / 10 ? 1 : 10 * power;
        const uint64_t counts[] = {any >> i % 64, (uint64_t)i, power, power - 1, UINT64_MAX};
        for (size_t k = 0; k < G_N_ELEMENTS(counts); k++) {
            char text[NUMBER_SIZE], wanted[NUMBER_SIZE];
            const int length = g_snprintf(wanted, sizeof wanted, "%" G_GUINT64_FORMAT, counts[k]);
            assert_int_equal(number_print_count(text, counts[k]) - text, length);
            assert_string_equal(text, wanted);
        }
    }
}

static void suggests_near_names(void **state G_GNUC_UNUSED)
{
    struct suggestions near = {.wrong = "cylces"};
    suggest_consider(&near, "instructions");
    suggest_consider(&near, "cycle");
    suggest_consider(&near, "cycles");
    g_autofree char *phrase = suggest_phrase(&near);
    assert_string_equal(phrase, "; did you mean cycles or cycle?");
}

static void refuses_an_endless_file(void **state G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    size_t size = 0;
    assert_null(file_read("/dev/zero", 1 << 20, &size, &error));
    assert_string_equal(error->message, "/dev/zero: larger than the limit of 1024 KiB");
}

static void expands_job_paths(void **state G_GNUC_UNUSED)
{
    g_setenv("SLURM_PROCID", "1", true);
    g_setenv("OMPI_COMM_WORLD_RANK", "17", true);
    g_autofree char *path = job_expand_path("run-%r-100%%-%x%", NULL);
    assert_string_equal(path, "run-17-100%-%x%");
}

struct keyed {
    uint64_t key, order;
};

static int by_key(gconstpointer first, gconstpointer second)
{
    const struct keyed *a = first, *b = second;
    return (a->key > b->key) - (a->key < b->key);
}

static void radix_sort_agrees_with_glibs_stable_sort(void **state G_GNUC_UNUSED)
{
    static const uint64_t masks[] = {0, 0x7, 0xfff0, 0x8000000100000001, UINT64_MAX};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint count = 1; count < 200; count++) {
        g_autoptr(GArray) ours = g_array_new(false, false, sizeof(struct keyed));
        for (guint i = 0; i < count; i++) {
            const uint64_t bits = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
            const struct keyed element = {bits & masks[count % G_N_ELEMENTS(masks)], i};
            g_array_append_val(ours, element);
        }
        g_autoptr(GArray) theirs = g_array_copy(ours);
        radix_sort(ours);
        g_array_sort(theirs, by_key);
        assert_memory_equal(ours->data, theirs->data, count * sizeof(struct keyed));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(radix_sort_agrees_with_glibs_stable_sort),
        cmocka_unit_test(escapes_what_could_harm),
        cmocka_unit_test(prints_numbers),
        cmocka_unit_test(printed_numbers_read_back),
        cmocka_unit_test(counts_are_as_printf_has_them),
        cmocka_unit_test(suggests_near_names),
        cmocka_unit_test(refuses_an_endless_file),
        cmocka_unit_test(expands_job_paths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
