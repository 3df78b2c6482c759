/* Gives each tracked thread hardware counters of its own, without taking any counter twice.
 *
 * A new thread inherits its parent's groups, and the kernel adds their counts together. A second
 * set on the new thread would compete with the inherited one for the counters. So the groups are
 * attached anew, disabled, to every thread that there is now; then the old ones are disabled and
 * the new ones enabled. That costs an attach, and so has a budget.
 *
 * Until then the parent and the child have no counts of their own, and in the exchange the whole
 * target has none for a moment. A software group that is never reopened serves as a clock: what it
 * has seen a thread run, less what the counters have, is the gap, which is added to the readings'
 * time enabled. */
#pragma once

#include "backend/sources/count/perf_backend.h"

/* Adds a software group to serve as the clock, if one is needed. Call it before
 * thread_groups_follow. */
void thread_counters_choose_clock(struct perf_backend *perf);

/* Its part of the back end's operations for threads; see struct backend_ops. Call each after that
 * of thread_groups.h. They set the back end's wake_time, at which thread_counters_reopen is due. */
void thread_counters_follow(struct perf_backend *perf);
void thread_counters_add(struct perf_backend *perf, struct tracked_thread *thread);
void thread_counters_note_fork(struct perf_backend *perf, struct tracked_thread *parent);
void thread_counters_reopen(struct perf_backend *perf);

/* For a frame, once all groups have been read and core times applied: adds the gaps. */
void thread_counters_add_gaps(struct perf_backend *perf, struct reading *total);
