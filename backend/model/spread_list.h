/* The spreads of some regions, for each bucket of a history or for all of it. */
#pragma once

#include "backend/model/spread.h"

#include <glib.h>

struct region_spread {
    uint64_t serial; /* of the region's scope */
    struct spread spread;
};

/* A set is a GArray of struct region_spread, by rising serial, which never changes; or NULL if it
 * is empty. This replaces *sum with the sum of both. */
void spread_set_add(GArray **sum, GArray *more);
/* Makes a set of the array, in which a serial may repeat. */
void spread_set_sort(GArray *set);
struct spread spread_set_find(const GArray *set, uint64_t serial);

/* A set for each bucket. It starts as zeroes. */
struct spread_list {
    GPtrArray *sets; /* or NULL */
    size_t bytes;    /* that they take */
};

struct spread_list spread_list_copy(const struct spread_list *list);
void spread_list_clear(struct spread_list *list);
/* Sets past the end are NULL. */
GArray *spread_list_at(const struct spread_list *list, size_t index);
void spread_list_add(struct spread_list *list, size_t index, GArray *more);
/* Adds the set at `from` to that at `to`, and leaves it empty. */
void spread_list_move(struct spread_list *list, size_t from, size_t to);
