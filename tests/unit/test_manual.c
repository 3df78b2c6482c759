/* Holds --help and hwtop(1) to the tables of commands, options and keys. */
#include "tests/unit/support/unit.h"

#include "base/file.h"
#include "cli/help.h"
#include "tui/terminal/keys.h"

#include <string.h>

static int read_manual(void **state)
{
    size_t size = 0;
    *state = file_read("man/hwtop.1", 1 << 20, &size, NULL);
    return *state ? 0 : 1;
}

static int free_manual(void **state)
{
    g_free(*state);
    return 0;
}

/* The words of the list items that start with `macro`, from section `from` to the next. */
static GHashTable *item_words(const char *manual, const char *from, const char *macro)
{
    GHashTable *words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(GStrv) lines = g_strsplit(strstr(manual, from), "\n", -1);
    for (char **line = lines + 1; *line && !g_str_has_prefix(*line, ".Sh"); line++) {
        if (!g_str_has_prefix(*line, macro)) {
            continue;
        }
        g_auto(GStrv) parts = g_strsplit(*line + strlen(macro), " ", -1);
        for (char **part = parts; *part; part++) {
            g_hash_table_add(words, g_strdup(*part + (g_str_has_prefix(*part, "\\&") ? 2 : 0)));
        }
    }
    return words;
}

static void take_word(GHashTable *words, const char *word)
{
    if (!g_hash_table_remove(words, word)) {
        fail_msg("hwtop(1) lacks %s", word);
    }
}

static void options_are_documented(void **state)
{
    g_autoptr(GHashTable) words = item_words(*state, ".Sh DESCRIPTION", ".It Fl ");
    g_autoptr(GString) help = g_string_new(NULL);
    help_append(help, commands);
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        g_autofree char *name = g_strconcat("-", spec->name, NULL);
        assert_non_null(strstr(help->str, name));
        take_word(words, name);
        if (spec->letter) {
            take_word(words, (char[]){spec->letter, '\0'});
        }
    }
    GHashTableIter left;
    g_hash_table_iter_init(&left, words);
    for (gpointer key; g_hash_table_iter_next(&left, &key, NULL);) {
        const char *word = key;
        if (word[0] == '-' && word[1]) {
            fail_msg("hwtop(1) has -%s, which hwtop lacks", word);
        }
    }
}

static void commands_are_documented(void **state)
{
    g_autoptr(GHashTable) words = item_words(*state, ".Sh DESCRIPTION", ".It Cm ");
    for (const struct command *command = commands + 1; command->name; command++) {
        take_word(words, command->name);
    }
}

static void keys_are_documented(void **state)
{
    g_autoptr(GHashTable) words = item_words(*state, ".Sh KEYS", ".It Ic ");
    g_autoptr(GHashTable) bound = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const struct binding *binding = bindings; binding->action; binding++) {
        for (size_t i = 0; i < BINDING_MAX_KEYS && binding->keys[i]; i++) {
            char name[KEY_NAME_SIZE];
            binding_name_keys(&(struct binding){.keys = {binding->keys[i]}}, 1, name);
            /* "Wheel up" and "Wheel down" share a word. */
            name[strcspn(name, " ")] = '\0';
            if (g_hash_table_add(bound, g_strdup(name))) {
                take_word(words, name);
            }
        }
    }
    assert_int_equal(g_hash_table_size(words), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_are_documented),
        cmocka_unit_test(commands_are_documented),
        cmocka_unit_test(keys_are_documented),
    };
    return cmocka_run_group_tests(tests, read_manual, free_manual);
}
