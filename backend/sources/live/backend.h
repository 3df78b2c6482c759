/* A live source gets its numbers from back ends: perf_event's counters, /proc, and the sampler. The
 * source owns the target, the plan, the list of threads and the frame. Each back end fills in its
 * own part of the frame: the counters that the plan gives to it, or the samples. */
#pragma once

#include "backend/model/frame_builder.h"
#include "backend/sources/live/probed_plan.h"

/* With live_options.works_in_batches: the longest that work waits for a frame. It is longer than
 * the usual interval. */
#define LIVE_BATCH_PERIOD_NS (3 * NS_PER_SECOND / 2)

struct live;
struct thread_tracker;
struct tracked_thread;

#define BIRTHS_UNKNOWN UINT64_MAX

/* The first member of each back end's own struct. */
struct backend {
    const struct backend_ops *ops;
    struct live *live;
    uint64_t wake_time; /* when `wake` is to be called at the latest, or TIME_NEVER */
};

/* An operation that a back end lacks is NULL; each has `free`. */
struct backend_ops {
    /* Begins to count those counters of `probed` that are its own, and stops counting others. It
     * notes in `schema` what becomes of them. live->probed and the source's schema are still the
     * old ones, or NULL. A failure changes nothing. */
    bool (*select)(struct backend *backend, const struct probed_plan *probed, struct schema *schema,
                   GError **error);
    /* Called whenever the source is woken. True asks for a frame now. */
    bool (*wake)(struct backend *backend);
    /* These two add what has happened since the last frame to live->builder, and to the `readings`
     * of each tracked thread. The first reads the whole target. Then the tracker looks for new
     * threads, so that it knows all that may have a part in the total. The second reads single
     * threads. */
    void (*read)(struct backend *backend);
    void (*finish_read)(struct backend *backend);
    /* Called after each frame but the last, to make changes that hold from the next one. */
    bool (*adapt)(struct backend *backend, GError **error);
    /* Appends the pid_t of processes that it knows to be the target's, even if they are orphans. */
    void (*list_processes)(const struct backend *backend, GArray *pids);
    /* How many processes the target has created so far. BIRTHS_UNKNOWN if it may have missed one,
     * which list_processes then lacks too. */
    uint64_t (*count_births)(struct backend *backend);

    /* For a back end that sees the birth and the end of every thread: gives a new live->tracker the
     * threads there are. It then keeps the tracker up to date, which needs no logs. */
    void (*list_threads)(struct backend *backend);
    /* The rest is for rows of threads. live->tracker has been made, has new counters, or has gone.
     */
    void (*follow_threads)(struct backend *backend);
    /* Begins to count a thread that was created later. False keeps it from having a row. */
    bool (*add_thread)(struct backend *backend, struct tracked_thread *thread);
    /* A tracked thread has created another, at that time. */
    void (*note_fork)(struct backend *backend, struct tracked_thread *parent, uint64_t time);
    /* Keeps what a thread does from now on out of its row, since it may get another. */
    void (*stop_thread)(struct backend *backend, const struct tracked_thread *thread);
    /* Lets go of the threads whose scope has ended, since they are about to be freed. */
    void (*drop_ended_threads)(struct backend *backend);

    void (*free)(struct backend *backend);
};

enum backend_kind {
    BACKEND_PROC,
    BACKEND_BPF, /* or else: */
    BACKEND_PERF,
    BACKEND_STATES,
    BACKEND_REGIONS, /* after those that count the total */
    BACKEND_SAMPLER,
    BACKEND_COUNT
};

struct live {
    struct source source;
    const struct machine *host;
    struct live_options options;
    struct open_target *target;
    struct prober prober;
    struct probed_plan *probed;              /* NULL when nothing is counted */
    struct backend *backends[BACKEND_COUNT]; /* NULL for one that is not in use */
    struct thread_tracker *tracker;          /* while threads or processes have rows; else NULL */
    /* See source_ops.open_times: the one is NULL until then, and the other NULL except in that
     * source, which borrows the target from its owner. */
    struct live *times;
    const struct live *owner;
    char **items;            /* those last selected, or NULL */
    bool has_pinned_regions; /* they may keep other groups from the counters: region_groups.h */
    uint64_t next_key;       /* for a new scope */
    /* By counter: what the rows of a tracker that has gone had counted ahead of the total. */
    uint64_t *leads;
    /* By counter: what the next total has, though no row can. */
    struct reading *unshared;
    uint64_t origin; /* the time at which the frames' axis starts */
    unsigned threads;
    uint64_t description_due; /* when to look at that, and at the target's name, again */
    struct frame_builder builder;
};

/* How many times less often than otherwise /proc is read between frames. The source of times runs
 * without being asked for, so it has to be cheap. */
static inline uint64_t live_slowdown(const struct live *live)
{
    return live->owner ? 4 : 1;
}

/* Whether such a source has so many threads that it cannot afford to look at them, or to search for
 * new ones, between its frames. */
static inline bool live_works_only_for_frames(const struct live *live)
{
    return live->owner && live->owner->threads > 500;
}

/* Runs the next statement for each back end that has the operation, as `*backend`. */
#define FOR_EACH_BACKEND(live, backend, operation)                                                 \
    for (struct backend *const *(backend) = (live)->backends;                                      \
         (backend) < (live)->backends + BACKEND_COUNT; (backend)++)                                \
        if (*(backend) && (*(backend))->ops->operation)

struct backend *perf_backend_new(struct live *live);
struct backend *proc_backend_new(struct live *live);
struct backend *states_backend_new(struct live *live);

/* Plans `probed`, has the back ends count it, and makes it the source's. It may be live->probed. */
bool live_count(struct live *live, struct probed_plan *probed, GError **error);
/* The `others` for open_target_list. */
GArray *live_list_processes(const struct live *live);
/* See backend_ops.count_births. The source of times asks its owner's back ends. */
uint64_t live_count_births(const struct live *live);
/* For each counter of `schema`, the one of that name in the source's schema, or GROUP_NO_COUNTER.
 * Free with g_free. */
size_t *live_match_counters(const struct live *live, const struct schema *schema);
/* Frees `readings`, which are by the source's counters or NULL, and returns them by those of
 * `schema`. */
struct reading *live_rematch_readings(const struct live *live, const struct schema *schema,
                                      struct reading *readings);
