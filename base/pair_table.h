/* A hash table with linear probing, from two numbers to a third that is not 0. A pair may have
 * several values. */
#pragma once

#include "base/hash.h"

struct pair_slot {
    uint32_t first, second, value;
};

/* All zeroes is an empty table. To add a pair, fill the empty slot that a search for it ends at,
 * and raise `count`. Free `slots` with g_free. */
struct pair_table {
    struct pair_slot *slots;
    size_t size, count; /* the first is a power of two */
};

void pair_table_grow(struct pair_table *table);

/* The first slot from `at` on that has the pair or is empty. `at` is left just after it. */
static inline struct pair_slot *pair_table_next(const struct pair_table *table, size_t *at,
                                                uint32_t first, uint32_t second)
{
    for (;;) {
        struct pair_slot *slot = &table->slots[(*at)++ & (table->size - 1)];
        if (!slot->value || (slot->first == first && slot->second == second)) {
            return slot;
        }
    }
}

/* Where the search for a pair begins, in a table that has room to add it. */
static inline size_t pair_table_start(struct pair_table *table, uint32_t first, uint32_t second)
{
    if (2 * table->count >= table->size) {
        pair_table_grow(table);
    }
    return hash_pair(first, second);
}
