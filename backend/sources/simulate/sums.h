/* Gathers Callgrind's dumps, from all processes and threads, into frames. */
#pragma once

#include "backend/files/callgrind/callgrind_parser.h"
#include "backend/sources/regions/region_sums.h"

struct simulate_sums;

/* Borrows the source, for notices. */
struct simulate_sums *simulate_sums_new(struct source *source);
/* They go into the frames of a schema whose last counter is REGION_CALLS. */
struct region_sums *simulate_sums_regions(const struct simulate_sums *sums);
void simulate_sums_free(struct simulate_sums *sums);

void simulate_sums_add(struct simulate_sums *sums, const struct callgrind_part *part);
/* Whether a part or a mark has been added since the last frame. */
bool simulate_sums_are_new(const struct simulate_sums *sums);
/* In the next frame, the total and the scopes of that process are STATUS_INCOMPLETE; with 0, all.
 */
void simulate_sums_mark_incomplete(struct simulate_sums *sums, uint64_t pid);

/* The sums since the last frame, with the scopes of those SCOPE_BITs. A part's totals are those of
 * the schema's first counters. */
const struct frame *simulate_sums_take(struct simulate_sums *sums, const struct schema *schema,
                                       unsigned scopes);
