/* Events that the kernel runs and reads together, and the taps: a group opened in one place. */
#pragma once

#include "backend/model/reading.h"
#include "backend/perf/open.h"
#include "backend/target/tasks.h"
#include "eventdb/planner/plan.h"

#define GROUP_NO_COUNTER SIZE_MAX

enum {
    GROUP_MAX_MEMBERS = 512
};

struct member {
    struct perf_event_attr attr;
    size_t counter; /* in the schema; GROUP_NO_COUNTER once no row needs it */
};

struct group_times {
    uint64_t enabled, running;
};

static inline void group_times_add(struct group_times *sum, struct group_times more)
{
    sum->enabled += more.enabled;
    sum->running += more.running;
}

struct group {
    enum plan_resource resource;
    size_t core_type;
    const char *cpus; /* as in struct encoding */
    bool system_only;
    GArray *members;       /* struct member; the first leads */
    GPtrArray *fds;        /* between them they count the whole target, once */
    GPtrArray *thread_fds; /* each counts one thread again, without its heirs; see crew.h */
    bool has_thread_fds;
    bool lacks_cpu;          /* one was listed as online, but was on its way in or out */
    int refusal;             /* the errno that keeps it from having any, or 0 */
    struct group_times last; /* of all taps, in the last open_groups_read */
    uint64_t waited_ns;      /* since it last had a turn */
};

enum inheritance {
    INHERIT_NOTHING,
    INHERIT_THREADS,
    INHERIT_ALL
};

struct placing {
    struct perf_site site;
    enum inheritance inheritance;
    bool from_exec;
};

struct group_fds {
    struct perf_site site;
    struct task task; /* with `start`, the thread that it was opened on */
    uint64_t start;
    /* Or NULL: where its counts go, in place of the readings that open_groups_read is given. */
    struct reading **destination;
    bool has_run;       /* between its last two reads */
    bool may_be_shared; /* with a process that is not named */
    bool is_broken;     /* its CPU went offline */
    int leader;
    uint64_t owed_ns; /* one for each failed read */
    size_t implied;   /* a member that needs no event, or SIZE_MAX */
    size_t count;     /* of the others, which have an fd and a value each */
    int *members;
    uint64_t enabled, running, values[];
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

static inline struct group_fds *group_fds_at(const struct group *group, size_t index)
{
    return g_ptr_array_index(group->fds, index);
}

/* Like `model`, with no members and no taps. */
struct group *group_new(struct group model);
void group_free(struct group *group);

/* A tap that counts from now, or from the exec. NULL with errno set. */
struct group_fds *group_fds_open(const struct group *group, struct placing placing);
void group_fds_free(struct group_fds *fds);

/* Adds what was counted since the last read to `readings`, by counter, unless that is NULL. */
struct group_times group_fds_read(const struct group *group, struct group_fds *fds,
                                  struct reading *readings);
