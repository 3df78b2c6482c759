/* One thread that has a row. */
#pragma once

#include "backend/model/frame.h"
#include "backend/perf/task_log.h"
#include "backend/sources/count/open_groups.h"
#include "backend/sources/count/probed_plan.h"

/* A process that has a row. */
struct household {
    struct scope scope;
    unsigned workers; /* that have not had their last frame */
    size_t place;     /* in the sheet */
};

struct worker {
    struct scope scope;
    struct task task;
    uint64_t start;
    struct household *household;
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
    uint64_t tally[TALLY_NOTHING];
};

/* NULL when the thread has ended. */
struct worker *worker_new(struct task task, uint64_t key);
/* Leaves its taps; see worker_close_taps. */
void worker_free(struct worker *worker);
/* Gives it zeroes for each of `width` counters. */
void worker_resize(struct worker *worker, size_t width);

/* Adds to group->own_taps. False when the thread has ended, or descriptors have run out. */
bool worker_open_tap(struct worker *worker, struct group *group, bool from_exec);
/* The same for every group, or none. */
bool worker_open_taps(struct worker *worker, const GPtrArray *bank, bool from_exec);
/* Closes the own taps of all workers that have ended. */
void worker_close_taps(const GPtrArray *bank);

static inline struct worker *worker_of_tap(const struct tap *tap)
{
    return (struct worker *)((char *)tap->outlet - offsetof(struct worker, readings));
}

/* For a thread that was born while counting, just after worker_open_taps: claims what /proc says
 * that it has done so far. */
void worker_claim_past(struct worker *worker, const GPtrArray *bank, const struct layout *layout);
/* Adds to the readings that come from /proc. */
void worker_read_tally(struct worker *worker, const struct layout *layout);
/* Takes its name, and whether it has ended, from /proc. */
void worker_look(struct worker *worker);
