#include "backend/sources/count/open_groups.h"

#include "backend/perf/attach_cpus.h"
#include "base/number.h"

#include <string.h>

/* Groups take turns every 1 to 10 ms. */
#define LONGEST_TURN_NS (20 * NS_PER_MS)
/* Two groups are not read at one instant, so their times may differ by one part in this many. */
#define TURN_SKEW_PARTS 50

/* The next tap is fetched while the kernel reads this one. */
enum {
    CACHE_LINE_SIZE = 64,
    PREFETCH_SIZE = 3 * CACHE_LINE_SIZE
};

/* The counters that the members of an open group are to have. */
struct claim {
    bool is_kept;
    size_t counters[];
};

GPtrArray *open_groups_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)group_free);
}

static bool is_same_event(const struct member *a, const struct member *b)
{
    return memcmp(&a->attr, &b->attr, sizeof a->attr) == 0;
}

/* Moves to `open` those members of `wanted` that it can count. Events that take no turns may be
 * in any group; other groups must match as a whole. */
static void claim_members(const struct group *open, struct claim *claim, struct group *wanted)
{
    const bool is_whole = wanted->resource != PLAN_UNLIMITED;
    if (open->refusal || open->resource != wanted->resource ||
        g_strcmp0(open->cpus, wanted->cpus) != 0 ||
        (is_whole && (claim->is_kept || open->members->len != wanted->members->len))) {
        return;
    }
    for (guint i = 0; is_whole && i < open->members->len; i++) {
        if (!is_same_event(member_of(open, i), member_of(wanted, i))) {
            return;
        }
    }
    for (guint i = 0; i < open->members->len; i++) {
        for (guint k = 0; claim->counters[i] == GROUP_NO_COUNTER && k < wanted->members->len; k++) {
            if (is_same_event(member_of(open, i), member_of(wanted, k))) {
                claim->counters[i] = member_of(wanted, k)->counter;
                claim->is_kept = true;
                g_array_remove_index(wanted->members, k);
                break;
            }
        }
    }
}

/* Returns a claim for each open group, and leaves in `wanted` what has to be opened. */
static GPtrArray *claim_open(const GPtrArray *open_groups, GPtrArray *wanted)
{
    GPtrArray *claims = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < open_groups->len; i++) {
        const struct group *open = open_groups->pdata[i];
        struct claim *claim = g_malloc0(sizeof *claim + open->members->len * sizeof(size_t));
        for (guint k = 0; k < open->members->len; k++) {
            claim->counters[k] = GROUP_NO_COUNTER;
        }
        for (guint k = 0; k < wanted->len; k++) {
            claim_members(open, claim, wanted->pdata[k]);
        }
        g_ptr_array_add(claims, claim);
    }
    for (guint i = wanted->len; i-- > 0;) {
        if (((const struct group *)wanted->pdata[i])->members->len == 0) {
            g_ptr_array_remove_index(wanted, i);
        }
    }
    return claims;
}

/* See attach_follow_cpus. */
static void add_second_members(const GPtrArray *groups)
{
    for (guint i = 0; i < groups->len; i++) {
        const struct group *group = groups->pdata[i];
        if (group->members->len == 1) {
            const struct member dummy = {perf_dummy(), GROUP_NO_COUNTER};
            g_array_append_val(group->members, dummy);
        }
    }
}

static void drain(const struct group *group, struct reading *readings)
{
    for (size_t i = 0; i < group->fds->len; i++) {
        group_fds_read(group, group_fds_at(group, i), readings);
    }
}

static int put_core_times_first(const void *a, const void *b)
{
    return ((*(const struct group *const *)b)->resource == PLAN_CORE_TIME) -
           ((*(const struct group *const *)a)->resource == PLAN_CORE_TIME);
}

bool open_groups_change(GPtrArray *open_groups, GPtrArray *wanted, const struct open_target *target,
                        const GArray *others, bool from_exec, struct reading *leftovers,
                        struct attach_outcome *outcome, GError **error)
{
    if (target->cgroup >= 0) {
        add_second_members(wanted);
    }
    g_autoptr(GPtrArray) claims = claim_open(open_groups, wanted);
    for (guint i = 0; i < open_groups->len; i++) {
        const struct group *group = open_groups->pdata[i];
        if (group->resource == PLAN_BREAKPOINTS && !((struct claim *)claims->pdata[i])->is_kept) {
            g_ptr_array_set_size(group->fds, 0);
            g_ptr_array_set_size(group->thread_fds, 0);
        }
    }
    if (target->cpus ? !attach_cpus(target, wanted, error)
                     : !attach_tasks(target, others, wanted, from_exec, outcome, error)) {
        return false;
    }
    /* The new groups count from the moment at which the old ones are last read. */
    for (guint i = 0; !from_exec && i < wanted->len; i++) {
        drain(wanted->pdata[wanted->len - 1 - i], NULL);
    }
    for (guint i = 0; i < open_groups->len; i++) {
        if (!((struct claim *)claims->pdata[i])->is_kept) {
            drain(open_groups->pdata[i], leftovers);
        }
    }
    for (guint i = open_groups->len; i-- > 0;) {
        const struct claim *claim = claims->pdata[i];
        const struct group *group = open_groups->pdata[i];
        for (guint k = 0; k < group->members->len; k++) {
            member_of(group, k)->counter = claim->counters[k];
        }
        if (!claim->is_kept) {
            g_ptr_array_remove_index(open_groups, i);
        }
    }
    while (wanted->len > 0) {
        g_ptr_array_add(open_groups, g_ptr_array_steal_index(wanted, 0));
    }
    g_ptr_array_sort(open_groups, put_core_times_first);
    return true;
}

void open_groups_read(const GPtrArray *open_groups, struct group_sweep *sweep,
                      struct reading *readings)
{
    sweep->time_ns = UINT64_MAX;
    for (guint i = 0; i < open_groups->len; i++) {
        struct group *group = open_groups->pdata[i];
        struct group_times sum = {0};
        for (size_t k = 0; k < group->fds->len; k++) {
            struct group_fds *fds = group_fds_at(group, k);
            const char *next = (const char *)group_fds_at(group, MIN(k + 1, group->fds->len - 1));
            for (size_t offset = 0; offset < PREFETCH_SIZE; offset += CACHE_LINE_SIZE) {
                __builtin_prefetch(next + offset);
            }
            fds->may_be_shared |= fds->has_run && sweep->had_forks;
            if (!sweep->is_idle || fds->has_run || fds->may_be_shared) {
                group_times_add(
                    &sum,
                    group_fds_read(group, fds, fds->destination ? *fds->destination : readings));
            }
        }
        if (group->fds->len > 0 && group->resource != PLAN_CORE_TIME) {
            sweep->time_ns =
                sweep->time_ns == UINT64_MAX ? sum.enabled : MAX(sweep->time_ns, sum.enabled);
        }
        group->last = sum;
    }
}

void open_groups_list_processes(const GPtrArray *open_groups, GArray *pids)
{
    const struct group *group = open_groups->len > 0 ? open_groups->pdata[0] : NULL;
    for (size_t i = 0; group && i < group->fds->len; i++) {
        const struct group_fds *fds = group_fds_at(group, i);
        if (fds->task.tid == fds->task.pid && task_is_same(fds->task, fds->start)) {
            g_array_append_val(pids, fds->task.pid);
        }
    }
}

bool open_groups_is_scarce(const GPtrArray *open_groups)
{
    for (guint i = 0; i < open_groups->len; i++) {
        if (((const struct group *)open_groups->pdata[i])->resource != PLAN_UNLIMITED) {
            return true;
        }
    }
    return false;
}

static const struct group *find_core_time(const GPtrArray *open_groups, const struct group *group)
{
    for (guint i = 0; i < open_groups->len; i++) {
        const struct group *clock = open_groups->pdata[i];
        if (clock->resource != PLAN_CORE_TIME) {
            break;
        }
        if (group->resource == PLAN_CORE && clock->core_type == group->core_type) {
            return clock;
        }
    }
    return NULL;
}

/* Turns change on a timer that threads which run only briefly never meet. A group that waits
 * beside one that has not had to give way lacks a turn, not room. */
static bool had_no_turns(const GPtrArray *open_groups, const struct group *waiting, uint64_t wait)
{
    for (guint i = 0; i < open_groups->len; i++) {
        const struct group *group = open_groups->pdata[i];
        if (group != waiting && group->resource == waiting->resource &&
            group->core_type == waiting->core_type && !member_of(group, 0)->attr.pinned &&
            group->last.running > wait - wait / TURN_SKEW_PARTS) {
            return true;
        }
    }
    return false;
}

struct group *open_groups_find_starved(const GPtrArray *open_groups)
{
    struct group *starved = NULL;
    for (guint i = 0; i < open_groups->len; i++) {
        struct group *group = open_groups->pdata[i];
        const struct group *clock = find_core_time(open_groups, group);
        const uint64_t wait = clock ? clock->last.running : group->last.enabled;
        if (group->last.running > 0) {
            group->waited_ns = 0;
        } else if (group->resource != PLAN_CORE || !had_no_turns(open_groups, group, wait)) {
            group->waited_ns += wait;
        }
        if (!starved && group->members->len > 1 &&
            group->waited_ns > LONGEST_TURN_NS * open_groups->len) {
            starved = group;
        }
    }
    return starved;
}

/* Core times are read first, so skew makes the time that was missed look too short, never too
 * long, and a group that always ran stays exact. */
static void hold_to(const struct reading *clock, struct reading *reading, int64_t *slack)
{
    *slack += (int64_t)clock->running - (int64_t)reading->running;
    const uint64_t most = reading->enabled - MIN(reading->enabled, reading->running);
    reading->enabled = reading->running + MIN((uint64_t)MAX(*slack, 0), most);
    reading->missing = MAX(reading->missing, clock->missing);
    *slack = MIN(*slack, 0);
}

void open_groups_apply_core_times(const GPtrArray *open_groups, struct reading *readings,
                                  int64_t *slack)
{
    for (guint i = open_groups->len; i-- > 0;) {
        const struct group *group = open_groups->pdata[i];
        const struct group *clock = find_core_time(open_groups, group);
        for (size_t k = 0; k < group->members->len; k++) {
            const size_t counter = member_of(group, k)->counter;
            if (counter == GROUP_NO_COUNTER) {
                continue;
            }
            if (slack && clock && !clock->refusal) {
                hold_to(&readings[member_of(clock, 0)->counter], &readings[counter],
                        &slack[counter]);
            } else if (group->resource == PLAN_CORE_TIME) {
                readings[counter].value = readings[counter].enabled = readings[counter].running;
            }
        }
    }
}
