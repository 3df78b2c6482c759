/* Empties rings into ordinary memory, in a thread of its own. A ring holds samples with stacks for
 * only some milliseconds, and reading a program's symbols or writing to a terminal takes longer. */
#pragma once

#include "backend/perf/cpu_rings.h"

struct backlog;

/* Borrows the rings, which nothing else may then read or wait for. Makes the epoll descriptor
 * `wake_fd` readable when a megabyte waits. */
struct backlog *backlog_new(struct cpu_rings *rings, int wake_fd, GError **error);
void backlog_free(struct backlog *backlog);

/* As cpu_rings_drain. */
void backlog_drain(struct backlog *backlog, perf_record_visitor *visit, void *context);
