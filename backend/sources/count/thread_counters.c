#include "backend/sources/count/thread_counters.h"

#include "backend/sources/count/thread_groups.h"
#include "base/number.h"

#include <string.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

/* Threads tend to be created together, so a reopening that follows another waits this long for
 * more. */
#define REOPEN_DELAY_NS (2 * NS_PER_MS)
/* For the budget of reopenings. Each counts as LEAST_COST_NS at least, which bounds how often the
 * target has a gap. */
#define BURST_NS (100 * NS_PER_MS)
#define LEAST_COST_NS (5 * NS_PER_MS)
/* However costly the last reopenings were, the next waits no longer than this, or than it costs
 * times PAUSE_PARTS. */
#define LONGEST_PAUSE_NS (500 * NS_PER_MS)
#define PAUSE_PARTS 20
/* Before Linux 6.2, software and hardware groups have clocks of their own, which drift apart. Up to
 * one part in this many is put down to that, if no process can have been missed. */
#define DRIFT_PARTS 50

static struct group *find_group(const struct perf_backend *perf, bool takes_counters)
{
    for (guint i = 0; i < perf->groups->len; i++) {
        struct group *group = perf->groups->pdata[i];
        if (!group->refusal && group->resource != PLAN_CORE_TIME &&
            (takes_counters ? group_takes_counters(group) : group->resource == PLAN_UNLIMITED)) {
            return group;
        }
    }
    return NULL;
}

static bool attach(const struct perf_backend *perf, const GPtrArray *groups, bool is_replacement)
{
    struct live *live = perf->backend.live;
    g_autoptr(GArray) others = live_list_processes(live);
    g_autoptr(GError) error = NULL;
    const bool is_open =
        attach_threads(&(struct attach_request){live->target, others, groups, &live->source,
                                                NOTICE_TARGET, is_replacement},
                       &error);
    if (error && !open_target_check_end(live->target)) {
        source_notify(&live->source, NOTICE_TARGET,
                      "new threads get no hardware counts of their own: %s", error->message);
    }
    return is_open;
}

/* Reads the clock after the counters, so that it has seen all that they have. From then on it gets
 * ahead of them only by what they miss, since a frame reads it first. Returns its lead so far. */
static int64_t align_with_clock(const struct perf_backend *perf)
{
    struct group *clock = perf->timing[TIMING_CLOCK], *counters = perf->timing[TIMING_COUNTERS];
    open_groups_read_group(counters, perf->pending);
    open_groups_read_group(clock, perf->pending);
    const int64_t lead = (int64_t)(clock->enabled_ns - counters->enabled_ns);
    counters->enabled_ns = clock->enabled_ns;
    return lead;
}

void thread_counters_choose_clock(struct perf_backend *perf)
{
    struct group *counters = find_group(perf, true);
    if (counters && !find_group(perf, false) &&
        perf->backend.live->target->request->kind != TARGET_THREADS) {
        g_autoptr(GPtrArray) added = group_list_new();
        struct group *clock = group_new((struct group){.resource = PLAN_UNLIMITED});
        const struct member dummy = {.attr = perf_dummy(), .counter = GROUP_NO_COUNTER};
        g_array_append_val(clock->members, dummy);
        g_ptr_array_add(added, clock);
        if (attach(perf, added, false)) {
            g_ptr_array_add(perf->groups, g_ptr_array_steal_index(added, 0));
            open_groups_sort(perf->groups);
        }
    }
    const bool are_new = !perf->timing[TIMING_CLOCK];
    perf->budget.burst_ns = BURST_NS;
    perf->timing[TIMING_COUNTERS] = counters;
    perf->timing[TIMING_CLOCK] = counters ? find_group(perf, false) : NULL;
    for (guint i = 0; i < perf->groups->len; i++) {
        struct group *group = perf->groups->pdata[i];
        group->timing = TIMING_NONE;
    }
    for (enum group_timing timing = 0; timing < TIMING_NONE; timing++) {
        if (perf->timing[timing]) {
            perf->timing[timing]->timing = timing;
        }
    }
    if (perf->timing[TIMING_CLOCK] && !perf->reopen_time) {
        counters->enabled_ns = perf->timing[TIMING_CLOCK]->enabled_ns;
    } else if (perf->timing[TIMING_CLOCK] && are_new) {
        align_with_clock(perf);
    }
}

static void plan_reopening(struct perf_backend *perf)
{
    if (perf->timing[TIMING_CLOCK] && perf->backend.wake_time == TIME_NEVER) {
        perf->backend.wake_time =
            MAX(perf->reopen_time + REOPEN_DELAY_NS, budget_next_time(&perf->budget));
    }
}

/* Gives the counters' fds to the threads that they were opened on, where those have them to
 * themselves. */
static void assign_fds(const struct perf_backend *perf)
{
    const struct thread_tracker *tracker = perf->backend.live->tracker;
    for (guint i = 0; i < perf->groups->len; i++) {
        const struct group *group = perf->groups->pdata[i];
        for (size_t k = 0; group_takes_counters(group) && k < group->fds->len; k++) {
            struct group_fds *fds = group_fds_at(group, k);
            struct tracked_thread *thread = thread_tracker_find(tracker, fds->task.tid);
            if (thread && thread->counters == COUNTERS_OWN && thread->start == fds->start) {
                fds->thread = thread;
            }
        }
    }
}

/* Nothing tells of the forks of a thread without a log, so it has to be counted twice. */
static bool needs_counting_twice(const struct perf_backend *perf,
                                 const struct tracked_thread *thread)
{
    return !thread->has_exited && perf->backend.live->target->request->kind != TARGET_THREADS &&
           (!thread->log.control ||
            (!perf->timing[TIMING_CLOCK] && thread->counters == COUNTERS_SHARED));
}

static void count_twice(const struct perf_backend *perf, struct tracked_thread *thread)
{
    thread->counters = COUNTERS_TWICE;
    /* Core times go last, so that they never cover more than the counters that they measure. */
    for (guint i = perf->groups->len; i-- > 0;) {
        struct group *group = perf->groups->pdata[i];
        if (group_takes_counters(group)) {
            thread_groups_take_fds(perf, group, thread);
            thread_groups_open(perf, group, thread);
        }
    }
}

/* How many of the tracked threads the counters have been opened on. */
static size_t count_roots(const struct perf_backend *perf)
{
    const struct group *group = perf->timing[TIMING_COUNTERS];
    size_t count = 0;
    for (size_t i = 0; i < group->fds->len; i++) {
        const struct group_fds *fds = group_fds_at(group, i);
        const struct tracked_thread *thread =
            thread_tracker_find(perf->backend.live->tracker, fds->task.tid);
        count += thread && thread->start == fds->start;
    }
    return count;
}

void thread_counters_follow(struct perf_backend *perf)
{
    const struct thread_tracker *tracker = perf->backend.live->tracker;
    const bool has_counters = perf->timing[TIMING_COUNTERS] != NULL;
    const bool any_inherited =
        tracker->is_new && perf->backend.live->target->request->kind != TARGET_THREADS &&
        (tracker->had_untracked || (has_counters && count_roots(perf) < tracker->threads->len));
    perf->backend.wake_time = TIME_NEVER;
    for (guint i = 0; i < tracker->threads->len; i++) {
        struct tracked_thread *thread = thread_tracker_at(tracker, i);
        thread->enabled_ns[TIMING_CLOCK] = thread->enabled_ns[TIMING_COUNTERS] = thread->gap_ns = 0;
        if (tracker->is_new) {
            thread->counters = any_inherited ? COUNTERS_SHARED : COUNTERS_OWN;
        }
        if (has_counters && thread->counters != COUNTERS_TWICE &&
            needs_counting_twice(perf, thread)) {
            count_twice(perf, thread);
        } else if (thread->counters == COUNTERS_SHARED) {
            plan_reopening(perf);
        }
    }
    for (guint i = perf->groups->len; !tracker->is_new && i-- > 0;) {
        if (group_takes_counters(perf->groups->pdata[i])) {
            thread_groups_open_missing(perf, perf->groups->pdata[i]);
        }
    }
    assign_fds(perf);
}

void thread_counters_add(struct perf_backend *perf, struct tracked_thread *thread)
{
    thread->counters = COUNTERS_SHARED;
    plan_reopening(perf);
}

/* How much longer the clock has seen the thread run than its counters have, since the last call.
 * It is negative where the counters have seen its children run too. */
static int64_t take_lead(struct tracked_thread *thread)
{
    const int64_t lead =
        (int64_t)(thread->enabled_ns[TIMING_CLOCK] - thread->enabled_ns[TIMING_COUNTERS]);
    thread->enabled_ns[TIMING_COUNTERS] = thread->enabled_ns[TIMING_CLOCK];
    return lead;
}

/* A reading holds `others_ns` of other threads' time. Afterwards its estimate is the thread's share
 * by time, and its coverage is that share too. A core time, which is to become the time enabled of
 * other readings, shrinks only as their time enabled does. */
static void take_out_others(struct reading *reading, uint64_t others_ns, bool is_core_time)
{
    const uint64_t own_ns = reading->enabled - MIN(reading->enabled, others_ns);
    const double share = reading->enabled ? (double)own_ns / (double)reading->enabled : 1;
    const double factor = is_core_time ? share : share * share;
    reading->value = (uint64_t)((double)reading->value * factor);
    reading->running = (uint64_t)((double)reading->running * factor);
    reading->enabled = own_ns;
    reading->missing = MAX(reading->missing, STATUS_SCALED);
}

void thread_counters_note_fork(struct perf_backend *perf, struct tracked_thread *parent)
{
    if (parent->counters == COUNTERS_OWN) {
        parent->counters = COUNTERS_SHARED;
        for (guint i = 0; i < perf->groups->len; i++) {
            if (group_takes_counters(perf->groups->pdata[i])) {
                thread_groups_take_fds(perf, perf->groups->pdata[i], parent);
            }
        }
        if (perf->timing[TIMING_CLOCK]) {
            thread_groups_read(perf->timing[TIMING_CLOCK], parent);
        }
        const int64_t lead = take_lead(parent);
        for (guint i = 0; lead < 0 && i < perf->groups->len; i++) {
            const struct group *group = perf->groups->pdata[i];
            for (size_t k = 0; group_takes_counters(group) && k < group->members->len; k++) {
                if (member_of(group, k)->counter != GROUP_NO_COUNTER) {
                    take_out_others(&parent->readings[member_of(group, k)->counter],
                                    (uint64_t)-lead, group->resource == PLAN_CORE_TIME);
                }
            }
        }
    }
    plan_reopening(perf);
}

static void switch_all(const struct group *group, unsigned long request)
{
    for (size_t i = 0; i < group->fds->len; i++) {
        ioctl(group_fds_at(group, i)->leader, request, 0);
    }
}

/* `old` and `fresh` have the same groups. Afterwards `old` has the new fds, and `fresh` the old
 * ones. */
static void exchange(struct perf_backend *perf, const GPtrArray *old, const GPtrArray *fresh)
{
    const struct thread_tracker *tracker = perf->backend.live->tracker;
    struct group *clock = perf->timing[TIMING_CLOCK], *counters = perf->timing[TIMING_COUNTERS];
    open_groups_read_group(clock, perf->pending);
    const uint64_t total_before = clock->enabled_ns;
    g_autofree uint64_t *before = g_new(uint64_t, tracker->threads->len + 1);
    for (guint i = 0; i < tracker->threads->len; i++) {
        before[i] = thread_tracker_at(tracker, i)->enabled_ns[TIMING_CLOCK];
    }
    for (guint i = 0; i < old->len; i++) {
        switch_all(old->pdata[i], PERF_EVENT_IOC_DISABLE);
    }
    for (guint i = fresh->len; i-- > 0;) {
        switch_all(fresh->pdata[i], PERF_EVENT_IOC_ENABLE);
    }
    for (guint i = 0; i < old->len; i++) {
        struct group *group = old->pdata[i], *other = fresh->pdata[i];
        open_groups_read_group(group, perf->pending);
        GPtrArray *fds = group->fds;
        group->fds = other->fds;
        other->fds = fds;
        group->may_lack_task &= perf->timing[TIMING_CLOCK]->may_lack_task;
    }
    g_autofree bool *was_shared = g_new(bool, tracker->threads->len + 1);
    for (guint i = 0; i < tracker->threads->len; i++) {
        was_shared[i] = thread_tracker_at(tracker, i)->counters == COUNTERS_SHARED;
    }
    for (size_t i = 0; i < counters->fds->len; i++) {
        struct tracked_thread *thread =
            thread_tracker_find(tracker, group_fds_at(counters, i)->task.tid);
        if (thread && thread->counters == COUNTERS_SHARED && thread->log.control) {
            thread->counters = COUNTERS_OWN;
        }
    }
    assign_fds(perf);
    open_groups_read_group(clock, perf->pending);
    for (guint i = 0; i < old->len; i++) {
        open_groups_read_group(old->pdata[i], perf->pending);
    }

    /* The reads are too far apart to show a very short gap, so whatever ran meanwhile has one. */
    for (guint i = 0; i < tracker->threads->len; i++) {
        struct tracked_thread *thread = thread_tracker_at(tracker, i);
        const int64_t least = thread->enabled_ns[TIMING_CLOCK] > before[i];
        const int64_t lead = take_lead(thread);
        thread->gap_ns += least || was_shared[i] ? (uint64_t)MAX(lead, least) : 0;
    }
    const int64_t lead = align_with_clock(perf);
    perf->gap_ns += (uint64_t)MAX(lead, clock->enabled_ns > total_before);
}

static void reopen(struct perf_backend *perf)
{
    g_autoptr(GPtrArray) old = g_ptr_array_new();
    g_autoptr(GPtrArray) fresh = group_list_new();
    for (guint i = 0; i < perf->groups->len; i++) {
        struct group *group = perf->groups->pdata[i];
        if (group_takes_counters(group) && !group->refusal) {
            struct group *copy = group_new((struct group){.resource = group->resource});
            g_array_append_vals(copy->members, group->members->data, group->members->len);
            g_ptr_array_add(old, group);
            g_ptr_array_add(fresh, copy);
        }
    }
    bool is_open = attach(perf, fresh, true);
    for (guint i = 0; i < fresh->len; i++) {
        is_open &= !((const struct group *)fresh->pdata[i])->refusal;
    }
    if (is_open) {
        exchange(perf, old, fresh);
    }
}

void thread_counters_reopen(struct perf_backend *perf)
{
    const struct thread_tracker *tracker = perf->backend.live->tracker;
    const uint64_t start = number_own_cpu_ns();
    reopen(perf);
    const uint64_t cost = MAX(number_own_cpu_ns() - start, LEAST_COST_NS);
    perf->reopen_time = number_now_ns();
    budget_charge(&perf->budget, cost, MAX(LONGEST_PAUSE_NS, cost * PAUSE_PARTS));
    perf->backend.wake_time = TIME_NEVER;
    for (guint i = 0; i < tracker->threads->len; i++) {
        const struct tracked_thread *thread = thread_tracker_at(tracker, i);
        if (thread->counters == COUNTERS_SHARED && !thread->has_exited) {
            plan_reopening(perf);
        }
    }
}

/* On a hybrid machine nothing tells on which type of core a gap was spent, so it is shared out as
 * the counted time was, or else evenly. */
static void add_gap(const struct perf_backend *perf, struct reading *readings, uint64_t gap_ns)
{
    double by_type[MACHINE_MAX_CORE_TYPES] = {0}, all = 0;
    for (guint i = 0; i < perf->groups->len; i++) {
        const struct group *group = perf->groups->pdata[i];
        if (group->resource == PLAN_CORE_TIME) {
            all += by_type[group->core_type] =
                1 + (double)readings[member_of(group, 0)->counter].running;
        }
    }
    for (guint i = 0; i < perf->groups->len; i++) {
        const struct group *group = perf->groups->pdata[i];
        const bool is_by_type = all > 0 && group->resource != PLAN_OTHER_PMU;
        const uint64_t share =
            is_by_type ? (uint64_t)((double)gap_ns * by_type[group->core_type] / all + 0.5)
                       : gap_ns;
        for (size_t k = 0; group_takes_counters(group) && k < group->members->len; k++) {
            if (member_of(group, k)->counter != GROUP_NO_COUNTER) {
                readings[member_of(group, k)->counter].enabled += share;
            }
        }
    }
}

/* The longest lead of the clock in this frame that is no sign of a missed thread. */
static uint64_t allowed_drift_ns(const struct perf_backend *perf)
{
    const struct exec_log *log = perf->setuid.log;
    const bool knows_all =
        perf->backend.live->target->launch || (log && exec_log_knows_all_processes(log));
    struct utsname system;
    return knows_all && uname(&system) == 0 && strverscmp(system.release, "6.2") < 0
               ? perf->timing[TIMING_CLOCK]->last.enabled / DRIFT_PARTS
               : 0;
}

void thread_counters_add_gaps(struct perf_backend *perf, struct reading *total)
{
    const struct thread_tracker *tracker = perf->backend.live->tracker;
    struct group *clock = perf->timing[TIMING_CLOCK], *counters = perf->timing[TIMING_COUNTERS];
    for (guint i = 0; counters && tracker && i < tracker->threads->len; i++) {
        struct tracked_thread *thread = thread_tracker_at(tracker, i);
        const int64_t lead = take_lead(thread);
        if (thread->counters == COUNTERS_SHARED) {
            thread->gap_ns += (uint64_t)MAX(lead, 0);
            if (needs_counting_twice(perf, thread)) {
                thread->gap_ns++;
                count_twice(perf, thread);
            }
        }
        if (thread->gap_ns > 0) {
            add_gap(perf, thread->readings, thread->gap_ns);
            thread->gap_ns = 0;
        }
    }
    /* A reopening may miss a thread, such as an orphan that hwtop never saw. The clock alone counts
     * it then. */
    if (perf->reopen_time && clock && counters && clock->enabled_ns > counters->enabled_ns) {
        const uint64_t lead = clock->enabled_ns - counters->enabled_ns;
        perf->gap_ns += lead > allowed_drift_ns(perf) ? lead : 0;
        counters->enabled_ns = clock->enabled_ns;
    }
    if (perf->gap_ns > 0) {
        add_gap(perf, total, perf->gap_ns);
        perf->gap_ns = 0;
    }
}
