#include "backend/sources/count/open_groups.h"

#include "backend/sources/live/thread_tracker.h"
#include "base/number.h"

#include <string.h>

/* The kernel rotates multiplexed groups every 1 to 10 ms. */
#define LONGEST_TURN_NS (20 * NS_PER_MS)
/* Two groups are not read at one instant, so their times may differ by one part in this many. */
#define TURN_SKEW_PARTS 50

/* The next struct group_fds is fetched into the cache while the kernel reads this one. */
enum {
    CACHE_LINE_SIZE = 64,
    PREFETCH_SIZE = 3 * CACHE_LINE_SIZE
};

/* Whether an open group serves the new plan, and which counters its members then are. */
struct reuse {
    bool is_kept;
    size_t counters[];
};

static bool is_same_event(const struct member *a, const struct member *b)
{
    return memcmp(&a->attr, &b->attr, sizeof a->attr) == 0;
}

/* Takes out of `wanted` those members that `open` counts already. Software events may stay in any
 * group, as they are never multiplexed; other groups must match as a whole. */
static void reuse_members(const struct group *open, struct reuse *reuse, struct group *wanted)
{
    const bool is_whole = wanted->resource != PLAN_UNLIMITED;
    if (open->refusal || open->resource != wanted->resource ||
        g_strcmp0(open->cpus, wanted->cpus) != 0 ||
        (is_whole && (reuse->is_kept || open->members->len != wanted->members->len))) {
        return;
    }
    for (guint i = 0; is_whole && i < open->members->len; i++) {
        if (!is_same_event(member_of(open, i), member_of(wanted, i))) {
            return;
        }
    }
    for (guint i = 0; i < open->members->len; i++) {
        for (guint k = 0; reuse->counters[i] == GROUP_NO_COUNTER && k < wanted->members->len; k++) {
            if (is_same_event(member_of(open, i), member_of(wanted, k))) {
                reuse->counters[i] = member_of(wanted, k)->counter;
                reuse->is_kept = true;
                g_array_remove_index(wanted->members, k);
                break;
            }
        }
    }
}

/* Returns a struct reuse for each open group, and leaves in `wanted` what has to be opened. */
static GPtrArray *reuse_open(const GPtrArray *open_groups, GPtrArray *wanted)
{
    GPtrArray *reuses = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < open_groups->len; i++) {
        const struct group *open = open_groups->pdata[i];
        struct reuse *reuse = g_malloc0(sizeof *reuse + open->members->len * sizeof(size_t));
        for (guint k = 0; k < open->members->len; k++) {
            reuse->counters[k] = GROUP_NO_COUNTER;
        }
        for (guint k = 0; k < wanted->len; k++) {
            reuse_members(open, reuse, wanted->pdata[k]);
        }
        g_ptr_array_add(reuses, reuse);
    }
    for (guint i = wanted->len; i-- > 0;) {
        if (((const struct group *)wanted->pdata[i])->members->len == 0) {
            g_ptr_array_remove_index(wanted, i);
        }
    }
    return reuses;
}

/* A cgroup's groups need two members, to show when their CPU has been offline: see attach_cpus.c.
 */
static void add_second_members(const GPtrArray *groups)
{
    for (guint i = 0; i < groups->len; i++) {
        const struct group *group = groups->pdata[i];
        if (group->members->len == 1) {
            const struct member dummy = {.attr = perf_dummy(), .counter = GROUP_NO_COUNTER};
            g_array_append_val(group->members, dummy);
        }
    }
}

static void discard_counts(const struct group *group)
{
    for (size_t i = 0; i < group->fds->len; i++) {
        group_fds_read(group, group_fds_at(group, i), NULL, NULL);
    }
}

static int rank_of(const struct group *group)
{
    return group->resource == PLAN_CORE_TIME ? 0 : group->resource == PLAN_UNLIMITED ? 1 : 2;
}

static int by_rank(const void *a, const void *b)
{
    return rank_of(*(const struct group *const *)a) - rank_of(*(const struct group *const *)b);
}

void open_groups_sort(GPtrArray *open_groups)
{
    g_ptr_array_sort(open_groups, by_rank);
}

bool open_groups_change(GPtrArray *open_groups, GPtrArray *wanted,
                        const struct attach_request *request, struct reading *pending,
                        GError **error)
{
    g_assert(request->groups == wanted);
    if (request->target->cgroup >= 0) {
        add_second_members(wanted);
    }
    g_autoptr(GPtrArray) reuses = reuse_open(open_groups, wanted);
    g_autoptr(GPtrArray) closed = g_ptr_array_new();
    for (guint i = 0; i < open_groups->len; i++) {
        struct group *group = open_groups->pdata[i];
        if (group->resource == PLAN_BREAKPOINTS && !((struct reuse *)reuses->pdata[i])->is_kept) {
            open_groups_read_group(group, pending);
            g_ptr_array_add(closed, group);
            g_ptr_array_set_size(group->fds, 0);
            g_ptr_array_set_size(group->thread_fds, 0);
        }
    }
    if (!attach_groups(request, error)) {
        g_ptr_array_set_size(wanted, 0);
        struct attach_request again = *request;
        again.groups = closed;
        attach_groups(&again, NULL);
        for (guint i = 0; i < closed->len; i++) {
            discard_counts(closed->pdata[i]);
        }
        return false;
    }
    /* The new groups count from the moment at which the old ones are last read. */
    for (guint i = 0; !open_target_awaits_exec(request->target) && i < wanted->len; i++) {
        discard_counts(wanted->pdata[wanted->len - 1 - i]);
    }
    for (guint i = 0; i < open_groups->len; i++) {
        if (!((struct reuse *)reuses->pdata[i])->is_kept) {
            open_groups_read_group(open_groups->pdata[i], pending);
        }
    }
    for (guint i = open_groups->len; i-- > 0;) {
        const struct reuse *reuse = reuses->pdata[i];
        const struct group *group = open_groups->pdata[i];
        for (guint k = 0; k < group->members->len; k++) {
            member_of(group, k)->counter = reuse->counters[k];
        }
        if (!reuse->is_kept) {
            g_ptr_array_remove_index(open_groups, i);
        }
    }
    while (wanted->len > 0) {
        g_ptr_array_add(open_groups, g_ptr_array_steal_index(wanted, 0));
    }
    open_groups_sort(open_groups);
    return true;
}

void open_groups_describe(const GPtrArray *open_groups, const struct live *live,
                          struct schema *schema)
{
    for (guint i = 0; i < open_groups->len; i++) {
        const struct group *group = open_groups->pdata[i];
        for (size_t k = 0; k < group->members->len; k++) {
            const struct member *member = member_of(group, k);
            if (member->counter == GROUP_NO_COUNTER) {
                continue;
            }
            /* What is never multiplexed comes in bursts, so a part that was missed is not
             * estimated. */
            schema_counter(schema, member->counter)->is_scaled =
                !group_takes_counters(group) || live->options.is_unscaled;
            if (group->refusal) {
                g_autofree char *reason = NULL;
                const enum status status =
                    probe_explain(&live->prober, &member->attr, group->refusal, &reason);
                schema_set_missing(schema, member->counter, status, reason);
            }
        }
    }
}

struct group_times open_groups_read_fds(struct group *group, struct group_fds *fds,
                                        struct reading *total)
{
    struct tracked_thread *thread = fds->thread;
    const bool had_run = fds->has_run;
    const struct group_times times =
        group_fds_read(group, fds, total, thread ? thread->readings : NULL);
    fds->has_run |= had_run; /* a read between frames must not hide that from the next frame */
    if (total) {
        group->enabled_ns += times.enabled;
        group_times_add(&group->next, times);
    }
    if (thread && group->timing != TIMING_NONE) {
        thread->enabled_ns[group->timing] += times.enabled;
    }
    return times;
}

void open_groups_read_group(struct group *group, struct reading *total)
{
    for (size_t i = 0; i < group->fds->len; i++) {
        open_groups_read_fds(group, group_fds_at(group, i), total);
    }
    for (guint i = 0; i < group->thread_fds->len; i++) {
        open_groups_read_fds(group, group->thread_fds->pdata[i], NULL);
    }
}

uint64_t open_groups_read(const GPtrArray *open_groups, struct group_sweep sweep,
                          struct reading *readings)
{
    uint64_t time_ns = UINT64_MAX;
    for (guint i = 0; i < open_groups->len; i++) {
        struct group *group = open_groups->pdata[i];
        for (size_t k = 0; k < group->fds->len; k++) {
            struct group_fds *fds = group_fds_at(group, k);
            const char *next = (const char *)group_fds_at(group, MIN(k + 1, group->fds->len - 1));
            for (size_t offset = 0; offset < PREFETCH_SIZE; offset += CACHE_LINE_SIZE) {
                __builtin_prefetch(next + offset);
            }
            fds->may_have_children |= fds->has_run && sweep.had_forks;
            if (!sweep.is_idle || fds->has_run || fds->may_have_children) {
                fds->has_run = false;
                open_groups_read_fds(group, fds, readings);
            }
        }
        group->last = group->next;
        group->next = (struct group_times){0};
        if (group->fds->len > 0 && group->resource != PLAN_CORE_TIME) {
            time_ns = MAX(time_ns == UINT64_MAX ? 0 : time_ns, group->last.enabled);
        }
    }
    return time_ns;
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

/* The kernel rotates groups on a timer, which may never fire in a thread that runs only for
 * moments. So if another group has run all the time that this one waited, there was no rotation,
 * and a smaller group would wait just the same. */
static bool had_no_rotation(const GPtrArray *open_groups, const struct group *waiting,
                            uint64_t wait)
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
        } else if (group->resource != PLAN_CORE || !had_no_rotation(open_groups, group, wait)) {
            group->waited_ns += wait;
        }
        if (!starved && group->members->len > 1 &&
            group->waited_ns > LONGEST_TURN_NS * open_groups->len) {
            starved = group;
        }
    }
    return starved;
}

/* Cuts a reading's time enabled down to the core time. That is read a moment before the counter, so
 * the counter may seem to have run for longer; `slack` carries the excess to the next frame, where
 * it seems to have run for less. A group that always ran thus stays exact. */
static void limit_to_core_time(const struct reading *clock, struct reading *reading, int64_t *slack)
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
                limit_to_core_time(&readings[member_of(clock, 0)->counter], &readings[counter],
                                   &slack[counter]);
            } else if (group->resource == PLAN_CORE_TIME) {
                readings[counter].value = readings[counter].enabled = readings[counter].running;
            }
        }
    }
}
