/* The counters of each PMU that a selection uses, and which of them each event may run on. */
#pragma once

#include "eventdb/planner/plan.h"

#include <limits.h>

#define NO_INDEX UINT_MAX

enum {
    PMU_MAX_REGISTERS = 8,
    CANDIDATE_MAX_MEMBERS = CORE_MAX_COUNTERS
};

struct constraint {
    unsigned selected;         /* in the selection, or NO_INDEX if not hwtop's */
    const struct event *event; /* NULL for the NMI watchdog and other programs */
    uint64_t counters;         /* as bits; 0 for a software event in braces */
    bool alone, paired;
    unsigned domains;   /* where all counters share them; else 0 */
    unsigned leader;    /* its leader's constraint, or NO_INDEX */
    unsigned registers; /* the extra registers that it sets, as bits */
    uint64_t register_values[PMU_MAX_REGISTERS];
    uint64_t *hardware_groups; /* that have it, as bits; NULL if none is needed */
};

/* Events that might form one group, as indexes into a PMU's `constraints`. */
struct candidate_group {
    unsigned count;
    unsigned members[CANDIDATE_MAX_MEMBERS];
};

struct pmu_counters {
    const struct selection_pmus *owner;
    enum plan_resource resource;
    size_t core_type;
    const char *name;        /* for PLAN_OTHER_PMU */
    const struct core *core; /* for PLAN_CORE */
    uint64_t general;        /* the general counters, as bits */
    bool counters_assumed;   /* nothing is known of its counters, so they have no names */
    size_t hardware_group_words;
    unsigned register_count;
    const char *register_names[PMU_MAX_REGISTERS];
    unsigned register_copies[PMU_MAX_REGISTERS];
    GArray *constraints; /* struct constraint */
    /* What holds a counter whichever group runs: the watchdog, other programs, pinned events. */
    struct candidate_group always_on;
    bool has_watchdog;
    unsigned held;    /* general counters that other programs use */
    bool is_unproven; /* the search for the fewest groups ran out of steps */
};

/* Where one selected event is counted. */
struct event_pmu {
    bool is_counted;
    struct pmu_counters *pmu; /* NULL where it needs no counter */
    unsigned constraint;
};

struct selection_pmus {
    const struct selection *selection;
    GPtrArray *all; /* struct pmu_counters */
    struct event_pmu *by_event;
};

/* `limits` may be NULL. */
struct selection_pmus *selection_pmus_new(const struct selection *selection,
                                          const struct plan_limits *limits);
void selection_pmus_free(struct selection_pmus *pmus);

/* The indexes, as unsigned, of the constraints of those `events` that count on `pmu`. Each comes
 * once, and after its leader's. Time on a core type is left out, since it is in `always_on`. */
GArray *pmu_constraints_of(const struct pmu_counters *pmu, const size_t *events, size_t count);

/* Whether the core has hardware groups and none holds the event, so that it runs alone. */
bool pmu_is_in_no_group(const struct pmu_counters *pmu, const struct constraint *constraint);

static inline const struct constraint *pmu_constraint(const struct pmu_counters *pmu,
                                                      unsigned index)
{
    return &g_array_index(pmu->constraints, struct constraint, index);
}

static inline const struct selected_event *pmu_selected(const struct pmu_counters *pmu,
                                                        unsigned index)
{
    return selection_event(pmu->owner->selection, pmu_constraint(pmu, index)->selected);
}

static inline bool is_core_time(const struct constraint *constraint)
{
    return constraint->event && constraint->event->kind == EVENT_CORE_TIME;
}

static inline bool candidate_has(const struct candidate_group *candidate, unsigned constraint)
{
    for (unsigned i = 0; i < candidate->count; i++) {
        if (candidate->members[i] == constraint) {
            return true;
        }
    }
    return false;
}

/* Adds it unless it is there. False when the group is full. */
static inline bool candidate_add(struct candidate_group *candidate, unsigned constraint)
{
    if (candidate_has(candidate, constraint)) {
        return true;
    }
    if (candidate->count == CANDIDATE_MAX_MEMBERS) {
        return false;
    }
    candidate->members[candidate->count++] = constraint;
    return true;
}

static inline bool candidate_add_with_leader(struct candidate_group *candidate,
                                             const struct pmu_counters *pmu, unsigned constraint)
{
    const unsigned leader = pmu_constraint(pmu, constraint)->leader;
    return (leader == NO_INDEX || candidate_add(candidate, leader)) &&
           candidate_add(candidate, constraint);
}

static inline bool candidate_join(struct candidate_group *candidate,
                                  const struct candidate_group *other)
{
    for (unsigned i = 0; i < other->count; i++) {
        if (!candidate_add(candidate, other->members[i])) {
            return false;
        }
    }
    return true;
}
