#include "eventdb/browser/word_index.h"

#include "eventdb/browser/packed.h"

#include <string.h>

/* The terms come first, by their numbers, then the words. The last entry only ends the one before.
 */
struct word_entry {
    uint32_t offset; /* in the strings */
    uint32_t first;  /* among the occurrences */
};

struct occurrence {
    uint32_t text;
    uint16_t name_words;
    uint16_t line; /* the first enum text_line that has it */
};

enum {
    LAST_NAME_WORD = 15 /* later words share its bit */
};

/* In percent, what a match is worth by where it is, and by how near it is to the word. */
static const uint8_t LINE_WORTH[TEXT_LINE_COUNT] = {100, 85, 60, 40};
enum nearness {
    NEAR_SAME_STEM = 100,
    NEAR_SAME_TERM = 95,
    NEAR_FOUND_TERM = 75,
    NEAR_START = 55,
    NEAR_INSIDE = 35,
};

struct growing_entry {
    uint32_t offset;
    GArray *occurrences;
    const struct phrase *phrase; /* that the word begins, or NULL */
};

struct word_builder {
    GString *strings;
    GArray *texts;
    GPtrArray *entries;
    GHashTable *text_numbers, *entry_of_word;
    GPtrArray *words; /* of the current line */
};

static uint32_t add_string(struct word_builder *builder, const char *text)
{
    const uint32_t offset = (uint32_t)builder->strings->len;
    g_string_append_len(builder->strings, text, (gssize)strlen(text) + 1);
    return offset;
}

static struct growing_entry *add_entry(struct word_builder *builder, const char *word)
{
    struct growing_entry *entry = g_new(struct growing_entry, 1);
    *entry = (struct growing_entry){add_string(builder, word),
                                    g_array_new(false, false, sizeof(struct occurrence)),
                                    vocabulary_follow(NULL, word)};
    g_ptr_array_add(builder->entries, entry);
    return entry;
}

struct word_builder *word_builder_new(void)
{
    struct word_builder *builder = g_new(struct word_builder, 1);
    *builder = (struct word_builder){
        .strings = g_string_new(NULL),
        .texts = g_array_new(false, false, sizeof(struct indexed_text)),
        .entries = g_ptr_array_new_with_free_func(g_free),
        .text_numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .entry_of_word = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .words = g_ptr_array_new()};
    const GPtrArray *terms = vocabulary_terms();
    for (guint i = 0; i < terms->len; i++) {
        add_entry(builder, ((const struct vocabulary_term *)terms->pdata[i])->name);
    }
    return builder;
}

static void add_occurrence(struct growing_entry *entry, struct occurrence occurrence)
{
    GArray *all = entry->occurrences;
    struct occurrence *last =
        all->len ? &g_array_index(all, struct occurrence, all->len - 1) : NULL;
    if (last && last->text == occurrence.text) {
        last->name_words |= occurrence.name_words;
    } else {
        g_array_append_val(all, occurrence);
    }
}

static uint16_t name_word_bit(enum text_line line, guint position)
{
    return line == TEXT_LINE_NAME ? (uint16_t)(1U << MIN(position, LAST_NAME_WORD)) : 0;
}

/* Adds the word at `position` in the current line, and each term whose name starts there. */
static void add_word(struct word_builder *builder, enum text_line line, guint position)
{
    const GPtrArray *words = builder->words;
    struct growing_entry *entry =
        g_hash_table_lookup(builder->entry_of_word, words->pdata[position]);
    if (!entry) {
        entry = add_entry(builder, words->pdata[position]);
        g_hash_table_insert(builder->entry_of_word, g_strdup(words->pdata[position]), entry);
    }
    struct occurrence occurrence = {builder->texts->len, name_word_bit(line, position), line};
    add_occurrence(entry, occurrence);
    for (const struct phrase *phrase = entry->phrase; phrase;) {
        for (guint i = 0; i < phrase->terms->len; i++) {
            const struct vocabulary_term *term = phrase->terms->pdata[i];
            add_occurrence(builder->entries->pdata[term->number], occurrence);
        }
        occurrence.name_words |= name_word_bit(line, ++position);
        phrase = phrase->longer && position < words->len
                     ? vocabulary_follow(phrase, words->pdata[position])
                     : NULL;
    }
}

uint32_t word_builder_add(struct word_builder *builder, const char *text)
{
    void *known = NULL;
    if (g_hash_table_lookup_extended(builder->text_numbers, text, NULL, &known)) {
        return GPOINTER_TO_UINT(known);
    }
    const uint32_t number = builder->texts->len;
    g_hash_table_insert(builder->text_numbers, g_strdup(text), GUINT_TO_POINTER(number));
    struct indexed_text indexed = {.offset = add_string(builder, text)};
    g_auto(GStrv) lines = g_strsplit(text, "\n", TEXT_LINE_COUNT);
    for (enum text_line line = TEXT_LINE_NAME; lines[line]; line++) {
        vocabulary_split(lines[line], builder->words);
        for (guint i = 0; i < builder->words->len; i++) {
            add_word(builder, line, i);
            if (line == TEXT_LINE_NAME && !vocabulary_is_plain_in_name(builder->words->pdata[i])) {
                indexed.name_words |= name_word_bit(line, i);
            }
        }
    }
    g_array_append_val(builder->texts, indexed);
    return number;
}

GVariant *word_builder_end(struct word_builder *builder)
{
    add_entry(builder, "");
    GArray *entries = g_array_new(false, false, sizeof(struct word_entry));
    GArray *occurrences = g_array_new(false, false, sizeof(struct occurrence));
    for (guint i = 0; i < builder->entries->len; i++) {
        const struct growing_entry *grown = builder->entries->pdata[i];
        const struct word_entry entry = {grown->offset, occurrences->len};
        g_array_append_val(entries, entry);
        g_array_append_vals(occurrences, grown->occurrences->data, grown->occurrences->len);
        g_array_unref(grown->occurrences);
    }
    GVariant *const parts[] = {
        packed_from_strings(builder->strings), packed_from_array("a(uu)", builder->texts),
        packed_from_array("a(uu)", entries), packed_from_array("a(uqq)", occurrences)};
    g_ptr_array_unref(builder->entries);
    g_hash_table_unref(builder->text_numbers);
    g_hash_table_unref(builder->entry_of_word);
    g_ptr_array_unref(builder->words);
    g_free(builder);
    return g_variant_new_tuple(parts, G_N_ELEMENTS(parts));
}

bool word_index_open(struct word_index *index, GVariant *value)
{
    size_t size = 0, occurrence_count = 0;
    index->strings = packed_strings(value, 0, &size);
    index->texts = packed_array(value, 1, sizeof *index->texts, &index->text_count);
    index->entries = packed_array(value, 2, sizeof *index->entries, &index->entry_count);
    index->occurrences = packed_array(value, 3, sizeof *index->occurrences, &occurrence_count);
    bool is_sound = index->entry_count > vocabulary_terms()->len;
    for (size_t i = 0; i < index->text_count; i++) {
        is_sound &= index->texts[i].offset < size;
    }
    for (size_t i = 0; i < index->entry_count; i++) {
        is_sound &= index->entries[i].offset < size && index->entries[i].first <= occurrence_count;
    }
    return is_sound;
}

static void find_entry(const struct word_index *index, size_t entry, enum nearness nearness,
                       struct text_finding *findings)
{
    const enum text_line last_line = nearness == NEAR_INSIDE ? TEXT_LINE_NAME : TEXT_LINE_OTHER;
    for (size_t i = index->entries[entry].first; i < index->entries[entry + 1].first; i++) {
        const struct occurrence found = index->occurrences[i];
        /* The occurrences are too many to check when the index is opened. */
        if (found.text < index->text_count && found.line <= last_line) {
            struct text_finding *finding = &findings[found.text];
            finding->strength = MAX(finding->strength, LINE_WORTH[found.line] * nearness / 100);
            finding->is_in_name |= found.line == TEXT_LINE_NAME;
            finding->name_words |= found.name_words;
        }
    }
}

void word_index_find_word(const struct word_index *index, const char *word,
                          struct text_finding *findings)
{
    const size_t stem_length = vocabulary_stem_length(word);
    for (size_t i = vocabulary_terms()->len; i + 1 < index->entry_count; i++) {
        const char *known = index->strings + index->entries[i].offset;
        const char *inside = strstr(known, word);
        if (*known == *word && strncmp(known, word, stem_length) == 0 &&
            vocabulary_stem_length(known) == stem_length) {
            find_entry(index, i, NEAR_SAME_STEM, findings);
        } else if (inside == known || (inside && word[1])) {
            find_entry(index, i, inside == known ? NEAR_START : NEAR_INSIDE, findings);
        }
    }
}

void word_index_find_terms(const struct word_index *index, const struct phrase *phrase,
                           struct text_finding *findings)
{
    for (guint i = 0; i < phrase->terms->len; i++) {
        const struct vocabulary_term *term = phrase->terms->pdata[i];
        find_entry(index, term->number, NEAR_SAME_TERM, findings);
        for (guint j = 0; j < term->finds->len; j++) {
            const struct vocabulary_term *found = term->finds->pdata[j];
            find_entry(index, found->number, NEAR_FOUND_TERM, findings);
        }
    }
}

void word_index_find_literal(const struct word_index *index, const char *literal,
                             struct text_finding *findings)
{
    for (size_t i = 0; i < index->text_count; i++) {
        const char *text = index->strings + index->texts[i].offset;
        const char *found = strstr(text, literal);
        if (!found) {
            continue;
        }
        enum text_line line = TEXT_LINE_NAME;
        while (line < TEXT_LINE_OTHER && (text = memchr(text, '\n', (size_t)(found - text)))) {
            text++;
            line++;
        }
        findings[i].strength = MAX(findings[i].strength, LINE_WORTH[line]);
        findings[i].is_in_name |= line == TEXT_LINE_NAME;
    }
}

void word_index_suggest(const struct word_index *index, struct suggestions *suggestions)
{
    for (size_t i = 0; i + 1 < index->entry_count; i++) {
        if (index->entries[i].first < index->entries[i + 1].first) {
            suggest_consider(suggestions, index->strings + index->entries[i].offset);
        }
    }
}
