/* Bin packing with overlap: a unit is events that must share a group, and units share events. */
#pragma once

#include "eventdb/planner/pmu_counters.h"

/* `units` and the result hold struct candidate_group. Each unit must fit by itself. Sets *gave_up,
 * unless that is NULL, if there are up to 12 events and still no proof that the groups are the
 * fewest. */
GArray *pack_units(const struct pmu_counters *pmu, const GArray *units, bool *gave_up);
