/* Finds what is left of a target once the processes that were named have ended.
 *
 * A launched command's orphans are children of its supervisor. Those of a process that hwtop has
 * attached to go to init, and /proc keeps no trace of where they came from. But they inherit
 * perf_event's events, and the kernel tells when the last copy of an event has gone. So hwtop opens
 * one that counts nothing to learn whether any live, and can only infer which they are. */
#pragma once

#include "backend/target/launch.h"

struct descendants;

/* Borrows the launch. */
struct descendants *descendants_of_launch(struct launch *launch);
/* `pids` (pid_t) are running processes. */
struct descendants *descendants_of_processes(const GArray *pids);
void descendants_free(struct descendants *descendants);

/* These are for after the end of what was named. The first is cheap. */
bool descendants_live(struct descendants *descendants);
/* Appends the processes (pid_t) that live, and returns them in words, as "sleep 12, cat 13". A 0
 * stands for ones that cannot be found. */
char *descendants_name(struct descendants *descendants, GArray *pids);
