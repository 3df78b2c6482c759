/* Tries a query on each item of an index, and says how likely each is to be the one meant. */
#pragma once

#include "eventdb/browser/search_index.h"

enum {
    MATCH_MAX_POINTS = 8191,
    MATCH_ENOUGH = 10 /* items with every word, beside which no others are offered */
};

struct item_match {
    uint16_t points; /* more for a likelier item; equal for all if no word or code is asked for */
    uint8_t rank;    /* an enum search_rank */
};

/* Fills an element of `matches` for each item. `is_favoured` has one too. Of the matches that are
 * names of one encoding, only one is left.
 *
 * Where no item has all the words of a plain query, or a few have them only weakly, those that lack
 * the fewest are SEARCH_PARTLY, with fewer points than the rest. Where a word is why nothing
 * matches wholly, the result says so. Else NULL. Free with g_free. */
char *match_items(const struct search_index *index, const struct query *query,
                  const bool *is_favoured, struct item_match *matches);
