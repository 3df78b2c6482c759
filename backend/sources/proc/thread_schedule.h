/* Reads one thread's switches and migrations again and again. /proc has no sum of these for a
 * process, so they are most of what counting without privilege costs. */
#pragma once

#include "backend/target/tasks.h"

struct thread_schedule {
    struct task_schedule last; /* all 0 before the first read */
    bool had_run;              /* before that read, and after the one before it */
    int sched, schedstat;      /* the files, where they are kept open; or -1 */
};

struct thread_schedule *thread_schedule_new(void);
void thread_schedule_free(struct thread_schedule *schedule);

/* Updates `last`. False when the thread has gone. */
bool thread_schedule_read(struct thread_schedule *schedule, struct task thread);
