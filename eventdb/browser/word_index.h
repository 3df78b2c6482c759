/* Texts, and for each word and each term of the vocabulary, the texts that have it. */
#pragma once

#include "base/suggest.h"
#include "eventdb/browser/vocabulary.h"

#include <stdint.h>

/* A text is in lower case, and has a line for each of these. */
enum text_line {
    TEXT_LINE_NAME,
    TEXT_LINE_LABELS, /* aliases, tags, the label, and the presets that stand for the event */
    TEXT_LINE_DESCRIPTION,
    TEXT_LINE_OTHER, /* what other sources say, and the description of a unit mask's event */
    TEXT_LINE_COUNT
};

#define WORD_INDEX_TYPE "(aya(uu)a(uu)a(uqq))"

struct word_builder;

struct word_builder *word_builder_new(void);
/* The text's number. An equal text is held once: cores have most of theirs in common. */
uint32_t word_builder_add(struct word_builder *builder, const char *text);
/* Frees the builder, and gives a floating WORD_INDEX_TYPE. */
GVariant *word_builder_end(struct word_builder *builder);

struct indexed_text {
    uint32_t offset;     /* in the strings */
    uint32_t name_words; /* a bit for each word of the name that makes the event more special */
};

/* A view of a WORD_INDEX_TYPE. */
struct word_index {
    const char *strings;
    const struct indexed_text *texts;
    const struct word_entry *entries;
    const struct occurrence *occurrences;
    size_t text_count, entry_count;
};

/* False for a value that is damaged. */
bool word_index_open(struct word_index *index, GVariant *value);

/* How one text has what was looked for. */
struct text_finding {
    uint8_t strength; /* 0 if it does not; 100 for the very word in the name */
    bool is_in_name;
    uint16_t name_words; /* those that it was found in, as in struct indexed_text */
};

/* These raise `findings`, which has an element for each text. */

/* The word in any form, or as the start of a word; or, if it is more than a letter, anywhere in a
 * name. */
void word_index_find_word(const struct word_index *index, const char *word,
                          struct text_finding *findings);
/* The terms that the phrase names, and those that they find. */
void word_index_find_terms(const struct word_index *index, const struct phrase *phrase,
                           struct text_finding *findings);
/* Just these bytes. */
void word_index_find_literal(const struct word_index *index, const char *literal,
                             struct text_finding *findings);

/* Considers each word and term that some text has. */
void word_index_suggest(const struct word_index *index, struct suggestions *suggestions);
