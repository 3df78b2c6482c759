/* The threads that have rows, kept up to date as they come and go.
 *
 * The bank's taps are inherited, so one counts a thread together with all that it creates. They
 * stay open and keep the total exact. A thread that is born later, or that has created one, also
 * gets taps of its own. What the shared taps count beyond those is the rest: the work of threads
 * that ended before they were seen. */
#pragma once

#include "backend/sources/count/tracked_thread.h"

/* What shared taps have counted and no row has had yet. It is negative for a while when own taps,
 * which are read later, have seen more. */
struct balance {
    int64_t value, enabled, running;
};

struct thread_tracker {
    const struct open_target *target;
    const GPtrArray *open_groups;
    const struct probed_plan *probed;
    size_t width;
    uint64_t *next_key;
    GPtrArray *threads, *processes; /* in the order of their rows */
    GHashTable *by_tid, *by_pid;    /* those that have not ended */
    struct balance *balances;       /* by counter */
    struct reading *shared;         /* by counter: read from shared taps between frames */
    uint64_t rest_keys[SCOPE_CPU];  /* by kind; 0 until there has been a rest */
    bool has_many_processes;
    bool needs_scan, ran_short;
    bool has_unwatched; /* some thread has had no log */

    bool had_rest; /* in the last frame */
    unsigned frames;
    int logs; /* an epoll descriptor */
    bool is_muted;
    uint64_t rested_at; /* when its work will have been paid for */
    struct fork_watch fork_watch;
};

static inline struct tracked_thread *thread_tracker_thread(const struct thread_tracker *tracker,
                                                           size_t index)
{
    return g_ptr_array_index(tracker->threads, index);
}

/* Borrows all but `others`, which is as for open_target_list. New threads make the subject's
 * wake_fd readable. Each scope takes a key from *next_key. */
struct thread_tracker *thread_tracker_new(const struct open_target *target,
                                          const GPtrArray *open_groups,
                                          const struct probed_plan *probed, const GArray *others,
                                          bool from_exec, uint64_t *next_key);
void thread_tracker_free(struct thread_tracker *tracker);
/* By how much the rows are ahead of the shared taps, which will count that again. */
static inline uint64_t thread_tracker_lead(const struct thread_tracker *tracker, size_t counter)
{
    return (uint64_t)MAX(-tracker->balances[counter].value, 0);
}

/* Call it when the bank has changed, just after a frame. `sources` has, for each counter, the old
 * one that it continues, or GROUP_NO_COUNTER. */
void thread_tracker_recount(struct thread_tracker *tracker, const struct probed_plan *probed,
                            const size_t *sources);
/* Takes in new threads, names and ends. Call it when woken; and with `may_scan`, which lets it
 * search /proc, a few times a second and before the bank is read. */
void thread_tracker_update(struct thread_tracker *tracker, bool may_scan);
/* Forgets the threads that have ended, once they have had their last frame. */
void thread_tracker_forget_ended(struct thread_tracker *tracker);

/* Appends the pid_t of each process that has a live row. */
void thread_tracker_list_processes(const struct thread_tracker *tracker, GArray *pids);
