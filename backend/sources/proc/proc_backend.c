/* The back end that counts from /proc what perf_event withholds. */
#include "backend/sources/live/thread_tracker.h"
#include "base/number.h"

#include <string.h>

/* /proc is read between frames no more often than this, nor for more than 1% of the time. */
#define SAMPLE_PERIOD_NS (150 * NS_PER_MS)
#define SAMPLE_COST_FACTOR 100

struct proc_backend {
    struct backend backend;
    struct proc_counts *counts; /* NULL while no counter needs /proc */
    bool knows_threads;         /* each tracked thread has its `proc` */
};

static enum proc_count count_of(const struct backend *backend, size_t counter)
{
    return probed_plan_probe(backend->live->probed, counter)->proc;
}

static bool select_proc(struct backend *backend, const struct probed_plan *probed,
                        struct schema *schema, GError **error G_GNUC_UNUSED)
{
    struct proc_backend *proc = (struct proc_backend *)backend;
    bool is_needed = false;
    for (size_t i = 0; i < schema->counters->len; i++) {
        const struct probe *probe = probed_plan_probe(probed, i);
        if (probe->proc != PROC_NOTHING) {
            is_needed = schema_counter(schema, i)->is_scaled = true;
            schema_counter(schema, i)->reason = g_strconcat(
                "/proc forgets it when a thread or a process ends, and ", probe->reason, NULL);
        }
    }
    if (!is_needed) {
        g_clear_pointer(&proc->counts, proc_counts_free);
        backend->wake_time = TIME_NEVER;
    } else if (!proc->counts) {
        proc->counts = proc_counts_new(backend->live->target);
        backend->wake_time = number_now_ns() + SAMPLE_PERIOD_NS / 3;
    }
    return true;
}

static void sample(struct proc_backend *proc)
{
    const uint64_t start = number_now_ns();
    proc_counts_sample(proc->counts);
    const uint64_t end = number_now_ns();
    proc->backend.wake_time = end + MAX(SAMPLE_PERIOD_NS, (end - start) * SAMPLE_COST_FACTOR);
}

static bool wake_proc(struct backend *backend)
{
    if (number_now_ns() >= backend->wake_time) {
        sample((struct proc_backend *)backend);
    }
    return false;
}

/* What a thread has done from `before` to `now`, for each counter of this back end. */
static void add_difference(const struct backend *backend, const uint64_t *before,
                           const uint64_t *now, struct reading *readings)
{
    const uint64_t time = now[PROC_CPU_TIME] - before[PROC_CPU_TIME];
    for (size_t i = 0; i < backend->live->tracker->width; i++) {
        const enum proc_count count = count_of(backend, i);
        if (count != PROC_NOTHING) {
            reading_add(&readings[i],
                        &(struct reading){MAX(now[count], before[count]) - before[count], time,
                                          time, STATUS_EXACT});
        }
    }
}

static void read_thread(const struct backend *backend, struct tracked_thread *thread)
{
    uint64_t now[PROC_NOTHING];
    if (proc_counts_of_thread(thread->task, now) &&
        now[PROC_CPU_TIME] >= thread->proc[PROC_CPU_TIME]) {
        add_difference(backend, thread->proc, now, thread->readings);
        memcpy(thread->proc, now, sizeof now);
        return;
    }
    /* It has gone, and its last counts with it. A nanosecond that was not counted says so. */
    thread->scope.ended = true;
    for (size_t i = 0; i < backend->live->tracker->width; i++) {
        thread->readings[i].enabled += count_of(backend, i) != PROC_NOTHING;
    }
}

static void read_proc(struct backend *backend)
{
    struct proc_backend *proc = (struct proc_backend *)backend;
    struct live *live = backend->live;
    if (!proc->counts) {
        return;
    }
    struct reading counts[PROC_NOTHING];
    sample(proc);
    proc_counts_take(proc->counts, counts);
    for (size_t i = 0; i < live->builder.width; i++) {
        const enum proc_count count = count_of(backend, i);
        if (count != PROC_NOTHING) {
            frame_builder_readings(&live->builder, 0)[i] = counts[count];
        }
        if (count != PROC_NOTHING && counts[count].missing) {
            const struct counter *counter = schema_counter(live->source.schema, i);
            source_add_notice(&live->source,
                              notice_new(NOTICE_INCOMPLETE, counter->reason,
                                         g_strdup_printf("cannot count all %s: %s", counter->name,
                                                         counter->reason)));
        }
    }
    const bool has_run = counts[PROC_CPU_TIME].enabled > 0 || live->source.ended;
    for (guint i = 0; live->tracker && i < live->tracker->threads->len; i++) {
        struct tracked_thread *thread = thread_tracker_at(live->tracker, i);
        if (has_run || thread->scope.ended) {
            read_thread(backend, thread);
        }
    }
}

static void follow_threads(struct backend *backend)
{
    struct proc_backend *proc = (struct proc_backend *)backend;
    const struct thread_tracker *tracker = proc->counts ? backend->live->tracker : NULL;
    for (guint i = 0; tracker && !proc->knows_threads && i < tracker->threads->len; i++) {
        struct tracked_thread *thread = thread_tracker_at(tracker, i);
        proc_counts_of_thread(thread->task, thread->proc);
    }
    proc->knows_threads = tracker != NULL;
}

static bool add_thread(struct backend *backend, struct tracked_thread *thread)
{
    if (((struct proc_backend *)backend)->counts &&
        proc_counts_of_thread(thread->task, thread->proc)) {
        add_difference(backend, (const uint64_t[PROC_NOTHING]){0}, thread->proc, thread->claims);
    }
    return true;
}

static void free_proc(struct backend *backend)
{
    proc_counts_free(((struct proc_backend *)backend)->counts);
    g_free(backend);
}

struct backend *proc_backend_new(struct live *live)
{
    static const struct backend_ops ops = {.select = select_proc,
                                           .wake = wake_proc,
                                           .read = read_proc,
                                           .follow_threads = follow_threads,
                                           .add_thread = add_thread,
                                           .free = free_proc};
    struct proc_backend *proc = g_new(struct proc_backend, 1);
    *proc = (struct proc_backend){.backend = {&ops, live, TIME_NEVER}};
    return &proc->backend;
}
