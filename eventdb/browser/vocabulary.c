#include "eventdb/browser/vocabulary.h"

#include "base/datafile.h"
#include "base/ini.h"
#include "base/text.h"

#include <string.h>

enum {
    MIN_STEM = 3,
    MAX_STEM = 31 /* longer than any in the file */
};

struct vocabulary {
    struct phrase root;
    GPtrArray *terms;
    GHashTable *stop_words, *plain_in_name;
};

static bool is_word_byte(char byte)
{
    return g_ascii_isalnum(byte) || byte & 0x80;
}

void vocabulary_split(char *text, GPtrArray *words)
{
    g_ptr_array_set_size(words, 0);
    for (bool is_inside = false; *text; text++) {
        const bool is_word = is_word_byte(*text);
        if (!is_word) {
            *text = '\0';
        } else if (!is_inside) {
            g_ptr_array_add(words, text);
        }
        is_inside = is_word;
    }
}

/* The length without the first of the NULL-terminated endings that leaves a stem. */
static size_t without_ending(const char *word, size_t length, const char *const *endings)
{
    for (; *endings; endings++) {
        const size_t ending = strlen(*endings);
        if (length >= MIN_STEM + ending && word[length - 1] == (*endings)[ending - 1] &&
            memcmp(word + length - ending, *endings, ending) == 0) {
            return length - ending;
        }
    }
    return length;
}

size_t vocabulary_stem_length(const char *word)
{
    /* A word may have one of each, as "ordering" and "speculative" do. */
    static const char *const OUTER[] = {"ing", "ied", "ie", "ed", "ely", "e", "y", NULL};
    static const char *const INNER[] = {"ement", "ment", "ion", "iv", "er", "or", NULL};
    size_t singular = strlen(word);
    singular -=
        singular > MIN_STEM && word[singular - 1] == 's' && !strchr("su", word[singular - 2]);
    const size_t length = without_ending(word, without_ending(word, singular, OUTER), INNER);
    /* As in "dropped", but not in "missed". */
    return length - (length < singular && length > MIN_STEM &&
                     word[length - 1] == word[length - 2] && strchr("gmnpt", word[length - 1]));
}

static struct phrase *find_longer(const struct phrase *before, const char *word, size_t length)
{
    if (!before->longer || length > MAX_STEM) {
        return NULL;
    }
    char stem[MAX_STEM + 1];
    *(char *)mempcpy(stem, word, length) = '\0';
    return g_hash_table_lookup(before->longer, stem);
}

/* Adds the phrase if it is new. */
static struct phrase *take_phrase(struct vocabulary *vocabulary, const char *text)
{
    g_autofree char *pieces = g_strdup(text);
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    vocabulary_split(pieces, words);
    g_assert(words->len > 0);
    struct phrase *phrase = &vocabulary->root;
    for (guint i = 0; i < words->len; i++) {
        const char *word = words->pdata[i];
        const size_t length = vocabulary_stem_length(word);
        struct phrase *longer = find_longer(phrase, word, length);
        if (!longer) {
            longer = g_new(struct phrase, 1);
            *longer = (struct phrase){.terms = g_ptr_array_new()};
            phrase->longer =
                phrase->longer ? phrase->longer : g_hash_table_new(g_str_hash, g_str_equal);
            g_hash_table_insert(phrase->longer, g_strndup(word, length), longer);
        }
        phrase = longer;
    }
    return phrase;
}

/* Adds the term if it is new. */
static struct vocabulary_term *take_term(struct vocabulary *vocabulary, const char *name)
{
    GPtrArray *meanings = take_phrase(vocabulary, name)->terms;
    for (guint i = 0; i < meanings->len; i++) {
        struct vocabulary_term *term = meanings->pdata[i];
        if (g_str_equal(term->name, name)) {
            return term;
        }
    }
    struct vocabulary_term *term = g_new(struct vocabulary_term, 1);
    *term = (struct vocabulary_term){vocabulary->terms->len, g_strdup(name), g_ptr_array_new()};
    g_ptr_array_add(vocabulary->terms, term);
    g_ptr_array_add(meanings, term);
    return term;
}

static bool take_entry(const struct ini_entry *entry, void *context, GError **error G_GNUC_UNUSED)
{
    struct vocabulary *vocabulary = context;
    if (!entry->key) {
        return true;
    }
    if (g_str_equal(entry->kind, "plain")) {
        g_autofree char **words = text_split_list(entry->value);
        for (char **word = words; *word; word++) {
            g_hash_table_add(g_str_equal(entry->key, "queries") ? vocabulary->stop_words
                                                                : vocabulary->plain_in_name,
                             *word);
        }
        return true;
    }
    struct vocabulary_term *term = take_term(vocabulary, entry->key);
    g_auto(GStrv) others = g_strsplit(entry->value, ",", -1);
    for (char **other = others; *other; other++) {
        if (g_str_equal(entry->kind, "same")) {
            g_ptr_array_add(take_phrase(vocabulary, *other)->terms, term);
        } else {
            g_ptr_array_add(term->finds,
                            take_term(vocabulary, g_strstrip(g_strdelimit(*other, "\n", ' '))));
        }
    }
    return true;
}

static const struct vocabulary *get_vocabulary(void)
{
    static struct vocabulary vocabulary;
    static gsize is_read;
    if (g_once_init_enter(&is_read)) {
        vocabulary.terms = g_ptr_array_new();
        vocabulary.stop_words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        vocabulary.plain_in_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        const struct embedded_file *file = datafile_find_builtin("index", "words");
        const bool is_sound =
            ini_visit_text(file->name, file->text, file->size, take_entry, &vocabulary, NULL);
        g_assert(is_sound);
        g_once_init_leave(&is_read, 1);
    }
    return &vocabulary;
}

const struct phrase *vocabulary_follow(const struct phrase *before, const char *word)
{
    before = before ? before : &get_vocabulary()->root;
    const size_t whole = vocabulary_stem_length(word);
    const struct phrase *phrase = find_longer(before, word, whole);
    /* A numbered unit, such as FPU0, is a unit of that kind. */
    size_t length = whole;
    while (length > 0 && g_ascii_isdigit(word[length - 1])) {
        length--;
    }
    return !phrase && length < whole && length >= MIN_STEM ? find_longer(before, word, length)
                                                           : phrase;
}

const GPtrArray *vocabulary_terms(void)
{
    return get_vocabulary()->terms;
}

bool vocabulary_is_stop_word(const char *word)
{
    return g_hash_table_contains(get_vocabulary()->stop_words, word);
}

bool vocabulary_is_plain_in_name(const char *word)
{
    return vocabulary_is_stop_word(word) ||
           g_hash_table_contains(get_vocabulary()->plain_in_name, word);
}
