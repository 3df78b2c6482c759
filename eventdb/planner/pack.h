/* Bin packing in which the items overlap: few groups, such that each unit lies within one. */
#pragma once

#include "eventdb/planner/pmu_counters.h"

/* `units` and the result hold struct team. Each unit must fit by itself. Sets *gave_up, unless that
 * is NULL, if there are up to 12 events and still no proof that the groups are the fewest. */
GArray *pack_units(const struct pmu_counters *pmu, const GArray *units, bool *gave_up);
