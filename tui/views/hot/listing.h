/* A function's source or assembly, with what each line or instruction costs. */
#pragma once

#include "backend/annotate/assembly.h"
#include "backend/model/ranking.h"

enum listing_kind {
    LISTING_SOURCE,
    LISTING_ASSEMBLY
};

struct listing_row {
    const char *text; /* the code, or a heading; "" when it is not known */
    bool is_heading;
    const char *file; /* "" when it is not known */
    unsigned line;    /* or 0 */
    uint64_t address; /* or 0 */
    /* The largest of the groups that it has, or NULL; and the sums of them all. */
    const struct code_group *group;
    long double own, total, samples;
};

struct code_listing {
    enum listing_kind kind;
    GArray *rows;              /* struct listing_row; they borrow from the ranking */
    long double peak;          /* the largest total of a row */
    GString *problem;          /* why something is missing; or empty */
    GHashTable *files;         /* each struct source_file that has been asked for, by its path */
    struct assembly *assembly; /* or NULL */
};

void listing_init(struct code_listing *listing, enum listing_kind kind);
void listing_clear(struct code_listing *listing);

/* Makes the rows from a ranking of one function, by line or by address. The first time, objdump is
 * started for the code around `wanted`, which is an address or a line of the ranking, or NULL for
 * the hottest. */
void listing_fill(struct code_listing *listing, const struct ranking *ranking,
                  const struct code_group *wanted);
/* Whether objdump still runs. listing_wait gives it a moment, and is true if it has ended. */
bool listing_is_waiting(const struct code_listing *listing);
bool listing_wait(struct code_listing *listing);

static inline const struct listing_row *listing_row(const struct code_listing *listing, size_t row)
{
    return &g_array_index(listing->rows, struct listing_row, row);
}
