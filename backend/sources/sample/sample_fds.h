/* The sampling events on a target. An inherited event cannot have a ring unless it is bound to a
 * CPU, so there is one for each thread on each CPU. */
#pragma once

#include "backend/perf/rings.h"
#include "backend/sources/sample/sample_event.h"

struct sample_fds {
    GArray *fds;
    GArray *tasks;  /* struct task: those that were there at the start */
    size_t refused; /* threads of descendants that this user may not sample */
};

/* Starts to sample into `rings`, which were made for `cpus`; a command, when it is started. Call
 * sample_fds_close whatever the result. */
bool sample_fds_open(struct sample_fds *opened, const struct open_target *target,
                     const struct sample_event *event, const GArray *cpus,
                     const struct rings *rings, GError **error);
void sample_fds_close(struct sample_fds *opened);

struct sample_totals {
    uint64_t events;
    uint64_t lost; /* records that the kernel has dropped; 0 where it does not tell */
};

struct sample_totals sample_fds_stop(const struct sample_fds *opened);
