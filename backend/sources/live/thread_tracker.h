/* The threads and processes that have rows, kept up to date as they come and go.
 *
 * Each tracked thread has a ring in which the kernel logs its forks, its new names and its exit.
 * Where no ring can be had, or records were lost, /proc is searched instead. The tracker tells the
 * back ends of each change, and they fill in the threads' readings. */
#pragma once

#include "backend/sources/live/backend.h"

struct tracked_process {
    struct scope scope;
    unsigned threads; /* that have not had their last frame */
    size_t place;     /* among the scopes of the frame that is being made */
};

struct tracked_thread {
    struct scope scope; /* `ended` is set before the thread's last read, never after it */
    struct task task;
    uint64_t start;
    struct tracked_process *process;
    struct ring log;
    bool has_run; /* in the last frame */

    /* By counter: */
    struct reading *readings; /* for the next frame */
    /* Or NULL: the most that it may have done before it was counted on its own. It gets as much of
     * this as the total has left over when all `readings` have been taken from it. */
    struct reading *claims;
    bool claims_last; /* its claims include what its children did, so theirs are met first */
    bool *lacks;      /* the kernel refused to count it on its own */

    /* For the perf_event back end: see thread_groups.h. */
    bool is_childless;
    int64_t *slack; /* see open_groups_apply_core_times */
    /* For the /proc back end: its counts at the last read. */
    uint64_t proc[PROC_NOTHING];
};

/* What the total has counted and no row has had yet. It is negative for a while when the threads,
 * which are read after the total, have counted more. */
struct balance {
    int64_t value, enabled, running;
};

struct thread_tracker {
    struct live *live;
    size_t width;                   /* the number of counters */
    GPtrArray *threads, *processes; /* in the order of their rows */
    GHashTable *by_tid, *by_pid;    /* those that have not had their last frame */
    bool is_new;                    /* the back ends have yet to be told of it */
    bool has_many_processes;
    bool had_untracked;  /* at the start, there were threads that the first listing did not have */
    bool has_unlogged;   /* some thread has had no log */
    int logs;            /* an epoll descriptor for all logs, itself within the target's wake_fd */
    bool logs_are_muted; /* it does not wake the source just now */
    unsigned frames;

    bool needs_scan;    /* /proc may have threads that are not tracked */
    uint64_t scan_time; /* when to see about that next */
    struct fork_watch forks;
    /* Following threads has a budget of CPU time. The work done so far is within that budget from
     * this time on, which may lie in the future. */
    uint64_t budget_time;

    /* For thread_rows.c: */
    struct balance *balances;      /* by counter */
    uint64_t rest_keys[SCOPE_CPU]; /* by kind, of the row "(short-lived)"; 0 until there is one */
    bool had_rest;                 /* that row had a count in the last frame */
};

static inline struct tracked_thread *thread_tracker_at(const struct thread_tracker *tracker,
                                                       size_t index)
{
    return g_ptr_array_index(tracker->threads, index);
}

/* Tracks the threads that the target has now. The back ends have yet to be told. */
struct thread_tracker *thread_tracker_new(struct live *live);
void thread_tracker_free(struct thread_tracker *tracker);

/* NULL for a thread that is not tracked, or has ended. */
struct tracked_thread *thread_tracker_find(const struct thread_tracker *tracker, pid_t tid);
/* Appends the pid_t of each process that has a live row. */
void thread_tracker_list_processes(const struct thread_tracker *tracker, GArray *pids);

/* Call it when the source has a new schema, just after a frame. `matches` is from
 * live_match_counters. */
void thread_tracker_change_counters(struct thread_tracker *tracker, const size_t *matches);
/* Takes in new threads, names and exits. Call it whenever the source is woken. */
void thread_tracker_update(struct thread_tracker *tracker);
/* Call the first before the back ends are read. The second empties the threads' readings once the
 * frame has them, and forgets the threads that have ended. */
void thread_tracker_begin_frame(struct thread_tracker *tracker);
void thread_tracker_end_frame(struct thread_tracker *tracker);
