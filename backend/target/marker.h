/* A marker is one event that counts nothing, and that a thread hands down to all that it creates.
 * Unlike a log, it costs the same however many CPUs there are. One kind tells whether a copy of it
 * is left, and the other whether a task with a copy has called exec. Neither tells which task. */
#pragma once

#include "backend/perf/group.h"

/* How many descriptors each kind may take, and as many the log of execs. Counters get the rest. */
size_t marker_descriptor_share(void);

/* Each kind is opened as a descriptor, or gives -1 with errno set. */
int marker_open_for_copies(pid_t tid);
bool marker_has_copies(int marker);

int marker_open_for_execs(pid_t tid, enum inheritance inheritance);
/* How long the tasks with a copy have run after an exec, be it their own or an ancestor's. An exec
 * that makes the kernel drop a task's events still adds to that. */
uint64_t marker_ns_after_exec(int marker);
