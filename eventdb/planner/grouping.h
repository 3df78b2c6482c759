/* Splits the events of one PMU into groups. */
#pragma once

#include "eventdb/planner/pmu_counters.h"

struct packed_group {
    struct candidate_group candidate; /* its leader first */
    bool pinned;
    bool never_runs; /* the PMU's `always_on` leave it no counters */
};

/* The groups, as struct packed_group, in the order of their events. Pinned ones come first, and
 * those that can run are added to the PMU's `always_on`. `alone` is as in struct plan_limits. */
GArray *grouping_make(struct pmu_counters *pmu, const bool *alone);
