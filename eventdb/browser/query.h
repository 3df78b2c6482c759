/* The query language: words that must all match, | for or, ! for not, brackets, "phrases", and the
 * fields name:, tag:, code:, counter: and group:. Letter case is ignored. */
#pragma once

#include "base/error.h"

enum {
    QUERY_MAX_LENGTH = 4096,
    QUERY_MAX_DEPTH = 100
};

/* What a query is tried on, all in lower case. */
struct query_subject {
    const char *names; /* the name, then its aliases, with a space before and after each */
    const char *text;  /* the names, tags and description */
    /* Lists, with a space before and after each word. A code is in hexadecimal, as "3c". */
    const char *tags, *codes, *counters, *groups;
};

/* Better matches are smaller. */
enum query_rank {
    QUERY_IS_NAME,
    QUERY_ALL_IN_NAME,
    QUERY_SOME_IN_NAME,
    QUERY_ELSEWHERE,
    QUERY_NO_MATCH,
};

struct query;

/* An empty query matches everything. A usage error gives the column and the cause. */
struct query *query_parse(const char *text, GError **error);
void query_free(struct query *query);

enum query_rank query_rank(const struct query *query, const struct query_subject *subject);
