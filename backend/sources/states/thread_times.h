/* Divides one thread's life into running, queued and blocked time.
 *
 * The scheduler's sums in /proc say how long it has run and been queued, and the rest of its life
 * is blocked time. But those sums lack the stay in the queue that is going on, and go with the
 * thread when it ends. The log of its switches, where there is one, fills both gaps. */
#pragma once

#include "backend/sources/states/wait_kind.h"

enum thread_state {
    THREAD_RUNNING,
    THREAD_QUEUED,
    THREAD_BLOCKED,
    THREAD_STATE_COUNT
};

/* Nanoseconds, of one thread or of several. */
struct time_split {
    uint64_t states[THREAD_STATE_COUNT];
    uint64_t system;              /* a part of the running time */
    uint64_t kinds[WAIT_UNKNOWN]; /* parts of the blocked time */
    uint64_t unsure;              /* given as blocked, though it may have been queued */
    uint64_t unseen;              /* life that may be missing altogether */
    bool is_denied;               /* the kind of some wait */
};

/* What /proc shows of a thread. */
struct thread_look {
    uint64_t time; /* just before it was read */
    enum thread_state state;
    uint64_t run_ns, system_ns, queue_ns; /* since its birth */
    uint64_t arrivals;                    /* on a CPU */
    uint64_t blocks;                      /* voluntary switches; may be old while it is blocked */
    enum wait_kind kind;                  /* while it is blocked */
    bool is_at_death;                     /* `time` is that of its last switch */
};

struct thread_times {
    struct time_split split; /* the caller takes it, and clears it */
    struct thread_look last;
    uint64_t given_until; /* the time up to which its life has gone into `split` */
    uint64_t given_queue; /* beside thread_look.queue_ns: with the stay that is going on */
    uint64_t queued_since;
    bool has_older_stay; /* it was queued when counting began, and has not had a CPU since */
    bool has_blocked;    /* since `given_until` */
    enum wait_kind kind; /* of the last wait that was seen */
    uint64_t unsorted;   /* blocked time in `split` that awaits a kind */

    /* By the log, which takes a woken thread to be blocked until it runs: */
    bool is_logged;
    bool has_switched; /* since the last look, as are `logged` and the two after it */
    enum thread_state state;
    uint64_t since;
    uint64_t logged[THREAD_STATE_COUNT];
    uint64_t logged_arrivals;
    uint64_t first_wait;     /* the rest of the wait that the last look found */
    int64_t unaccounted_run; /* time on a CPU that neither the sums have, nor `split` as queued */
};

void time_split_add(struct time_split *sum, const struct time_split *more);

/* Counts from the look. For a thread's birth, that has only a time and THREAD_QUEUED. */
void thread_times_start(struct thread_times *times, const struct thread_look *look, bool is_logged);
void thread_times_switch(struct thread_times *times, uint64_t time, enum thread_state state);
/* Time that may be either queued or blocked is held back for a later look, unless `must_give`. */
void thread_times_look(struct thread_times *times, const struct thread_look *look, bool must_give);
/* For an exit in the log. `remains` is a look at the thread at its death or as a zombie, or NULL.
 */
void thread_times_end(struct thread_times *times, uint64_t time, const struct thread_look *remains);
