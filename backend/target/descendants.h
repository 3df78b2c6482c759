/* Finds what is left of a target once the processes that were named have ended.
 *
 * A launched command's orphans are children of its supervisor. Those of a process that hwtop has
 * attached to go to init, and /proc keeps no trace of where they came from. But they inherit
 * perf_event's events, and the kernel tells when the last copy of an event has gone. So hwtop opens
 * a marker on each thread to learn whether any live. Which they are it can only infer,
 * unless a back end has seen their births. */
#pragma once

#include "backend/target/launch.h"
#include "backend/target/tasks.h"

struct descendants;

/* Borrows the launch. */
struct descendants *descendants_of_launch(struct launch *launch);
/* `pids` (pid_t) are running processes. */
struct descendants *descendants_of_processes(const GArray *pids);
void descendants_free(struct descendants *descendants);

/* Opens markers on the processes (pid_t) and on their descendants. */
void descendants_mark(struct descendants *descendants, const GArray *pids);
/* Takes the processes (pid_t) that a back end knows to be the target's, whenever descendants_live
 * is to be asked. `are_all` if it has seen each birth, so that none has to be inferred. */
void descendants_add_known(struct descendants *descendants, const GArray *pids, bool are_all);

/* These are for descendants_of_processes. Where a thread has no marker, a process that was noted
 * is taken for a descendant, and so is one that descendants_list_adopted gives at the end. */
void descendants_note(struct descendants *descendants, pid_t pid, const struct task_stat *stat);
/* Appends the processes (pid_t) that an ancestor of the target seems to have adopted. */
void descendants_list_adopted(const struct descendants *descendants, GArray *pids);
/* Whether one seems to have adopted a process since the start that is not among `pids`. */
bool descendants_has_adopted_beyond(const struct descendants *descendants, const GArray *pids);
/* Says that any orphan with a task_stat.start before `start` has been noted. */
void descendants_pass_over_older(struct descendants *descendants, uint64_t start);
/* A number that changes when an ancestor that may adopt orphans has waited for a process. */
uint64_t descendants_reaped_by_ancestors(const struct descendants *descendants);

/* These are for after the end of what was named. The first is cheap. */
bool descendants_live(struct descendants *descendants);
/* Appends the processes (pid_t) that live, and returns them in words, as "sleep 12, cat 13". A 0
 * stands for ones that cannot be found. */
char *descendants_name(struct descendants *descendants, GArray *pids);
