/* Counts and samples a running target. backend.h tells how it is put together. */
#pragma once

#include "backend/perf/probe.h"
#include "backend/session/source.h"
#include "backend/target/target.h"
#include "eventdb/host/topology.h"

/* What counts the events that /proc has no better way to. */
enum live_method {
    LIVE_USUAL, /* the cheapest that is permitted: see method.c */
    LIVE_BPF,   /* but perf_event for a selection that BPF cannot count */
    LIVE_PERF,
    LIVE_PROC
};

struct live_options {
    const char *const *items;      /* see selection_new */
    unsigned scopes;               /* SCOPE_BITs */
    enum topology_level cpu_level; /* what a SCOPE_CPU stands for */
    unsigned domains;              /* for the events that name none and can be split; or 0 */
    bool is_unscaled;              /* a multiplexed count is what was seen, not an estimate */
    const GArray *filters;         /* struct event_filter, or NULL */
    bool capture_output;           /* see launch_new */
    bool awaits_descendants; /* counting goes on while any live, and not just what was named */
    enum live_method method;
    /* With LIVE_BPF: every process stands in for the target. */
    bool has_all_processes;
    /* Opens only the groups of `pass`, and reads the others' counters as STATUS_STARVED. The plan,
     * and so the order of counters, is the same in every pass. */
    bool one_pass;
    size_t pass;
    /* Or NULL. With it, the source takes these samples from the start, and counts nothing. */
    const struct sample_request *sampling;
    /* Or NULL. It takes these beside its counts, or has a notice of why it cannot. */
    const struct sample_request *sampling_too;
    /* For a simulation's profile: lines, addresses and calls; and whole stacks, which can take
     * Callgrind much memory. */
    bool with_calls, with_stacks;
    bool with_times; /* source_ops.open_times will be called, and is to cover a command's start */
    bool lacks_simulate; /* the user's command has no such option, so no notice offers it */
    bool seeks_marks;    /* of hwtop_mark, in a target that hwtop did not launch */
    /* It is one of many, and is read but never woken. So it logs no execs: see setuid_check.h. */
    bool is_never_woken;
    /* Nobody watches, and it may run for days. Being woken costs more than most work does, so work
     * that can wait is done in one batch with each frame. */
    bool works_in_batches;
};

/* A SOURCE_POLLED source that has begun to count. An event that cannot be counted is no error: its
 * counter has a status and a reason, and the source has one notice for each reason. When a
 * command cannot be run, *exec_status (if not NULL) is 126 or 127. */
struct source *live_source_new(const struct machine *host, const struct target *target,
                               const struct live_options *options, int *exec_status,
                               GError **error);

/* How many passes count everything without multiplexing. */
size_t live_source_pass_count(const struct source *source);
