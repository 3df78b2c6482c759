#include "base/pair_table.h"

#include "base/huge_pages.h"

#define FIRST_SLOTS ((size_t)64)

void pair_table_grow(struct pair_table *table)
{
    const struct pair_table old = *table;
    table->size = MAX(4 * old.size, FIRST_SLOTS);
    table->slots = huge_pages_new0(struct pair_slot, table->size);
    for (size_t i = 0; i < old.size; i++) {
        if (old.slots[i].value) {
            size_t at = hash_pair(old.slots[i].first, old.slots[i].second);
            while (table->slots[at & (table->size - 1)].value) {
                at++;
            }
            table->slots[at & (table->size - 1)] = old.slots[i];
        }
    }
    g_free(old.slots);
}
