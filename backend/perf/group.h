/* A group is events that the kernel schedules and reads together. It is opened once for each thread
 * or CPU of the target, and each opening is a struct group_fds. */
#pragma once

#include "backend/model/reading.h"
#include "backend/perf/ring.h"
#include "eventdb/planner/plan.h"

#define GROUP_NO_COUNTER SIZE_MAX

enum {
    GROUP_MAX_MEMBERS = 512
};

struct member {
    struct perf_event_attr attr;
    size_t counter;     /* in the schema; GROUP_NO_COUNTER when no row needs it */
    const char *filter; /* of a tracepoint, or NULL */
};

struct group_times {
    uint64_t enabled, running;
};

static inline void group_times_add(struct group_times *sum, struct group_times more)
{
    sum->enabled += more.enabled;
    sum->running += more.running;
}

/* Two groups stand for all in telling how long a thread was counted: see thread_counters.h. */
enum group_timing {
    TIMING_CLOCK,
    TIMING_COUNTERS,
    TIMING_NONE
};

struct group {
    enum plan_resource resource;
    size_t core_type;
    const char *cpus;     /* as in struct encoding */
    const char *core_pmu; /* or NULL: the hybrid PMU whose list of CPUs takes the place of `cpus` */
    bool system_only;
    /* For a group that a sampling event leads: the ring that it writes into, and the one
     * CPU that it is bound to. NULL for a group that counts. */
    const struct ring *ring;
    int ring_cpu;

    GArray *members;    /* struct member; the first is the leader */
    GPtrArray *fds;     /* struct group_fds; between them they cover the whole target, once */
    int refusal;        /* the errno that keeps it from having any, or 0 */
    bool lacks_cpu;     /* a CPU was listed as online, but was on its way in or out */
    bool has_new_cpu;   /* attach_cpus has opened it on one since this was cleared */
    bool may_lack_task; /* the attach may have missed a part of the target */

    /* Further openings, which are not inherited and so count one thread alone: thread_groups.h. */
    GPtrArray *thread_fds;
    enum group_timing timing;
    struct group_times last, next; /* added up over `fds`, for the last frame and the next */
    uint64_t waited_ns;            /* time enabled since it last ran */
    uint64_t enabled_ns;           /* added up over `fds` and all reads */
};

enum inheritance {
    INHERIT_NOTHING,
    INHERIT_THREADS,
    INHERIT_ALL
};

enum group_start {
    START_NOW,
    START_AT_EXEC,
    START_WHEN_ENABLED
};

/* Where a group is opened, and how. */
struct group_opening {
    struct perf_site site;
    enum inheritance inheritance;
    enum group_start start;
};

struct tracked_thread;

struct group_fds {
    struct perf_site site;
    struct task task; /* with `start`, the thread that it was opened on */
    uint64_t start;
    struct tracked_thread *thread; /* the one thread that its counts belong to, or NULL */
    bool has_run;                  /* it was enabled for some time between its last two reads */
    bool may_have_children;        /* a process that the user did not name may have inherited it */
    bool is_broken;                /* its CPU went offline */
    int leader;
    uint64_t owed_ns; /* one for each read that has failed since the last good one */
    size_t implied;   /* a member whose count is the time enabled and needs no event, or SIZE_MAX */
    size_t count;     /* of the other members, which have a descriptor and a value each */
    int *members;
    uint64_t enabled, running, values[]; /* as of the last read */
};

static inline struct member *member_of(const struct group *group, size_t index)
{
    return &g_array_index(group->members, struct member, index);
}

static inline bool member_is_task_clock(const struct member *member)
{
    return member->attr.type == PERF_TYPE_SOFTWARE &&
           member->attr.config == PERF_COUNT_SW_TASK_CLOCK;
}

/* Whether it takes counters of a PMU, which the kernel multiplexes where they are too few. */
static inline bool group_takes_counters(const struct group *group)
{
    return group->resource != PLAN_UNLIMITED && group->resource != PLAN_BREAKPOINTS;
}

static inline struct group_fds *group_fds_at(const struct group *group, size_t index)
{
    return g_ptr_array_index(group->fds, index);
}

/* Like `model`, with no members, and not open anywhere. */
struct group *group_new(struct group model);
void group_free(struct group *group);
/* An empty array that owns its struct group. */
GPtrArray *group_list_new(void);

/* NULL with errno set. */
struct group_fds *group_fds_open(const struct group *group, struct group_opening opening);
void group_fds_free(struct group_fds *fds);

/* Adds what was counted since the last read to `readings` and to `also`, by counter, unless they
 * are NULL. Not for a sampling event. */
struct group_times group_fds_read(const struct group *group, struct group_fds *fds,
                                  struct reading *readings, struct reading *also);
