/* The kernel's records of the forks and exits of watched threads and all their descendants. */
#pragma once

#include "backend/perf/cpu_rings.h"
#include "backend/perf/group.h"

struct task_log {
    struct cpu_rings *rings;      /* read them with cpu_rings_drain */
    GArray *fds;                  /* an inherited event for each watched thread and CPU */
    enum inheritance inheritance; /* INHERIT_ALL, unless the caller changes it */
    bool with_switches;           /* PERF_RECORD_SWITCH too, if the caller sets it */
    int refusal; /* 0, or the errno for which the last task_log_watch passed over its thread */
};

/* NULL when the kernel has no room for it. `ring_size` is as for cpu_rings_new. */
struct task_log *task_log_new(size_t ring_size);
/* The same, for a log that outlasts the attach: its rings shrink to leave memory for samples. */
struct task_log *task_log_new_lasting(size_t ring_size);
void task_log_free(struct task_log *log);

/* `with_execs` also logs execs, new names and mappings of code. A thread that has ended, or that
 * this user may not watch, is no failure. */
bool task_log_watch(struct task_log *log, pid_t tid, bool with_execs);
/* Hands over the events that are open so far. They log until the array is freed. */
GArray *task_log_take_fds(struct task_log *log);
/* Whether records may have been lost since the last drain. The kernel says so only with the next
 * one that fits, which may never come. */
bool task_log_is_full(const struct task_log *log);
