/* The back end that counts from /proc what perf_event lacks or withholds. */
#include "backend/sources/live/thread_tracker.h"
#include "backend/sources/proc/switch_log.h"
#include "base/number.h"

#include <string.h>
#include <sys/ioctl.h>

/* /proc is read between frames no more often than this, nor for more than 1% of the time. */
#define SAMPLE_PERIOD_NS (150 * NS_PER_MS)
#define SAMPLE_COST_FACTOR 100
/* What a command's resource usage tells at its end needs few looks before that. */
#define USAGE_PERIOD_NS NS_PER_SECOND
#define USAGE_BITS (PROC_BIT(PROC_USER_TIME) | PROC_BIT(PROC_SYSTEM_TIME) | PROC_BIT(PROC_PEAK_RSS))
/* Those that a thread's own files give. Its time in each mode is the states back end's to give. */
#define THREAD_BITS (~(PROC_MEMORY_BITS | USAGE_BITS | PROC_BIT(PROC_NOTHING)))

enum {
    /* Only so many threads at once get a switch log, since each takes locked memory. */
    MAX_SWITCH_LOGS = 64,
    MAX_FIRST_READS = 2
};

struct proc_backend {
    struct backend backend;
    struct proc_counts *counts; /* NULL while no counter needs /proc */
    unsigned wanted;            /* PROC_BITs */
    uint64_t period_ns;         /* between samples, at least */
    bool knows_threads;         /* each tracked thread has its `proc` */
    bool wants_switches;        /* they are counted here, and perf_event can log them */
    uint64_t cpu_ns;            /* the target's, in the frame that is being made */
    uint64_t orphans_ns;        /* see proc_counts_search_orphans; since the last frame */
};

static enum proc_count count_of(const struct backend *backend, size_t counter)
{
    return probed_plan_probe(backend->live->probed, counter)->proc;
}

/* The source of times leaves them to the total, since they take four files for each thread. */
static unsigned thread_bits(const struct backend *backend)
{
    return backend->live->owner ? 0 : THREAD_BITS;
}

/* As count_of, or PROC_NOTHING for what is not read thread by thread. */
static enum proc_count thread_count_of(const struct backend *backend, size_t counter)
{
    const enum proc_count count = count_of(backend, counter);
    return PROC_BIT(count) & thread_bits(backend) ? count : PROC_NOTHING;
}

static char *explain_gaps(const struct probe *probe)
{
    switch (probe->task) {
    case TASK_NO_EVENT:
        return g_strconcat("/proc forgets it when a thread or a process ends, and ", probe->reason,
                           NULL);
    case TASK_PEAK_RSS:
        return g_strdup("the command's peak is hidden by that of the process that started it");
    case TASK_READ_BYTES:
    case TASK_WRITE_BYTES:
        return g_strdup("/proc shows it only while a task lives, to a user who may trace it");
    default:
        return g_strdup("/proc forgets it when a thread or a process ends");
    }
}

static bool select_proc(struct backend *backend, const struct probed_plan *probed,
                        struct schema *schema, GError **error G_GNUC_UNUSED)
{
    struct proc_backend *proc = (struct proc_backend *)backend;
    const unsigned before = proc->wanted;
    proc->wanted = 0;
    proc->wants_switches = false;
    for (size_t i = 0; i < schema->counters->len; i++) {
        const struct probe *probe = probed_plan_probe(probed, i);
        proc->wants_switches |=
            probe->proc == PROC_SWITCHES && !backend->live->prober.access.refusal;
        if (probe->proc != PROC_NOTHING) {
            proc->wanted |= PROC_BIT(probe->proc);
            schema_counter(schema, i)->is_scaled = true;
            g_free(schema_counter(schema, i)->reason);
            schema_counter(schema, i)->reason = explain_gaps(probe);
        }
    }
    const struct open_target *target = backend->live->target;
    proc->period_ns =
        target->launch && !(proc->wanted & ~USAGE_BITS) ? USAGE_PERIOD_NS : SAMPLE_PERIOD_NS;
    proc->knows_threads &= !(proc->wanted & ~before & THREAD_BITS);
    if (!proc->wanted) {
        g_clear_pointer(&proc->counts, proc_counts_free);
        backend->wake_time = TIME_NEVER;
    } else if (!proc->counts) {
        proc->counts = proc_counts_new(backend->live, proc->wanted);
        backend->wake_time = number_now_ns() + proc->period_ns / 3;
    } else {
        proc_counts_change(proc->counts, proc->wanted);
    }
    return true;
}

static void sample(struct proc_backend *proc)
{
    const uint64_t start = number_now_ns();
    proc_counts_sample(proc->counts);
    const uint64_t end = number_now_ns();
    proc->backend.wake_time = end + live_slowdown(proc->backend.live) *
                                        MAX(proc->period_ns, (end - start) * SAMPLE_COST_FACTOR);
}

/* Each thread gets the levels of its process. Those from between frames stand in for a process
 * that has gone by the next one. */
static void read_levels(const struct proc_backend *proc, bool is_for_frame)
{
    const struct live *live = proc->backend.live;
    const struct thread_tracker *tracker = proc->wanted & PROC_MEMORY_BITS ? live->tracker : NULL;
    const uint64_t duration =
        is_for_frame ? number_now_ns() - live->origin - live->builder.frame.end : proc->period_ns;
    for (size_t k = 0; tracker && k < tracker->width; k++) {
        const enum proc_count count = count_of(&proc->backend, k);
        for (guint i = 0; PROC_BIT(count) & PROC_MEMORY_BITS && i < tracker->threads->len; i++) {
            const struct tracked_thread *thread = thread_tracker_at(tracker, i);
            const struct task_memory memory = proc_counts_memory(proc->counts, thread->task);
            struct reading level = count == PROC_RSS
                                       ? reading_of_level(memory.resident, duration)
                                       : (struct reading){.value = memory.peak, .is_peak = true};
            if (is_for_frame && !tracker->has_many_processes) {
                thread->readings[k] = frame_builder_readings(&live->builder, 0)[k];
            } else if (is_for_frame && memory.resident) {
                thread->readings[k] = level;
            } else {
                level = memory.resident ? level : (struct reading){0};
                level.missing = STATUS_SCALED;
                reading_add(&thread->readings[k], &level);
            }
        }
    }
}

static bool wake_proc(struct backend *backend)
{
    if (number_now_ns() >= backend->wake_time) {
        struct proc_backend *proc = (struct proc_backend *)backend;
        sample(proc);
        read_levels(proc, false);
        proc->orphans_ns += proc_counts_search_orphans(proc->counts);
    }
    return false;
}

static void tell_of_unseen(struct live *live)
{
    source_notify(&live->source, NOTICE_INCOMPLETE,
                  "counts from /proc may lack an orphan, or a child that is not waited for%s",
                  access_permits(&live->prober.access, ACCESS_KERNEL) &&
                          !live->prober.access.refusal
                      ? ""
                      : "; hwtop doctor tells how to count with perf_event");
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
    if (proc_counts_may_lack_process(proc->counts)) {
        tell_of_unseen(live);
    }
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
                                         g_strdup_printf("cannot count all of %s: %s",
                                                         counter->name, counter->reason)));
        }
    }
    proc->cpu_ns = counts[PROC_CPU_TIME].enabled;
}

/* Bytes that cannot be read are left as they are in `counts`. */
static bool read_counts(const struct proc_backend *proc, const struct proc_counts *sampled,
                        struct task thread, uint64_t *counts, bool *has_io)
{
    struct task_io io;
    *has_io = proc->wanted & PROC_IO_BITS && task_read_io(thread, &io);
    if (*has_io) {
        counts[PROC_READ_BYTES] = io.read;
        counts[PROC_WRITE_BYTES] = io.written;
    }
    return proc_counts_of_thread(sampled, thread, counts);
}

static uint64_t count_logged(const struct tracked_thread *thread)
{
    return thread->switches.control ? switch_log_count(&thread->switches) : 0;
}

/* Returns the thread's CPU time since the last read; or UINT64_MAX if it has gone, and /proc has
 * forgotten what it did last. */
static uint64_t read_thread(const struct backend *backend, struct tracked_thread *thread)
{
    const struct proc_backend *proc = (const struct proc_backend *)backend;
    uint64_t now[PROC_NOTHING];
    bool has_io = false;
    memcpy(now, thread->proc, sizeof now);
    const bool is_there = read_counts(proc, proc->counts, thread->task, now, &has_io) &&
                          now[PROC_CPU_TIME] >= thread->proc[PROC_CPU_TIME];
    const uint64_t time = is_there ? now[PROC_CPU_TIME] - thread->proc[PROC_CPU_TIME] : 0;
    const uint64_t logged = count_logged(thread);
    for (size_t i = 0; i < backend->live->tracker->width; i++) {
        const enum proc_count count = thread_count_of(backend, i);
        if (PROC_BIT(count) & PROC_IO_BITS && is_there && !has_io) {
            reading_add(
                &thread->readings[i],
                &(struct reading){.enabled = time, .missing = time ? STATUS_SCALED : STATUS_EXACT});
        } else if (count == PROC_SWITCHES && thread->switches.control) {
            reading_add(&thread->readings[i],
                        &(struct reading){number_excess(logged, thread->logged_switches), time,
                                          time, .missing = STATUS_EXACT});
        } else if (count != PROC_NOTHING && is_there) {
            reading_add(&thread->readings[i],
                        &(struct reading){number_excess(now[count], thread->proc[count]), time,
                                          time, .missing = STATUS_EXACT});
        }
    }
    thread->logged_switches = MAX(logged, thread->logged_switches);
    if (is_there) {
        memcpy(thread->proc, now, sizeof now);
    }
    return is_there ? time : UINT64_MAX;
}

static void read_threads(struct backend *backend)
{
    const struct proc_backend *proc = (struct proc_backend *)backend;
    const struct thread_tracker *tracker = backend->live->tracker;
    if (!(proc->wanted & thread_bits(backend)) || !tracker) {
        return;
    }
    g_autoptr(GPtrArray) gone = g_ptr_array_new();
    uint64_t unexplained_ns = proc->cpu_ns;
    for (guint i = 0; i < tracker->threads->len; i++) {
        struct tracked_thread *thread = thread_tracker_at(tracker, i);
        const bool may_have_run =
            proc->cpu_ns > 0 || thread->scope.ended || backend->live->source.ended;
        const uint64_t time = may_have_run ? read_thread(backend, thread) : 0;
        if (time == UINT64_MAX) {
            thread->has_exited = true;
            g_ptr_array_add(gone, thread);
        } else {
            unexplained_ns = number_excess(unexplained_ns, time);
        }
    }
    /* The target's CPU time that no live thread accounts for is taken to be that of the ones that
     * have gone. Their counts lack it, unless they come from a log. */
    for (guint i = 0; i < gone->len; i++) {
        const struct tracked_thread *thread = gone->pdata[i];
        const uint64_t time = MAX(unexplained_ns / gone->len, 1);
        for (size_t k = 0; k < tracker->width; k++) {
            const enum proc_count count = thread_count_of(backend, k);
            const bool is_logged = count == PROC_SWITCHES && thread->switches.control;
            if (count != PROC_NOTHING) {
                reading_add(&thread->readings[k],
                            &(struct reading){0, time, is_logged ? time : 0,
                                              .missing = is_logged ? STATUS_EXACT : STATUS_SCALED});
            }
        }
    }
}

/* The search for orphans comes last, so that the threads are read soon after the total. */
static void finish_proc(struct backend *backend)
{
    struct proc_backend *proc = (struct proc_backend *)backend;
    struct live *live = backend->live;
    read_threads(backend);
    read_levels(proc, true);
    proc->orphans_ns += proc->counts ? proc_counts_search_orphans(proc->counts) : 0;
    for (size_t i = 0; proc->orphans_ns > 0 && i < live->builder.width; i++) {
        if (count_of(backend, i) != PROC_NOTHING && count_of(backend, i) != PROC_RSS) {
            struct reading *total = &frame_builder_readings(&live->builder, 0)[i];
            total->running = total->value ? MAX(total->running, 1) : 0;
            total->enabled = MAX(total->enabled, total->running) + proc->orphans_ns;
            tell_of_unseen(live);
        }
    }
    proc->orphans_ns = 0;
}

/* False when the thread has gone. Sets *has_gap if it has switched while /proc was read, each time:
 * those switches may be in neither count. */
static bool begin_thread(const struct proc_backend *proc, struct tracked_thread *thread,
                         size_t index, bool *has_gap)
{
    const struct live *live = proc->backend.live;
    if (proc->wants_switches && index < MAX_SWITCH_LOGS && !thread->switches.control) {
        switch_log_open(&thread->switches, thread->task.tid, open_target_awaits_exec(live->target));
    }
    bool is_there = *has_gap = true;
    for (int tries = 0; is_there && *has_gap && tries < MAX_FIRST_READS; tries++) {
        const uint64_t before = count_logged(thread);
        is_there = read_counts(proc, NULL, thread->task, thread->proc, &(bool){false});
        thread->logged_switches = count_logged(thread);
        *has_gap = thread->logged_switches != before;
    }
    return is_there;
}

static void follow_threads(struct backend *backend)
{
    struct proc_backend *proc = (struct proc_backend *)backend;
    const struct thread_tracker *tracker =
        proc->wanted & thread_bits(backend) ? backend->live->tracker : NULL;
    for (guint i = 0; tracker && !proc->knows_threads && i < tracker->threads->len; i++) {
        begin_thread(proc, thread_tracker_at(tracker, i), i, &(bool){false});
    }
    proc->knows_threads = tracker != NULL;
}

/* /proc has a thread's counts since its birth, so it claims them all. */
static bool add_thread(struct backend *backend, struct tracked_thread *thread)
{
    const struct proc_backend *proc = (struct proc_backend *)backend;
    const struct thread_tracker *tracker = backend->live->tracker;
    bool has_gap = false;
    if (proc->wanted & thread_bits(backend) &&
        !begin_thread(proc, thread, tracker->threads->len, &has_gap)) {
        return false;
    }
    const uint64_t time = thread->proc[PROC_CPU_TIME];
    for (size_t i = 0; i < tracker->width; i++) {
        const enum proc_count count = thread_count_of(backend, i);
        if (count != PROC_NOTHING) {
            const bool may_lack = has_gap && count == PROC_SWITCHES;
            thread->claims[i] =
                (struct reading){thread->proc[count], time + may_lack, time,
                                 .missing = may_lack ? STATUS_SCALED : STATUS_EXACT};
        }
    }
    return true;
}

static void stop_thread(struct backend *backend G_GNUC_UNUSED, const struct tracked_thread *thread)
{
    if (thread->switches.control) {
        ioctl(thread->switches.fd, PERF_EVENT_IOC_DISABLE, 0);
    }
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
                                           .finish_read = finish_proc,
                                           .follow_threads = follow_threads,
                                           .add_thread = add_thread,
                                           .stop_thread = stop_thread,
                                           .free = free_proc};
    struct proc_backend *proc = g_new(struct proc_backend, 1);
    *proc = (struct proc_backend){.backend = {&ops, live, TIME_NEVER}};
    return &proc->backend;
}
