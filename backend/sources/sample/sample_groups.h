/* A sampling event, open on a target. It is a group for each CPU, since an inherited event can have
 * a ring only if it is bound to one; so each thread takes a descriptor for each CPU, unless whole
 * CPUs are sampled in place of the threads. */
#pragma once

#include "backend/perf/attach.h"
#include "backend/perf/backlog.h"
#include "backend/sources/sample/sample_differences.h"
#include "backend/sources/sample/sample_event.h"
#include "backend/sources/sample/target_filter.h"

struct sample_totals {
    uint64_t events;
    uint64_t lost; /* records that the kernel dropped; 0 before Linux 6.0, which does not tell */
};

struct sample_groups {
    struct cpu_rings *rings;
    struct backlog *backlog; /* for samples with stacks; else NULL */
    GPtrArray *groups;
    struct target_filter *filter;           /* where whole CPUs stand in for threads; else NULL */
    struct sample_differences *differences; /* where counters are read at samples; else NULL */
    bool has_second;                        /* see sample_gaps.h */
    uint64_t events_before;                 /* counted during the attach */
};

/* Attaches as `request` says, but for its groups. A ring or a backlog that fills up makes the epoll
 * descriptor `wake_fd` readable. Call sample_groups_close whatever the result. */
bool sample_groups_open(struct sample_groups *open, struct sample_event *event,
                        struct attach_request request, int wake_fd, GError **error);
/* As backlog_drain, but without the records of threads that are not the target's. Without a
 * backlog, it cannot be paused. */
void sample_groups_drain(const struct sample_groups *open, perf_record_visitor *visit,
                         void *context, const bool *is_paused);
/* Of a pair of events; the second goes on. */
void sample_groups_enable_first(const struct sample_groups *open, bool is_enabled);
/* What has been counted so far. */
struct sample_totals sample_groups_read(const struct sample_groups *open);
/* Ends the sampling, and leaves the rings to be read. */
struct sample_totals sample_groups_stop(const struct sample_groups *open);
void sample_groups_close(struct sample_groups *open);
