/* The sampling events on a target. An inherited event cannot have a ring unless it is bound to a
 * CPU, so there is one for each thread on each CPU. */
#pragma once

#include "backend/perf/rings.h"
#include "backend/sources/sample/sample_event.h"

struct feeds {
    GArray *fds;
    GArray *tasks;  /* struct task: those that were there at the start */
    size_t refused; /* threads of descendants that this user may not sample */
};

/* Starts to sample into `rings`, which were made for `cpus`; a command, when it is started. Call
 * feeds_close whatever the result. */
bool feeds_open(struct feeds *feeds, const struct subject *subject, const struct trigger *trigger,
                const GArray *cpus, const struct rings *rings, GError **error);
void feeds_close(struct feeds *feeds);

struct feed_totals {
    uint64_t events;
    uint64_t lost; /* records that the kernel has dropped; 0 where it does not tell */
};

struct feed_totals feeds_stop(const struct feeds *feeds);
