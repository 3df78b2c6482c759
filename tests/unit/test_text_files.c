/* Lines, CSV fields and whole files. */
#include "tests/unit/support/unit.h"

#include "base/csv.h"
#include "base/file.h"
#include "base/input.h"

#include <string.h>

static void reads_lines_as_saved(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"a\n\n b\n", "a|| b|"}, {"\ufeffa \r\n\r\n b", "a|| b|"},
        {"a\r\r b\r", "a|| b|"}, {"a\rb\n\ufeffc\n", "a\rb|\ufeffc|"},
        {"\ufeff", ""},          {"", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct input *input = input_new_text(cases[i][0], strlen(cases[i][0]), "f");
        g_autoptr(GString) lines = g_string_new(NULL);
        for (char *line = NULL; input_line(input, &line, NULL) && line;) {
            g_string_append_printf(lines, "%s|", line);
        }
        input_free(input);
        assert_string_equal(lines->str, cases[i][1]);
    }
}

static void reads_csv_fields(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][3] = {
        {",", "a,,b;c,", "a||b;c||"},
        {",;", "a,b;c", "a|b|c|"},
        {",", "\"a,b\" ,\"\",c", "a,b||c|"},
        {",", "\"say \"\"a,b\"\"\",c", "say \"a,b\"|c|"},
        {",", "a\"b,\"c\"d,\"e", "a\"b|\"c\"d|\"e|"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *line = g_strdup(cases[i][1]);
        g_autoptr(GString) fields = g_string_new(NULL);
        for (char *at = line; at;) {
            g_string_append_printf(fields, "%s|", csv_take_field(&at, cases[i][0]).text);
        }
        assert_string_equal(fields->str, cases[i][2]);
    }
}

static void names_no_temporary_file(void **state G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    assert_false(file_replace("/dev/null/f", "a", 1, &error));
    assert_string_equal(error->message, "cannot write to /dev/null/f: Not a directory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_lines_as_saved),
        cmocka_unit_test(reads_csv_fields),
        cmocka_unit_test(names_no_temporary_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
