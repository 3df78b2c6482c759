/* The threads and processes that have rows, kept up to date as they come and go.
 *
 * Each tracked thread has a ring in which the kernel logs its forks, its new names and its exit.
 * Where no ring can be had, or records were lost, /proc is searched instead. The tracker tells the
 * back ends of each change, and they fill in the threads' readings. */
#pragma once

#include "backend/sources/live/backend.h"
#include "backend/sources/live/budget.h"

struct tracked_process {
    struct scope scope;
    unsigned threads; /* that have not had their last frame */
    size_t place;     /* among the scopes of the frame that is being made */
    /* It may have threads without a row: now, or at some time in this frame. */
    bool has_unseen, had_unseen;
};

struct tracked_thread {
    struct scope
        scope; /* `ended` is set only at the start of a frame, so that a last read follows it */
    bool has_exited;
    struct task task;
    uint64_t start;
    uint64_t fork_time; /* or 0 if that was not seen */
    struct tracked_process *process;
    struct ring log;
    bool is_logged;       /* it has that log, or had it to its end */
    uint64_t stack_start; /* as in struct task_stat, at the last look that showed it; or 0 */
    bool has_run;         /* in the last frame */
    /* Its times as of its last switch; NULL until a back end that lists threads has seen it end. */
    struct task_entry *at_death;

    /* By counter: */
    struct reading *readings; /* for the next frame */
    /* Or NULL: the time that it ran before it was counted on its own, and the most that it may have
     * done then. It gets as much of that as the total has left when all `readings` have been taken
     * from it. */
    struct reading *claims;
    bool claims_last; /* its claims include what its children did, so theirs are met first */
    bool claims_wait; /* they are newer than the total's last read, so they hold for two frames */
    bool *lacks;      /* the kernel refused to count it on its own */

    /* For the perf_event back end: see thread_groups.h and thread_counters.h. */
    bool is_childless;
    enum thread_counters {
        COUNTERS_SHARED, /* it has the same inherited counters as other threads */
        COUNTERS_OWN,    /* no other thread has inherited those that were opened on it */
        COUNTERS_TWICE   /* it has thread_fds beside the inherited ones */
    } counters;
    uint64_t enabled_ns[TIMING_NONE];
    uint64_t gap_ns; /* time that it ran without counters of its own, for the next frame */
    int64_t *slack;  /* see open_groups_apply_core_times */
    /* For the /proc back end. */
    uint64_t proc[PROC_NOTHING]; /* its counts at the last read */
    struct ring switches;        /* see switch_log.h */
    uint64_t logged_switches;    /* at the last read */
    /* For the back end of states. */
    bool has_states; /* it has had a part of its life */
};

struct thread_tracker {
    struct live *live;
    size_t width;                   /* the number of counters */
    GPtrArray *threads, *processes; /* in the order of their rows */
    GHashTable *by_tid, *by_pid;    /* those that have not had their last frame */
    bool is_new;                    /* the back ends have yet to be told of it */
    bool is_listed;                 /* see backend_ops.list_threads */
    bool has_many_processes;
    bool had_untracked;  /* at the start, there were threads that the first listing did not have */
    bool has_unlogged;   /* some thread has had no log */
    int logs;            /* an epoll descriptor for all logs, itself within the target's wake_fd */
    bool logs_are_muted; /* it does not wake the source just now */
    unsigned frames;

    bool needs_scan;                      /* /proc may have threads that are not tracked */
    bool had_forks;                       /* at the last look into `forks` */
    uint64_t scan_time;                   /* when to see about that next */
    struct fork_watch forks, frame_forks; /* since the last scan, and since the last frame */
    struct budget budget;                 /* for following threads */

    /* For thread_rows.c: */
    /* By counter, what the total has counted and no row has had yet. It is negative for a while
     * when the threads, which are read after the total, have counted more. */
    int64_t *balances;
    /* By counter, for one that divides threads' lives: the part of the threads without a row. */
    struct reading *rest;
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

/* A thread as a back end with backend_ops.list_threads knows it. */
struct listed_thread {
    struct task task;
    uint64_t start;
    char name[TASK_NAME_SIZE];
};

/* Such a back end calls these for a new thread, which may have ended already, and for a new name or
 * id. It sets `has_exited`, `at_death` and `scope.ended` itself. */
struct tracked_thread *thread_tracker_add_listed(struct thread_tracker *tracker,
                                                 struct listed_thread listed);
void thread_tracker_update_listed(struct thread_tracker *tracker, struct tracked_thread *thread,
                                  struct listed_thread listed);
/* Lets the rows of the tracker that this one replaces go on. */
void thread_tracker_keep_keys(struct thread_tracker *tracker, const struct thread_tracker *old);

/* NULL for a thread that is not tracked, or has ended. */
struct tracked_thread *thread_tracker_find(const struct thread_tracker *tracker, pid_t tid);
/* Appends the pid_t of each process that has a live row. */
void thread_tracker_list_processes(const struct thread_tracker *tracker, GArray *pids);

/* Call it when the source has a new schema, just after a frame. `matches` is from
 * live_match_counters. */
void thread_tracker_change_counters(struct thread_tracker *tracker, const size_t *matches);
/* Takes in new threads, names and exits. Call it whenever the source is woken. */
void thread_tracker_update(struct thread_tracker *tracker);
/* For each frame, call the first before backend_ops.read, and the second before finish_read. The
 * third empties the threads' readings once the frame has them, and forgets the threads that have
 * ended. */
void thread_tracker_begin_frame(struct thread_tracker *tracker);
void thread_tracker_catch_up(struct thread_tracker *tracker);
void thread_tracker_end_frame(struct thread_tracker *tracker);
