/* Counts one thread's context switches for a user who may not count in the kernel. Such a user
 * still gets a record of each switch. These go into a ring that is never read and overwrites
 * itself, and their number follows from how far it has got. Unlike /proc, the ring outlasts the
 * thread. */
#pragma once

#include "backend/perf/ring.h"

/* Close it with ring_close. */
bool switch_log_open(struct ring *ring, pid_t tid, bool from_exec);
/* How often the thread has left a CPU since then. */
uint64_t switch_log_count(const struct ring *ring);
