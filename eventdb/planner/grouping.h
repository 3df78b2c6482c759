/* Shares out one pool's events among groups. */
#pragma once

#include "eventdb/planner/pmu_counters.h"

struct packed_group {
    struct candidate_group candidate; /* its leader first */
    bool pinned;
    bool never_runs; /* the pool's residents leave it no room */
};

/* The groups, as struct share, in the order of their events. Pinned ones come first, and those that
 * do not starve have become residents of the pool. `alone` is as in struct plan_limits. */
GArray *grouping_make(struct pmu_counters *pmu, const bool *alone);
