/* The entries of a profile by their share of one count. */
#pragma once

#include "backend/model/profile.h"
#include "backend/model/table.h"

struct ranked_entry {
    const struct profile_entry *entry;
    long double count;
    long double samples; /* the count, unless that comes from samples */
};

/* The entries that have a count, largest first. It borrows them from the profile. */
struct ranking {
    struct table table; /* share (0 to 1), samples, symbol, object; NULL ends the names */
    long double total;
    struct ranked_entry *entries; /* table.row_count of them */
};

/* Whether a row has shares: it is a count with a formula, not a ratio. */
bool ranking_takes_row(const struct row *row);
/* The first such row that has numbers. If the user chose the rows, there must be just that one. */
const struct row *ranking_choose_row(const struct schema *schema, bool is_chosen, GError **error);
/* Ranks by such a row, whose operands index the profile's events; with NULL, by the first event. */
struct ranking *ranking_new(const struct profile *profile, const struct row *row);
void ranking_free(struct ranking *ranking);
