/* The bells of the target's processes. A program that includes hwtop.h maps one as it starts, and
 * its markers do nothing until hwtop writes there. hwtop never maps a bell, which the program could
 * cut short. */
#pragma once

#include "backend/session/source.h"
#include "backend/target/tasks.h"

struct bells;

/* Borrows the source, for notices. `watcher` is the listener's number. */
struct bells *bells_new(struct source *source, uint64_t watcher);
/* Leaves each bell as it was found. */
void bells_free(struct bells *bells);

/* Says whether regions are wanted. Threads that were turned away ask again. */
void bells_ring(struct bells *bells, bool wants_regions);
/* Takes on the bell of a process that is waiting at its start. */
void bells_greet(struct bells *bells, pid_t pid);
/* `tasks` is the whole target, from tasks_list. Takes on new bells, drops those of no process, and
 * tells programs that have entered a sandbox to make no more system calls. */
void bells_scan(struct bells *bells, const GArray *tasks);
bool bells_are_empty(const struct bells *bells);
/* Whether every bell has been rung for regions since its program started, and missed nothing. */
bool bells_saw_start(const struct bells *bells);
/* Whether markers have gone uncounted since the last call. A notice says why. */
bool bells_check_missed(struct bells *bells);
