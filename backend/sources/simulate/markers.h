/* Regions in a simulation. Each marker of hwtop.h has Callgrind dump its thread's costs, with a
 * trigger that names the marker, so a region's counts are the sum of the dumps within it. */
#pragma once

#include "backend/files/callgrind/callgrind_parser.h"
#include "backend/sources/regions/region_sums.h"

struct simulate_markers;

/* Borrows `sums`. Counter i is a part's event i, for the first `event_count`. */
struct simulate_markers *simulate_markers_new(struct region_sums *sums, size_t event_count);
void simulate_markers_free(struct simulate_markers *markers);

/* The name of the phase that begins after the part, or NULL. */
const char *simulate_markers_find_mark(const struct callgrind_part *part);
/* Takes every part, in order. */
void simulate_markers_add(struct simulate_markers *markers, const struct callgrind_part *part);
