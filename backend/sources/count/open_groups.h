/* The groups that are open on a target to count it: a list of struct group, in the order of
 * reading. */
#pragma once

#include "backend/model/schema.h"
#include "backend/perf/attach.h"

struct live;

/* Makes `open_groups` count `wanted`, which it uses up; that list is also request->groups. What is
 * already open stays open, so its counts run on unbroken. `pending`, by the old counters, gets the
 * last counts of what is closed. Breakpoints that are to go are closed first, to free their slots.
 * A failure opens those again, without their thread_fds, and changes nothing else. */
bool open_groups_change(GPtrArray *open_groups, GPtrArray *wanted,
                        const struct attach_request *request, struct reading *pending,
                        GError **error);

/* Notes in `schema` how their counters are scaled, and which the kernel has refused. */
void open_groups_describe(const GPtrArray *open_groups, const struct live *live,
                          struct schema *schema);

/* Puts core times first, then software events, then the others: what measures time is read before
 * what it measures. */
void open_groups_sort(GPtrArray *open_groups);

/* Reads one opening into the readings of its thread, if it has one, and into `total`, which is NULL
 * for thread_fds. */
struct group_times open_groups_read_fds(struct group *group, struct group_fds *fds,
                                        struct reading *total);
/* Reads all of a group's openings in that way. */
void open_groups_read_group(struct group *group, struct reading *total);

/* What is known before a read, which may show that some fds can have counted nothing. */
struct group_sweep {
    bool is_idle;   /* no process that the user named has run since the last read */
    bool had_forks; /* a task may have been created since the read before last */
};

/* Reads every group's `fds` for a frame. Returns how long the target has run since the last one;
 * UINT64_MAX when no group tells. */
uint64_t open_groups_read(const GPtrArray *open_groups, struct group_sweep sweep,
                          struct reading *readings);

/* A group that has waited for counters much longer than multiplexing explains, or NULL. */
struct group *open_groups_find_starved(const GPtrArray *open_groups);

/* On a hybrid machine, an event's time enabled runs on while its thread is on another type of core.
 * The time on each type is the time running of a pinned event there, the core time. For one scope's
 * readings, this makes that time the core time's count, and the time enabled of that type's
 * counters. `slack` has an element for each counter, starts as zeroes, and carries the skew between
 * reads from one call to the next. It is NULL for a CPU, which is of one type. */
void open_groups_apply_core_times(const GPtrArray *open_groups, struct reading *readings,
                                  int64_t *slack);
