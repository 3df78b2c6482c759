/* Commands that are run in rounds, each once a round, and are compared with the first.
 * docs/comparing.md has the method. */
#pragma once

#include "backend/compare/comparison.h"

/* How the rounds came to an end, which decides how strict a verdict must be. */
enum rounds_end {
    ROUNDS_END_FIXED, /* at a number or a time that did not depend on the differences */
    ROUNDS_END_EARLY, /* as rounds_are_clear said */
};

struct rounds {
    GPtrArray *summaries;   /* struct summary, for each command */
    GPtrArray *rows;        /* struct row, in the order of each summary's series */
    GPtrArray *comparisons; /* of each later command with the first; see rounds_compare */
    uint64_t count;         /* of whole rounds */
    uint64_t next_check;
    unsigned check_count;
};

/* The names end with NULL. */
struct rounds *rounds_new(const char *const *commands);
void rounds_free(struct rounds *rounds);

/* Adds one round. `values` has, for each command, one for each of the schema's rows. The rows that
 * `is_checked` marks decide when to stop, and are what a limit is checked on. */
void rounds_add(struct rounds *rounds, const struct schema *schema, const struct value *values,
                const bool *is_checked);
/* Whether more rounds would change no answer. `limit` is that of --fail-above, or NaN. */
bool rounds_are_clear(struct rounds *rounds, double limit);
/* Fills `comparisons`. There must have been a round. */
void rounds_compare(struct rounds *rounds, enum rounds_end end);
