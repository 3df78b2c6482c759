/* Reads a thread's state from /proc, or from a table that has just been read. */
#pragma once

#include "backend/sources/states/thread_times.h"
#include "backend/target/task_table.h"

/* Whether the kernel keeps the sums that a look needs (CONFIG_SCHED_INFO). */
bool thread_look_is_possible(void);

/* Whether the thread has been on a CPU since `last`, or has gone. It costs less than a look. */
bool thread_look_has_run(struct task thread, const struct thread_look *last);
/* Its kind of wait is left unknown. */
struct thread_look thread_look_of_entry(const struct task_entry *entry,
                                        const struct thread_look *last);
/* False when the thread has gone. A zombie counts as blocked. `last` is all 0 for a first look. */
bool thread_look_read(const struct task_table *table, struct task thread,
                      const struct thread_look *last, bool with_kind, struct thread_look *look,
                      struct task_stat *stat);
