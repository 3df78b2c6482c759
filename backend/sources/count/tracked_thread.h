/* One thread that has a row. */
#pragma once

#include "backend/model/frame.h"
#include "backend/perf/task_log.h"
#include "backend/sources/count/open_groups.h"
#include "backend/sources/count/probed_plan.h"

/* A process that has a row. */
struct tracked_process {
    struct scope scope;
    unsigned threads; /* that have not had their last frame */
    size_t place;     /* in the sheet */
};

struct tracked_thread {
    struct scope scope;
    struct task task;
    uint64_t start;
    struct tracked_process *process;
    struct task_log log; /* of its births, names and end; where it cannot be had, /proc is read */
    /* It has no heirs, so the taps that were opened on it count it alone, and it needs no others.
     */
    bool is_childless;
    bool claims_last; /* its claims include what its children did */
    bool has_run;     /* in the last frame */
    /* By counter: */
    struct reading *readings; /* for the next frame */
    struct reading *claims;   /* or NULL: what it did before its own taps were opened, at most */
    int64_t *slack;
    bool *lacks; /* the kernel refused it a tap of its own */
    uint64_t proc[PROC_NOTHING];
};

/* NULL when the thread has ended. */
struct tracked_thread *tracked_thread_new(struct task task, uint64_t key);
/* Leaves its taps; see tracked_threads_close_ended. */
void tracked_thread_free(struct tracked_thread *thread);
/* Gives it zeroes for each of `width` counters. */
void tracked_thread_resize(struct tracked_thread *thread, size_t width);

/* Adds to group->thread_fds. False when the thread has ended, or descriptors have run out. */
bool tracked_thread_open_group(struct tracked_thread *thread, struct group *group, bool from_exec);
/* The same for every group, or none. */
bool tracked_thread_open_groups(struct tracked_thread *thread, const GPtrArray *open_groups,
                                bool from_exec);
/* Closes the own taps of all workers that have ended. */
void tracked_threads_close_ended(const GPtrArray *open_groups);

static inline struct tracked_thread *tracked_thread_of_fds(const struct group_fds *fds)
{
    return (struct tracked_thread *)((char *)fds->destination -
                                     offsetof(struct tracked_thread, readings));
}

/* For a thread that was born while counting, just after tracked_thread_open_groups: claims what
 * /proc says that it has done so far. */
void tracked_thread_claim_past(struct tracked_thread *thread, const GPtrArray *open_groups,
                               const struct probed_plan *probed);
/* Adds to the readings that come from /proc. */
void tracked_thread_read_proc(struct tracked_thread *thread, const struct probed_plan *probed);
/* Takes its name, and whether it has ended, from /proc. */
void tracked_thread_read_stat(struct tracked_thread *thread);
