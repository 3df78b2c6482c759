/* Gathers Callgrind's dumps, from all processes and threads, into frames. */
#pragma once

#include "backend/files/callgrind/callgrind_parser.h"
#include "backend/model/frame.h"

struct simulate_sums;

struct simulate_sums *simulate_sums_new(void);
void simulate_sums_free(struct simulate_sums *sums);

void simulate_sums_add(struct simulate_sums *sums, const struct callgrind_part *part);
/* Whether a part has been added since the last frame. */
bool simulate_sums_are_new(const struct simulate_sums *sums);
/* How many processes have dumped, but not for the last time. */
size_t simulate_sums_unfinished(const struct simulate_sums *sums);

/* The sums since the last frame, with the scopes of those SCOPE_BITs. A part's totals are those of
 * the schema's first counters. */
const struct frame *simulate_sums_take(struct simulate_sums *sums, const struct schema *schema,
                                       unsigned scopes);
