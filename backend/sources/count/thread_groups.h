/* Counts each tracked thread on its own, through perf_event.
 *
 * The groups' `fds` are inherited, so each counts a thread together with all that it creates. They
 * stay open and keep the total exact. While a thread is childless, the fds that were opened on it
 * count it alone, and serve its row too. A thread that is created later, or that creates one, gets
 * `thread_fds`, which are not inherited. */
#pragma once

#include "backend/sources/count/open_groups.h"
#include "backend/sources/live/thread_tracker.h"

/* These are the back end's operations for threads; see struct backend_ops. `pending` gets, by
 * counter, counts that belong to the next frame's total. */
void thread_groups_follow(struct live *live, const GPtrArray *groups, struct reading *pending);
bool thread_groups_add(struct live *live, const GPtrArray *groups, struct tracked_thread *thread);
void thread_groups_note_fork(struct live *live, const GPtrArray *groups,
                             struct tracked_thread *parent, struct reading *pending);
void thread_groups_drop_ended(const GPtrArray *groups);

/* Call it after open_groups_read. Completes the threads' readings, and adds those of the childless
 * ones to `total`. `has_run` is false when the whole target has counted nothing new. */
void thread_groups_read(const struct thread_tracker *tracker, const GPtrArray *groups, bool has_run,
                        struct reading *total);
