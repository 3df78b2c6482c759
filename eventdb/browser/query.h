/* The query language: words that must all match, | for or, ! for not, brackets, "phrases", and the
 * fields name:, tag:, code:, counter: and group:. Letter case is ignored. */
#pragma once

#include "base/error.h"

enum {
    QUERY_MAX_LENGTH = 4096,
    QUERY_MAX_DEPTH = 100
};

/* What a field is tried on: lower-case words, with a space before and after each. */
struct query_subject {
    const char *names; /* the name, then its aliases */
    /* In hexadecimal: the whole code, as "20d1"; the event's number; and both parts, as "d1:20". */
    const char *codes;
    const char *tags, *counters, *groups;
};

enum query_kind {
    QUERY_WORDS,   /* one word, or the several of one term, in any form or spelling */
    QUERY_LITERAL, /* just these bytes, anywhere in the text */
    QUERY_FIELD,   /* the same in one field */
    QUERY_ALL,
    QUERY_ANY,
    QUERY_NOT,   /* not all of its children */
    QUERY_FIRST, /* readings of one word, of which the first that finds anything holds */
};

struct query_node {
    enum query_kind kind;
    const char *text;                /* in lower case; words have a space between them */
    const struct phrase *phrase;     /* of words that the vocabulary knows; else NULL */
    size_t field;                    /* an offset in struct query_subject */
    struct query_node *first, *next; /* children, and the next sibling */
};

struct query {
    struct query_node *root;
    bool is_plain;    /* it has no |, ! or bracket, and `root` is QUERY_ALL */
    char *whole_name; /* the only word that is asked for, between spaces; or NULL */
    GPtrArray *owned;
};

/* An empty query matches everything. A usage error gives the column and the cause. */
struct query *query_parse(const char *text, GError **error);
void query_free(struct query *query);
