/* `make test-inih` also runs this with inih as its author released it. */
#include "base/ini.h"
#include "tests/unit/support/unit.h"

#include <string.h>

static bool log_entry(const struct ini_entry *entry, void *log, GError **error)
{
    if (g_strcmp0(entry->key, "refused") == 0) {
        return error_failed(error, "refused");
    }
    g_string_append_printf(log, "%d:%s/%s/%s=%s|", entry->line, entry->kind, entry->name,
                           entry->key ? entry->key : "-", entry->value);
    return true;
}

static char *read_ini(const char *text)
{
    GString *log = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    if (!ini_visit_text("f", text, strlen(text), log_entry, log, &error)) {
        g_string_assign(log, error->message);
    }
    return g_string_free(log, false);
}

#define LONG_NAME "A_SECTION_NAME_THAT_IS_LONGER_THAN_THE_FORTY_NINE_BYTES_OF_INIH"
#define SYNTAX_ERROR "expected [section], key = value, or an indented continuation"

static void reads_ini_as_saved(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"\ufeff[Event X]\r\n\r\nKey = a ; b\r\n  c\r\n# no\r\n[empty]",
         "1:event/X/-=|3:event/X/key=a\nc|6:empty//-=|"},
        {"[e " LONG_NAME "]\n", "1:e/" LONG_NAME "/-=|"},
        {"[a]\nk=1\nk=2\n", "1:a//-=|2:a//k=1|3:a//k=2|"},
        {"[a]\nk\u00a0=\u00a0b\u00a0c\n\u00a0d", "1:a//-=|2:a//k=b c\nd|"},
        {"# note\r[a]\rk = 1\r", "f:1: a line ends in CR alone; save the file with LF or CRLF"},
        {"k = 1\n", "f:1: a key comes before the first [section]"},
        {"[a]\n\nwords\n", "f:3: " SYNTAX_ERROR},
        {"[a]\nk = caf\xe9\n", "f:2: this is not UTF-8 text; save the file as UTF-8"},
        {"[heading a ; b] ; c\n", "1:heading/a ; b/-=|"},
        {"  [a]\n  k: 1=2\n\n  [b]\n\t; no\n c = d # e\n", "1:a//-=|2:a//k=1=2\n[b]\nc = d|"},
        {"[a]\nk =\n  b;c #d ; e\nj = ; f", "1:a//-=|2:a//k=b;c #d|4:a//j=|"},
        {"[a]\nTitle = ; b ; c \n  d ; e # f\n", "1:a//-=|2:a//title=; b ; c\nd ; e # f|"},
        {"[a]\nk = 1\n[b\n", "f:3: the section has no closing ]"},
        {"[a] k = 1\n", "f:1: text follows the ]; give each key a line of its own"},
        {"[a]\nrefused = 1\n  2\n\nk = 1\n[b]\n", "f:2: refused"},
        {"[a]\nwords\nrefused = 1\nmore words\n[b", "f:2: " SYNTAX_ERROR},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *log = read_ini(cases[i][0]);
        assert_string_equal(log, cases[i][1]);
    }
}

static void check_lines_of(size_t length)
{
    g_autofree char *word = g_strnfill(length, 'x');
    g_autofree char *indent = g_strnfill(length, ' ');
    g_autofree char *text = g_strdup_printf("[e %s]\n#%s\nk = %s\n %s\n%sy\n%s\nz%s=1", word, word,
                                            word, word, indent, indent, indent);
    g_autofree char *expected =
        g_strdup_printf("1:e/%s/-=|3:e/%s/k=%s\n%s\ny|7:e/%s/z=1|", word, word, word, word, word);
    g_autofree char *log = read_ini(text);
    assert_string_equal(log, expected);
}

/* inih's own buffer has 200 bytes. */
static void keeps_long_lines_whole(void **state G_GNUC_UNUSED)
{
    for (size_t length = 1; length < 420; length++) {
        check_lines_of(length);
    }
    check_lines_of(INI_MAX_LINE_SIZE - sizeof "k = \n");
}

static void refuses_a_line_past_the_limit(void **state G_GNUC_UNUSED)
{
    g_autofree char *word = g_strnfill(INI_MAX_LINE_SIZE - strlen("k = \n"), 'x');
    g_autofree char *text = g_strdup_printf("[a]\nk = %s\n", word);
    g_autofree char *log = read_ini(text);
    assert_string_equal(log, "f:2: the line is longer than the limit of 64 KiB");
}

static void refuses_a_key_past_the_limit(void **state G_GNUC_UNUSED)
{
    for (size_t length = 180; length < 220; length++) {
        g_autofree char *key = g_strnfill(length, 'k');
        g_autofree char *text = g_strdup_printf("[a]\n%s = 1\n  2\n", key);
        g_autofree char *whole = g_strdup_printf("1:a//-=|2:a//%s=1\n2|", key);
        g_autofree char *log = read_ini(text);
        assert_string_equal(
            log, length <= 190 ? whole : "f:2: the key is longer than the limit of 190 bytes");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_ini_as_saved),
        cmocka_unit_test(keeps_long_lines_whole),
        cmocka_unit_test(refuses_a_line_past_the_limit),
        cmocka_unit_test(refuses_a_key_past_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
