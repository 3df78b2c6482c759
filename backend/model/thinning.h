/* Bounds the memory of a profile whose stacks keep being new, as those of a build do.
 *
 * Entries with few samples are put in sets of about equal size. One of each set is drawn, with a
 * chance that follows its weight, and takes over the weight and the samples of all. So whatever is
 * kept did happen, sums stay as they were, and every share is still right on average, as if fewer
 * samples had been taken. A set has entries that ran the same code as far as possible, so the own
 * shares of functions and lines hardly move. */
#pragma once

#include "backend/model/profile.h"

/* Entries of a sampled profile that may stand for each other, since they are of the same time. */
struct entry_list {
    GPtrArray *entries; /* struct profile_entry, borrowed */
    uint64_t thinning;  /* as in struct profile_totals */
};

/* Whether a consumer that has so many entries in `stacks` must thin them out, or at least copy
 * them, before it takes the batch. */
bool thinning_is_due(const struct sample_batch *batch, const struct stacks *stacks,
                     size_t entry_count);
/* If it is past the batch's limit, this removes entries from the lists and adds to the counts of
 * others, until there is ample room. The longest lists lose entries first. */
void thinning_apply(const struct sample_batch *batch, const struct stacks *stacks,
                    size_t entry_count, struct entry_list *lists, size_t list_count);
