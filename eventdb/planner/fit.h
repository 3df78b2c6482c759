/* Whether events can be counted at the same time, and on which counters. */
#pragma once

#include "eventdb/planner/pmu_counters.h"

enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_COUNTERS,
    OBSTACLE_ALONE,
    OBSTACLE_REGISTER,
    OBSTACLE_HARDWARE_GROUP,
    OBSTACLE_LINUX, /* it refuses what a hardware group holds */
    OBSTACLE_DOMAINS,
    OBSTACLE_LEADERS,
};

struct assignment {
    /* A counter or PLAN_NO_COUNTER for each of the PMU's `always_on`, then for each member. */
    int counters[2 * CANDIDATE_MAX_MEMBERS];
    const struct hardware_group *hardware_group; /* or NULL; also for OBSTACLE_LINUX */
    unsigned short_register;                     /* for OBSTACLE_REGISTER */
};

/* Gives each member a counter beside the PMU's `always_on`. Any part of what fits also fits. */
enum obstacle fit_assign(const struct pmu_counters *pmu, const struct candidate_group *candidate,
                         struct assignment *assignment);

/* Whether fit_assign would succeed. Faster, since it reports no counters. */
bool fit_check(const struct pmu_counters *pmu, const struct candidate_group *candidate);

/* Fills `candidate` from a list of pmu_constraints_of, and tells whether all of that fits. */
bool fit_check_list(const struct pmu_counters *pmu, const GArray *constraints,
                    struct candidate_group *candidate);
