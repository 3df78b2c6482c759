/* Splits a selection into groups that the hardware can run. Pure: it asks the kernel nothing. */
#pragma once

#include "eventdb/selection/selection.h"

#define PLAN_NO_COUNTER (-1)

/* One event in one group. An event that two groups need is placed twice. */
struct placement {
    size_t event; /* in the selection */
    size_t group;
    int counter; /* index into the core's counter_names, a breakpoint slot, or PLAN_NO_COUNTER */
};

enum plan_resource {
    PLAN_UNLIMITED, /* software events and tracepoints, together; simulated events */
    PLAN_CORE,      /* the counters of one core type */
    PLAN_BREAKPOINTS,
    PLAN_OTHER_PMU, /* msr, uncore, energy: never mixed with another PMU */
    PLAN_CORE_TIME, /* an EVENT_CORE_TIME: cycles, pinned, which holds a counter of its type */
};

struct plan_group {
    enum plan_resource resource;
    size_t core_type;
    const struct hardware_group *hardware_group; /* or NULL */
    size_t first, count;                         /* its placements; the first one leads */
    size_t pass;      /* groups with the same pass run at the same time; see plan_group_in_pass */
    double coverage;  /* expected: 1 over the number of multiplexed groups; 0 if it never runs */
    bool pinned;      /* never multiplexed. The kernel accepts "pinned" on the leader only. */
    uint64_t held;    /* the counters of the watchdog, other programs and pinned groups, as bits */
    uint64_t blocked; /* those that an event which runs alone keeps others from, as bits */
};

/* A group that is never multiplexed has pass 0 and runs in every pass. */
static inline bool plan_group_in_pass(const struct plan_group *group, size_t pass)
{
    return group->pass == pass || group->pinned || group->resource == PLAN_UNLIMITED;
}

/* Limits found by trying to open groups. Zeroes mean no further limit. */
struct plan_limits {
    unsigned held[MACHINE_MAX_CORE_TYPES]; /* general counters that other programs use */
    unsigned breakpoint_slots;             /* in place of the machine's */
    const bool *alone;                     /* by event, or NULL: gets a group of its own */
    const bool *left_out;    /* by event, or NULL: cannot be opened, takes no counter */
    const unsigned *domains; /* by event, or NULL: those that it is really counted in */
};

struct plan {
    size_t group_count, placement_count, pass_count;
    struct plan_group *groups;
    /* Every event of the selection is placed at least once. Those that are left out, or that no
     * counter can take, come last, with `group` equal to `group_count`. */
    struct placement *placements;
    size_t row_count;
    size_t **bindings; /* [row][operand]: the placement that the operand is read from */
    /* For the user: split braces, groups that never run or that Linux refuses, a search that gave
     * up. */
    GPtrArray *warnings; /* char * */
};

/* Uses the fewest groups: proven up to 12 events on a PMU, and close to it beyond. The proof can
 * run out of steps only where more than 12 rows or braces share those events, and then warns.
 * A row's events on one PMU share a group if they fit one, and so do those in braces; split.h
 * finds the other rows. `limits` may be NULL. */
struct plan *plan_new(const struct selection *selection, const struct plan_limits *limits);
void plan_free(struct plan *plan);

/* The most groups that take turns in one run. Breakpoints cannot, so those of later passes have no
 * coverage. */
size_t plan_turn_count(const struct plan *plan);
/* The lowest coverage among the groups that a row is read from; 0 if an event of it is in none. */
double plan_row_coverage(const struct selection *selection, const struct plan *plan, size_t row);

/* A counter of the group as its core names it, or NULL for PLAN_NO_COUNTER. Free with g_free. */
char *plan_counter_name(const struct selection *selection, const struct plan_group *group,
                        int counter);
/* The PMU that counts the event; off the host, the core's name stands for its PMU. */
const char *plan_pmu_name(const struct selection *selection, const struct selected_event *selected);
