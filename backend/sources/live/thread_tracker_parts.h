/* What thread_tracker.c, which keeps the rows, shares with thread_search.c, which finds them. */
#pragma once

#include "backend/sources/live/thread_tracker.h"

/* Either add it or free it. */
struct tracked_thread *thread_tracker_make_thread(const struct thread_tracker *tracker,
                                                  struct task task, uint64_t start,
                                                  const char *name);
void thread_tracker_add(struct thread_tracker *tracker, struct tracked_thread *thread);
void thread_tracker_free_thread(void *element);
/* Takes the CPU time since `start`, which is from number_own_cpu_ns, out of the budget. */
void thread_tracker_charge(struct thread_tracker *tracker, uint64_t start);

/* Adds the threads that the target has now. */
void thread_search_start(struct thread_tracker *tracker);
