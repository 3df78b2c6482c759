/* Counts a few processes out of all: the busiest, and those on screen. Each has a live source.
 * Where they have too many threads for that, one source counts every process with BPF. */
#pragma once

#include "backend/model/value.h"
#include "backend/processes/processes.h"
#include "backend/sources/live/live.h"

enum {
    PROCESS_COUNTERS_BUSIEST = 16,
    PROCESS_COUNTERS_MAX_THREADS = 2048, /* of all counted processes together */
};

struct process_counters {
    const struct machine *host;
    struct live_options options;
    const struct schema *schema; /* its rows are what is counted */
    struct notice *notice;       /* why some of them are not counted on this machine, or NULL */
    GHashTable *counted;         /* by PID */
    GPtrArray *wanted;           /* struct process, the most wanted first */
    /* For BPF: */
    bool may_count_all, wants_all;
    struct counted *all;  /* or NULL */
    GHashTable *scopes;   /* by PID, the index in its last frame */
    struct value *values; /* by that index and row */
    uint64_t update;
    unsigned threads;
};

/* `items` is a loan; see selection_new. Without any, it counts IPC and miss rates where it can,
 * and context switches. */
struct process_counters *process_counters_new(const struct machine *host, const char *const *items,
                                              enum live_method method, GError **error);
void process_counters_free(struct process_counters *counters);

/* After each scan: reads the counters, and closes those of processes that have ended or have not
 * been chosen lately. */
void process_counters_read(struct process_counters *counters, const struct processes *processes);
/* Then: chooses the busiest processes and the `shown` ones, and spends a few milliseconds opening
 * their counters. The rest wait for the next call. */
void process_counters_choose(struct process_counters *counters, const struct processes *processes,
                             const pid_t *shown, size_t shown_count);
/* Closes all, which leaves the hardware's counters to others. */
void process_counters_release(struct process_counters *counters);

/* The value over the last interval, or NULL when the process was not counted in it. */
const struct value *process_counters_value(const struct process_counters *counters,
                                           const struct process *process, size_t row);
/* Why the process could not be counted, or NULL. */
const char *process_counters_refusal(const struct process_counters *counters,
                                     const struct process *process);
