/* What words mean to a search: their forms, and the terms of eventdb/index/words.ini. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* One meaning, such as "mispredict", however it is written. */
struct vocabulary_term {
    unsigned number; /* from 0, and the same in every run of one program */
    const char *name;
    GPtrArray *finds; /* the further terms that a search for this one takes */
};

/* Words in a row that name a term, or begin the name of one. */
struct phrase {
    GPtrArray *terms; /* an abbreviation may have several meanings */
    GHashTable *longer;
};

/* Cuts lower-case `text` in place at all but letters and digits, and sets `words` to the pieces. */
void vocabulary_split(char *text, GPtrArray *words);

/* How much of its start a word shares with its other forms: 8 for "speculative". */
size_t vocabulary_stem_length(const char *word);

/* The phrase that is `before`, or nothing if that is NULL, and then `word`; NULL if there is none.
 */
const struct phrase *vocabulary_follow(const struct phrase *before, const char *word);

/* Each struct vocabulary_term, by number. */
const GPtrArray *vocabulary_terms(void);

/* Words such as "the", which say nothing in a query. */
bool vocabulary_is_stop_word(const char *word);
/* Those, and the parts of a name that do not make an event more special, such as ALL and PM. */
bool vocabulary_is_plain_in_name(const char *word);
