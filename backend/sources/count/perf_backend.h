/* What the files of the back end that counts through perf_event share. */
#pragma once

#include "backend/sources/count/cpu_rows.h"
#include "backend/sources/count/setuid_check.h"
#include "backend/sources/live/thread_tracker.h"

struct perf_backend {
    struct backend backend;
    GPtrArray *groups;         /* see open_groups.h */
    struct cpu_rows *cpu_rows; /* for a target of CPUs; else NULL */
    GString *online;           /* see attach_follow_cpus */
    GError *cpu_error;         /* from that, or NULL */
    /* By counter: */
    struct reading *pending; /* the total's raw readings, for the next frame */
    int64_t *slack;          /* see open_groups_apply_core_times */
    struct fork_watch forks;
    bool had_forks, had_run; /* in the last frame */
    struct setuid_check setuid;

    /* For thread_counters.c: */
    struct group *timing[TIMING_NONE]; /* each may be NULL */
    uint64_t reopen_time;              /* of the last reopening, or 0 */
    uint64_t gap_ns;      /* time that the target ran without counters, for the next frame */
    struct budget budget; /* for reopenings */
};
