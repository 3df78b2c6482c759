/* The back end that counts through perf_event. */
#include "backend/sources/count/cpu_rows.h"
#include "backend/sources/count/setuid_check.h"
#include "backend/sources/count/thread_groups.h"
#include "base/number.h"

#include <string.h>

enum {
    FEW_THREADS = 16
};

struct perf_backend {
    struct backend backend;
    GPtrArray *groups;         /* see open_groups.h */
    struct cpu_rows *cpu_rows; /* for a target of CPUs; else NULL */
    GString *online;           /* see attach_follow_cpus */
    /* By counter: */
    struct reading *pending; /* read between frames, as from groups that were then closed */
    int64_t *slack;          /* see open_groups_apply_core_times */
    struct fork_watch forks;
    bool had_forks, had_run; /* in the last frame */
    struct setuid_check setuid;
};

static void note_refusals(const struct perf_backend *perf, struct schema *schema)
{
    for (guint i = 0; i < perf->groups->len; i++) {
        const struct group *group = perf->groups->pdata[i];
        for (size_t k = 0; group->refusal && k < group->members->len; k++) {
            const struct member *member = member_of(group, k);
            g_autofree char *reason = NULL;
            const enum status status =
                probe_explain(&perf->backend.live->prober, &member->attr, group->refusal, &reason);
            if (member->counter != GROUP_NO_COUNTER) {
                schema_set_missing(schema, member->counter, status, reason);
            }
        }
    }
}

static bool select_perf(struct backend *backend, const struct probed_plan *probed,
                        struct schema *schema, GError **error)
{
    struct perf_backend *perf = (struct perf_backend *)backend;
    struct live *live = backend->live;
    g_autoptr(GPtrArray) wanted = probed_plan_groups(probed, &live->options);
    g_autoptr(GArray) others = live_list_processes(live);
    const struct attach_request request = {live->target, others, wanted, &live->source,
                                           NOTICE_TARGET};
    if (!open_groups_change(perf->groups, wanted, &request, perf->pending, error)) {
        return false;
    }
    note_refusals(perf, schema);

    g_autofree struct reading *pending = perf->pending;
    g_autofree size_t *matches = live_match_counters(live, schema);
    perf->pending = g_new0(struct reading, schema->counters->len + 1);
    for (size_t i = 0; i < schema->counters->len; i++) {
        if (matches[i] != GROUP_NO_COUNTER) {
            perf->pending[i] = pending[matches[i]];
        }
    }
    g_free(perf->slack);
    perf->slack = g_new0(int64_t, schema->counters->len + 1);
    if (live->target->cpus && !perf->cpu_rows) {
        perf->cpu_rows = cpu_rows_new(live->target);
    }
    return true;
}

static void deny_after_setuid(const struct live *live, struct reading *total)
{
    for (size_t i = 0; i < live->builder.width; i++) {
        if (probed_plan_probe(live->probed, i)->encodings->len > 0) {
            total[i].missing = STATUS_DENIED;
            for (guint k = 0; live->tracker && k < live->tracker->threads->len; k++) {
                thread_tracker_at(live->tracker, k)->readings[i].missing = STATUS_DENIED;
            }
        }
    }
}

static void read_threads(struct perf_backend *perf, struct reading *total)
{
    struct live *live = perf->backend.live;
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
    const uint64_t counted_ns = open_groups_read(perf->groups, sweep, total);
    perf->had_forks = has_forks;
    perf->had_run = counted_ns != 0;
    open_groups_apply_core_times(perf->groups, total, perf->slack);
    if (live->tracker) {
        thread_groups_read(live->tracker, perf->groups, perf->had_run || is_last, total);
    }
    if (setuid_check_update(&perf->setuid, live->target, clock_ns, counted_ns)) {
        source_notify(&live->source, NOTICE_INCOMPLETE,
                      "process %d has run a setuid or privileged program, so the kernel has "
                      "stopped counting it; attach again with sudo hwtop -p",
                      perf->setuid.pid);
    }
    if (perf->setuid.pid) {
        deny_after_setuid(live, total);
    }
}

static void read_perf(struct backend *backend)
{
    struct perf_backend *perf = (struct perf_backend *)backend;
    struct frame_builder *builder = &backend->live->builder;
    frame_builder_add_readings(builder, 0, perf->pending);
    memset(perf->pending, 0, builder->width * sizeof *perf->pending);
    if (perf->cpu_rows) {
        cpu_rows_fill(perf->cpu_rows, perf->groups, backend->live->options.scopes != 0, builder);
    } else {
        read_threads(perf, frame_builder_readings(builder, 0));
    }
}

static bool adapt_perf(struct backend *backend, GError **error)
{
    const struct perf_backend *perf = (struct perf_backend *)backend;
    struct live *live = backend->live;
    if (live->target->cpus &&
        !attach_follow_cpus(live->target, perf->groups, perf->online, error)) {
        return false;
    }
    struct group *starved = open_groups_find_starved(perf->groups);
    if (!starved || live->options.one_pass) {
        return true;
    }
    starved->waited_ns = 0;
    return !probed_plan_ask_less(live->probed, starved) || live_count(live, live->probed, error);
}

/* The attach has opened the groups on the main thread of each process that it found. */
static void list_processes(const struct backend *backend, GArray *pids)
{
    const GPtrArray *groups = ((const struct perf_backend *)backend)->groups;
    const struct group *group =
        groups->len > 0 && !backend->live->target->cpus ? groups->pdata[0] : NULL;
    for (size_t i = 0; group && i < group->fds->len; i++) {
        const struct group_fds *fds = group_fds_at(group, i);
        if (fds->task.tid == fds->task.pid && task_is_same(fds->task, fds->start)) {
            g_array_append_val(pids, fds->task.pid);
        }
    }
}

static void follow_threads(struct backend *backend)
{
    const struct perf_backend *perf = (struct perf_backend *)backend;
    thread_groups_follow(backend->live, perf->groups, perf->pending);
}

static bool add_thread(struct backend *backend, struct tracked_thread *thread)
{
    return thread_groups_add(backend->live, ((struct perf_backend *)backend)->groups, thread);
}

static void note_fork(struct backend *backend, struct tracked_thread *parent)
{
    const struct perf_backend *perf = (struct perf_backend *)backend;
    thread_groups_note_fork(backend->live, perf->groups, parent, perf->pending);
}

static void drop_ended_threads(struct backend *backend)
{
    thread_groups_drop_ended(((struct perf_backend *)backend)->groups);
}

static void free_perf(struct backend *backend)
{
    struct perf_backend *perf = (struct perf_backend *)backend;
    cpu_rows_free(perf->cpu_rows);
    g_ptr_array_unref(perf->groups);
    fork_watch_close(&perf->forks);
    g_string_free(perf->online, true);
    g_free(perf->pending);
    g_free(perf->slack);
    g_free(perf);
}

struct backend *perf_backend_new(struct live *live)
{
    static const struct backend_ops ops = {.select = select_perf,
                                           .read = read_perf,
                                           .adapt = adapt_perf,
                                           .list_processes = list_processes,
                                           .follow_threads = follow_threads,
                                           .add_thread = add_thread,
                                           .note_fork = note_fork,
                                           .drop_ended_threads = drop_ended_threads,
                                           .free = free_perf};
    struct perf_backend *perf = g_new(struct perf_backend, 1);
    *perf = (struct perf_backend){.backend = {&ops, live, TIME_NEVER},
                                  .groups = group_list_new(),
                                  .online = g_string_new(NULL),
                                  .forks = fork_watch_open()};
    return &perf->backend;
}
