/* The kernel's records of the forks and exits of watched threads and all their descendants. */
#pragma once

#include "backend/perf/cpu_rings.h"

struct task_log {
    struct cpu_rings *rings; /* read them with cpu_rings_drain */
    GArray *fds;             /* an inherited event for each watched thread and CPU */
};

/* NULL when the kernel has no room for it. `ring_size` is as for cpu_rings_new. */
struct task_log *task_log_new(size_t ring_size);
void task_log_free(struct task_log *log);

/* `with_execs` also logs execs, new names and mappings of code. A thread that has ended, or that
 * this user may not watch, is no failure. */
bool task_log_watch(struct task_log *log, pid_t tid, bool with_execs);
