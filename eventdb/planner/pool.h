/* A pool is the counters of one PMU, with what each selected event demands of them. */
#pragma once

#include "eventdb/planner/plan.h"

#include <limits.h>

#define POOL_NOBODY UINT_MAX

enum {
    POOL_MAX_REGISTERS = 8,
    TEAM_MAX_MEMBERS = CORE_MAX_COUNTERS
};

struct demand {
    unsigned selected;         /* in the selection; POOL_NOBODY for the watchdog and the like */
    const struct event *event; /* NULL for those */
    uint64_t counters;         /* 0 for a software event that braces brought along */
    bool alone, paired;
    unsigned leader;    /* a demand, or POOL_NOBODY */
    unsigned registers; /* those that it sets, as bits */
    uint64_t register_values[POOL_MAX_REGISTERS];
    uint64_t *hardware_groups; /* those that hold it, as bits; NULL where groups do not matter */
};

/* Demands that are to be met at the same time. */
struct team {
    unsigned count;
    unsigned members[TEAM_MAX_MEMBERS];
};

struct pool {
    enum plan_resource resource;
    size_t core_type;
    const char *pmu;         /* for PLAN_OTHER_PMU */
    const struct core *core; /* for PLAN_CORE */
    uint64_t general;        /* the general counters, as bits */
    bool is_guessed;         /* nothing is known of its counters, so they have no names */
    size_t hardware_group_words;
    unsigned register_count;
    char *register_names[POOL_MAX_REGISTERS];
    unsigned register_copies[POOL_MAX_REGISTERS];
    GArray *demands; /* struct demand */
    /* What holds a counter whichever group runs. */
    struct team residents;
    bool has_watchdog;
    unsigned held;
    bool is_unproven; /* its few events are shared by too many formulas to try every plan */
};

/* Where one selected event is counted. */
struct home {
    bool is_counted;
    struct pool *pool; /* NULL where it needs no counter */
    unsigned demand;
};

struct pools {
    const struct selection *selection;
    GPtrArray *all;     /* struct pool */
    struct home *homes; /* by selected event */
};

/* `limits` may be NULL. */
struct pools *pools_new(const struct selection *selection, const struct plan_limits *limits);
void pools_free(struct pools *pools);

/* The demands, as unsigned, that those of `events` which live in `pool` make. Each comes once, and
 * after its leader. Time on a core type is left out, being a resident. */
GArray *pools_demands(const struct pools *pools, const struct pool *pool, const size_t *events,
                      size_t count);

static inline const struct demand *pool_demand(const struct pool *pool, unsigned index)
{
    return &g_array_index(pool->demands, struct demand, index);
}

static inline bool demand_is_core_time(const struct demand *demand)
{
    return demand->event && demand->event->kind == EVENT_CORE_TIME;
}

static inline bool team_has(const struct team *team, unsigned demand)
{
    for (unsigned i = 0; i < team->count; i++) {
        if (team->members[i] == demand) {
            return true;
        }
    }
    return false;
}

/* Adds it unless it is there. False when the team is full. */
static inline bool team_add(struct team *team, unsigned demand)
{
    if (team_has(team, demand)) {
        return true;
    }
    if (team->count == TEAM_MAX_MEMBERS) {
        return false;
    }
    team->members[team->count++] = demand;
    return true;
}

/* Adds the demand after its leader. */
static inline bool team_add_led(struct team *team, const struct pool *pool, unsigned demand)
{
    const unsigned leader = pool_demand(pool, demand)->leader;
    return (leader == POOL_NOBODY || team_add(team, leader)) && team_add(team, demand);
}

static inline bool team_join(struct team *team, const struct team *other)
{
    for (unsigned i = 0; i < other->count; i++) {
        if (!team_add(team, other->members[i])) {
            return false;
        }
    }
    return true;
}
