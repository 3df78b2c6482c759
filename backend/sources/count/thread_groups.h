/* Counts the software events and breakpoints of each tracked thread on its own.
 *
 * The groups' `fds` are inherited, so each counts a thread together with all that it creates. They
 * stay open and keep the total exact. While a thread is childless, the fds that were opened on it
 * count it alone, and serve its row too. A thread that is created later, or that creates one, gets
 * `thread_fds`, which are not inherited. A row is not exact for the time before those were open. */
#pragma once

#include "backend/sources/count/perf_backend.h"

/* Its part of the back end's operations for threads; see struct backend_ops. */
void thread_groups_follow(struct perf_backend *perf);
bool thread_groups_add(struct perf_backend *perf, struct tracked_thread *thread);
void thread_groups_note_fork(struct perf_backend *perf, struct tracked_thread *parent,
                             uint64_t time);
void thread_groups_stop(const struct perf_backend *perf, const struct tracked_thread *thread);
void thread_groups_drop_ended(const struct perf_backend *perf);

/* Whether descriptors were too few for both its log and its thread_fds. Its row then holds the
 * counts of whatever it creates, and nothing tells of that. */
bool thread_groups_may_hide_children(const struct perf_backend *perf,
                                     const struct tracked_thread *thread);

/* These serve thread_counters.c too. The first gives a group thread_fds on a thread, or else notes
 * what the thread `lacks`. It is false when the thread has ended, or descriptors have run out. */
bool thread_groups_open(const struct perf_backend *perf, struct group *group,
                        struct tracked_thread *thread);
/* Does that for each thread that needs thread_fds of the group, and has none. */
void thread_groups_open_missing(const struct perf_backend *perf, struct group *group);
/* Reads a thread's thread_fds of the group. */
void thread_groups_read(struct group *group, const struct tracked_thread *thread);
/* Reads the group's inherited fds that serve a thread, and ends that. */
void thread_groups_take_fds(const struct perf_backend *perf, struct group *group,
                            const struct tracked_thread *thread);
