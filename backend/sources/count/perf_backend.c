/* The back end that counts through perf_event. */
#include "backend/sources/count/thread_counters.h"
#include "backend/sources/count/thread_groups.h"
#include "base/number.h"

#include <string.h>

enum {
    FEW_THREADS = 16
};

/* What is opened while counting cannot cover an orphan whose birth was not logged. */
static bool may_miss_orphan(const struct perf_backend *perf, const GArray *known)
{
    const struct open_target *target = perf->backend.live->target;
    return perf->setuid.log && !exec_log_knows_all_processes(perf->setuid.log) &&
           target->descendants && !target->launch &&
           descendants_has_adopted_beyond(target->descendants, known);
}

static bool select_perf(struct backend *backend, const struct probed_plan *probed,
                        struct schema *schema, GError **error)
{
    struct perf_backend *perf = (struct perf_backend *)backend;
    struct live *live = backend->live;
    g_autoptr(GPtrArray) wanted = probed_plan_groups(probed, &live->options);
    g_autoptr(GArray) others = live_list_processes(live);
    const bool may_miss = may_miss_orphan(perf, others);
    for (guint i = 0; i < wanted->len; i++) {
        ((struct group *)wanted->pdata[i])->may_lack_task = may_miss;
    }
    const struct attach_request request = {live->target,  others,        wanted,
                                           &live->source, NOTICE_TARGET, false};
    if (!open_groups_change(perf->groups, wanted, &request, perf->pending, error)) {
        if (live->tracker) {
            thread_groups_follow(perf); /* for breakpoints that were closed and opened again */
        }
        return false;
    }
    if (may_miss) {
        source_notify(&live->source, NOTICE_INCOMPLETE,
                      "events that are picked from now on may lack an orphan of the target");
    }
    open_groups_describe(perf->groups, live, schema);
    perf->timing[TIMING_CLOCK] = perf->timing[TIMING_COUNTERS] = NULL;

    perf->pending = live_rematch_readings(live, schema, perf->pending);
    g_free(perf->slack);
    perf->slack = g_new0(int64_t, schema->counters->len + 1);
    if (live->target->cpus && !perf->cpu_rows) {
        perf->cpu_rows = cpu_rows_new(live->target, live->options.cpu_level);
    } else if (!live->target->cpus && !perf->setuid.target) {
        setuid_check_start(&perf->setuid, live->target, &live->source,
                           !live->options.is_never_woken && !live->prober.access.refusal);
    }
    return true;
}

static bool wake_perf(struct backend *backend)
{
    struct perf_backend *perf = (struct perf_backend *)backend;
    setuid_check_read_log(&perf->setuid);
    if (number_now_ns() >= backend->wake_time) {
        thread_counters_reopen(perf);
    }
    return false;
}

/* Adds `mark` to each counter that is perf_event's. */
static void mark_counters(const struct live *live, struct reading *readings, struct reading mark)
{
    for (size_t i = 0; i < live->builder.width; i++) {
        if (probed_plan_probe(live->probed, i)->encodings->len > 0) {
            reading_add(&readings[i], &mark);
        }
    }
}

static void deny_threads(const struct perf_backend *perf)
{
    const struct live *live = perf->backend.live;
    for (guint i = 0; live->tracker && i < live->tracker->threads->len; i++) {
        const struct tracked_thread *thread = thread_tracker_at(live->tracker, i);
        if (perf->setuid.named || setuid_check_has_lost(&perf->setuid, thread->task.pid)) {
            mark_counters(live, thread->readings, (struct reading){.missing = STATUS_DENIED});
        }
    }
}

static void check_setuid(struct perf_backend *perf, struct setuid_frame frame)
{
    const uint64_t uncounted_ns = setuid_check_frame(&perf->setuid, frame);
    if (uncounted_ns > 0 || perf->setuid.named) {
        mark_counters(
            perf->backend.live, perf->pending,
            (struct reading){.enabled = uncounted_ns,
                             .missing = perf->setuid.named ? STATUS_DENIED : STATUS_SCALED});
        deny_threads(perf);
    }
}

/* Takes the status "exact" from a group's readings, which lack a part of unknown size. */
static void mark_inexact(const struct group *group, struct reading *readings)
{
    for (size_t i = 0; i < group->members->len; i++) {
        if (member_of(group, i)->counter != GROUP_NO_COUNTER) {
            readings[member_of(group, i)->counter].enabled++;
        }
    }
}

/* It comes before the frame is finished, since that lacks what a CPU did that has come online. */
static void follow_cpus(struct perf_backend *perf)
{
    struct live *live = perf->backend.live;
    for (guint i = 0; i < perf->groups->len; i++) {
        ((struct group *)perf->groups->pdata[i])->has_new_cpu = false;
    }
    g_clear_error(&perf->cpu_error);
    attach_follow_cpus(live->target, perf->groups, perf->online, &perf->cpu_error);
    for (guint i = 0; i < perf->groups->len; i++) {
        const struct group *group = perf->groups->pdata[i];
        if (group->has_new_cpu) {
            mark_inexact(group, frame_builder_readings(&live->builder, 0));
            source_notify(&live->source, NOTICE_INCOMPLETE,
                          "a CPU has come online, and is counted from the end of that interval");
        }
    }
}

static void read_perf(struct backend *backend)
{
    struct perf_backend *perf = (struct perf_backend *)backend;
    struct live *live = backend->live;
    if (perf->cpu_rows) {
        return;
    }
    const bool is_last = live->source.ended;
    /* The process's clock tells whether anything has run, so that sleeping threads need not be
     * read. But the kernel adds it up over all threads, which is wasted while many of them are
     * busy. */
    const bool skips_clock = perf->had_run && live->threads > FEW_THREADS && !is_last;
    const uint64_t clock_ns = skips_clock ? UINT64_MAX : open_target_clock_advance(live->target);
    const bool has_forks =
        open_target_has_descendants(live->target) && fork_watch_check(&perf->forks);
    const struct group_sweep sweep = {.is_idle = clock_ns == 0 && !is_last,
                                      .had_forks = has_forks || perf->had_forks};
    const uint64_t counted_ns = open_groups_read(perf->groups, sweep, perf->pending);
    perf->had_forks = has_forks;
    perf->had_run = counted_ns != 0;
    check_setuid(perf, (struct setuid_frame){clock_ns, counted_ns, sweep.had_forks});
}

static void read_threads(const struct perf_backend *perf)
{
    const struct live *live = perf->backend.live;
    /* A fork that was noticed after the total's read has read some of it again. */
    bool has_run = perf->had_run || live->source.ended;
    for (size_t i = 0; i < live->builder.width; i++) {
        has_run |= perf->pending[i].enabled > 0;
    }
    for (guint i = 0; i < perf->groups->len; i++) {
        struct group *group = perf->groups->pdata[i];
        for (guint k = 0; k < group->thread_fds->len; k++) {
            struct group_fds *fds = group->thread_fds->pdata[k];
            if (has_run || fds->thread->scope.ended) {
                open_groups_read_fds(group, fds, NULL);
            }
        }
    }
    for (guint i = 0; i < live->tracker->threads->len; i++) {
        struct tracked_thread *thread = thread_tracker_at(live->tracker, i);
        open_groups_apply_core_times(perf->groups, thread->readings, thread->slack);
        for (size_t k = 0; thread_groups_may_hide_children(perf, thread) && k < live->builder.width;
             k++) {
            struct reading *reading = &thread->readings[k];
            reading->missing = MAX(reading->missing, reading->value ? STATUS_SCALED : STATUS_EXACT);
        }
    }
}

static void finish_perf(struct backend *backend)
{
    struct perf_backend *perf = (struct perf_backend *)backend;
    struct live *live = backend->live;
    if (live->tracker) {
        read_threads(perf);
    }
    if (!perf->cpu_rows) {
        open_groups_apply_core_times(perf->groups, perf->pending, perf->slack);
        thread_counters_add_gaps(perf, perf->pending);
    }
    for (guint i = 0; i < perf->groups->len; i++) {
        const struct group *group = perf->groups->pdata[i];
        if (group->may_lack_task) {
            mark_inexact(group, perf->pending);
        }
    }
    frame_builder_add_readings(&live->builder, 0, perf->pending);
    memset(perf->pending, 0, live->builder.width * sizeof *perf->pending);
    if (perf->cpu_rows) {
        cpu_rows_fill(perf->cpu_rows, perf->groups, live->options.scopes != 0, &live->builder);
        follow_cpus(perf);
    }
}

static bool adapt_perf(struct backend *backend, GError **error)
{
    struct perf_backend *perf = (struct perf_backend *)backend;
    struct live *live = backend->live;
    if (perf->cpu_error) {
        g_propagate_error(error, g_steal_pointer(&perf->cpu_error));
        return false;
    }
    struct group *starved = open_groups_find_starved(perf->groups);
    if (!starved || live->options.one_pass || live->has_pinned_regions) {
        return true;
    }
    starved->waited_ns = 0;
    return !probed_plan_ask_less(live->probed, starved) || live_count(live, live->probed, error);
}

/* The attach has opened the groups on the main thread of each process that it found, and the log
 * knows later ones. */
static void list_processes(const struct backend *backend, GArray *pids)
{
    const struct perf_backend *perf = (const struct perf_backend *)backend;
    if (perf->setuid.log) {
        exec_log_list_processes(perf->setuid.log, pids);
    }
    const GPtrArray *groups = perf->groups;
    const struct group *group =
        groups->len > 0 && !backend->live->target->cpus ? groups->pdata[0] : NULL;
    for (size_t i = 0; group && i < group->fds->len; i++) {
        const struct group_fds *fds = group_fds_at(group, i);
        if (fds->task.tid == fds->task.pid && task_is_same(fds->task, fds->start)) {
            g_array_append_val(pids, fds->task.pid);
        }
    }
}

static uint64_t count_births(struct backend *backend)
{
    struct setuid_check *check = &((struct perf_backend *)backend)->setuid;
    setuid_check_read_log(check);
    return check->log && exec_log_knows_all_processes(check->log) ? exec_log_births(check->log)
                                                                  : BIRTHS_UNKNOWN;
}

static void follow_threads(struct backend *backend)
{
    struct perf_backend *perf = (struct perf_backend *)backend;
    if (backend->live->tracker) {
        thread_counters_choose_clock(perf);
        thread_groups_follow(perf);
        thread_counters_follow(perf);
        return;
    }
    backend->wake_time = TIME_NEVER;
    for (guint i = 0; i < perf->groups->len; i++) {
        const struct group *group = perf->groups->pdata[i];
        g_ptr_array_set_size(group->thread_fds, 0);
        for (size_t k = 0; k < group->fds->len; k++) {
            group_fds_at(group, k)->thread = NULL;
        }
    }
}

static bool add_thread(struct backend *backend, struct tracked_thread *thread)
{
    struct perf_backend *perf = (struct perf_backend *)backend;
    if (!thread_groups_add(perf, thread)) {
        return false;
    }
    thread_counters_add(perf, thread);
    return true;
}

static void note_fork(struct backend *backend, struct tracked_thread *parent, uint64_t time)
{
    thread_groups_note_fork((struct perf_backend *)backend, parent, time);
    thread_counters_note_fork((struct perf_backend *)backend, parent);
}

static void stop_thread(struct backend *backend, const struct tracked_thread *thread)
{
    thread_groups_stop((struct perf_backend *)backend, thread);
}

static void drop_ended_threads(struct backend *backend)
{
    thread_groups_drop_ended((struct perf_backend *)backend);
}

static void free_perf(struct backend *backend)
{
    struct perf_backend *perf = (struct perf_backend *)backend;
    cpu_rows_free(perf->cpu_rows);
    setuid_check_clear(&perf->setuid);
    g_ptr_array_unref(perf->groups);
    fork_watch_close(&perf->forks);
    g_clear_error(&perf->cpu_error);
    g_string_free(perf->online, true);
    g_free(perf->pending);
    g_free(perf->slack);
    g_free(perf);
}

struct backend *perf_backend_new(struct live *live)
{
    static const struct backend_ops ops = {.select = select_perf,
                                           .wake = wake_perf,
                                           .read = read_perf,
                                           .finish_read = finish_perf,
                                           .adapt = adapt_perf,
                                           .list_processes = list_processes,
                                           .count_births = count_births,
                                           .follow_threads = follow_threads,
                                           .add_thread = add_thread,
                                           .note_fork = note_fork,
                                           .stop_thread = stop_thread,
                                           .drop_ended_threads = drop_ended_threads,
                                           .free = free_perf};
    struct perf_backend *perf = g_new(struct perf_backend, 1);
    *perf = (struct perf_backend){.backend = {&ops, live, TIME_NEVER},
                                  .groups = group_list_new(),
                                  .online = g_string_new(NULL),
                                  .forks = fork_watch_open()};
    return &perf->backend;
}
