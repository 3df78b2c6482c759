/* The groups that are open on a target. */
#pragma once

#include "backend/model/schema.h"
#include "backend/perf/attach.h"

/* A GPtrArray of struct group, those of PLAN_CORE_TIME first. */
GPtrArray *open_groups_new(void);

/* Makes the bank count `wanted`, groups without taps, which it uses up. What is already open stays
 * open, so its counts run on unbroken. `leftovers`, by the old counters, gets the last counts of
 * what is closed. A failure leaves the bank as it was, but for breakpoints that were to go. */
bool open_groups_change(GPtrArray *open_groups, GPtrArray *wanted, const struct open_target *target,
                        const GArray *others, bool from_exec, struct reading *leftovers,
                        struct attach_outcome *outcome, GError **error);

struct group_sweep {
    bool is_idle;     /* no named process has run since the last read */
    bool had_forks;   /* a task may have been created since the read before last */
    uint64_t time_ns; /* set to how long the target ran; UINT64_MAX when no group tells */
};

/* Adds each tap's counts to its outlet, or else to `readings`. */
void open_groups_read(const GPtrArray *open_groups, struct group_sweep *sweep,
                      struct reading *readings);

/* Appends the processes (pid_t) on whose main threads groups were opened, and that still exist. */
void open_groups_list_processes(const GPtrArray *open_groups, GArray *pids);
/* Whether any group takes counters or slots. */
bool open_groups_is_scarce(const GPtrArray *open_groups);

/* A group that has waited for counters much longer than its turn takes, or NULL. */
struct group *open_groups_find_starved(const GPtrArray *open_groups);

/* For one scope's readings on a hybrid machine: turns each core time into nanoseconds, and holds
 * the counters of a core type to the time on that type. `slack` has an element for each counter,
 * starts as zeroes, and carries the skew between reads from one call to the next. It is NULL for
 * a CPU, which is of one type. */
void open_groups_apply_core_times(const GPtrArray *open_groups, struct reading *readings,
                                  int64_t *slack);
