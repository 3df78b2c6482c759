#include "backend/sources/live/thread_tracker_parts.h"

#include "base/number.h"

#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

/* For the budget of following threads. */
#define BURST_NS (50 * NS_PER_MS)
/* However much one piece of work has cost, new threads are not ignored for longer than this. */
#define LONGEST_PAUSE_NS NS_PER_SECOND

struct tracked_thread *thread_tracker_find(const struct thread_tracker *tracker, pid_t tid)
{
    struct tracked_thread *thread = g_hash_table_lookup(tracker->by_tid, GINT_TO_POINTER(tid));
    return thread && !thread->has_exited ? thread : NULL;
}

static void free_counters(struct tracked_thread *thread)
{
    g_free(thread->readings);
    g_clear_pointer(&thread->claims, g_free);
    g_free(thread->slack);
    g_free(thread->lacks);
}

static void reset_counters(struct tracked_thread *thread, size_t width)
{
    free_counters(thread);
    thread->readings = g_new0(struct reading, width + 1);
    thread->slack = g_new0(int64_t, width + 1);
    thread->lacks = g_new0(bool, width + 1);
}

struct tracked_thread *thread_tracker_make_thread(const struct thread_tracker *tracker,
                                                  struct task task, uint64_t start,
                                                  const char *name)
{
    struct tracked_thread *thread = g_new(struct tracked_thread, 1);
    *thread = (struct tracked_thread){
        .scope = {.kind = SCOPE_THREAD, .id = task.tid, .key = tracker->live->next_key++},
        .task = task,
        .start = start};
    g_strlcpy(thread->scope.name, name, sizeof thread->scope.name);
    reset_counters(thread, tracker->width);
    return thread;
}

void thread_tracker_free_thread(void *element)
{
    struct tracked_thread *thread = element;
    ring_close(&thread->log);
    ring_close(&thread->switches);
    free_counters(thread);
    g_free(thread->at_death);
    g_free(thread);
}

static void join_process(struct thread_tracker *tracker, struct tracked_thread *thread)
{
    const pid_t pid = thread->task.pid;
    struct tracked_process *process = g_hash_table_lookup(tracker->by_pid, GINT_TO_POINTER(pid));
    /* A main thread that comes later is that of another process with the same id. */
    if (!process || thread->task.tid == pid) {
        process = g_new0(struct tracked_process, 1);
        process->scope =
            (struct scope){.kind = SCOPE_PROCESS, .id = pid, .key = tracker->live->next_key++};
        struct task_stat stat;
        g_strlcpy(process->scope.name,
                  thread->task.tid != pid && task_read_stat((struct task){pid, pid}, &stat)
                      ? stat.name
                      : thread->scope.name,
                  sizeof process->scope.name);
        tracker->has_many_processes |= tracker->processes->len > 0;
        g_ptr_array_add(tracker->processes, process);
        g_hash_table_insert(tracker->by_pid, GINT_TO_POINTER(pid), process);
    }
    process->threads++;
    thread->process = process;
}

void thread_tracker_add(struct thread_tracker *tracker, struct tracked_thread *thread)
{
    join_process(tracker, thread);
    g_ptr_array_add(tracker->threads, thread);
    g_hash_table_insert(tracker->by_tid, GINT_TO_POINTER(thread->task.tid), thread);
}

struct thread_tracker *thread_tracker_new(struct live *live)
{
    const size_t width = live->source.schema->counters->len;
    struct thread_tracker *tracker = g_new(struct thread_tracker, 1);
    *tracker = (struct thread_tracker){
        .live = live,
        .width = width,
        .is_new = true,
        .budget = {.burst_ns = BURST_NS},
        .threads = g_ptr_array_new_with_free_func(thread_tracker_free_thread),
        .processes = g_ptr_array_new_with_free_func(g_free),
        .by_tid = g_hash_table_new(NULL, NULL),
        .by_pid = g_hash_table_new(NULL, NULL),
        .balances = g_new0(int64_t, width + 1),
        .rest = g_new0(struct reading, width + 1),
        .logs = epoll_create1(EPOLL_CLOEXEC),
        .forks = fork_watch_open(),
        .frame_forks = fork_watch_open()};
    FOR_EACH_BACKEND (live, backend, list_threads) {
        tracker->is_listed = true;
        tracker->scan_time = TIME_NEVER;
        return tracker;
    }
    thread_search_start(tracker);
    return tracker;
}

void thread_tracker_free(struct thread_tracker *tracker)
{
    if (!tracker) {
        return;
    }
    g_ptr_array_unref(tracker->threads);
    g_ptr_array_unref(tracker->processes);
    g_hash_table_unref(tracker->by_tid);
    g_hash_table_unref(tracker->by_pid);
    if (tracker->logs >= 0) {
        close(tracker->logs);
    }
    fork_watch_close(&tracker->forks);
    fork_watch_close(&tracker->frame_forks);
    g_free(tracker->balances);
    g_free(tracker->rest);
    g_free(tracker);
}

void thread_tracker_change_counters(struct thread_tracker *tracker, const size_t *matches)
{
    tracker->width = tracker->live->source.schema->counters->len;
    g_free(tracker->rest);
    tracker->rest = g_new0(struct reading, tracker->width + 1);
    g_autofree int64_t *old = tracker->balances;
    tracker->balances = g_new0(int64_t, tracker->width + 1);
    for (size_t i = 0; i < tracker->width; i++) {
        if (matches[i] != GROUP_NO_COUNTER) {
            tracker->balances[i] = old[matches[i]];
        }
    }
    for (guint i = 0; i < tracker->threads->len; i++) {
        struct tracked_thread *thread = thread_tracker_at(tracker, i);
        g_autofree struct reading *readings = g_steal_pointer(&thread->readings);
        reset_counters(thread, tracker->width);
        for (size_t k = 0; k < tracker->width; k++) {
            if (matches[k] != GROUP_NO_COUNTER) {
                thread->readings[k] = readings[matches[k]];
            }
        }
    }
}

void thread_tracker_charge(struct thread_tracker *tracker, uint64_t start)
{
    const uint64_t slowdown = live_slowdown(tracker->live);
    budget_charge(&tracker->budget, slowdown * (number_own_cpu_ns() - start),
                  slowdown * LONGEST_PAUSE_NS);
}

/* The id may have passed to a later thread or process, which then keeps its entry. */
static void forget(GHashTable *table, pid_t id, const void *element)
{
    if (g_hash_table_lookup(table, GINT_TO_POINTER(id)) == element) {
        g_hash_table_remove(table, GINT_TO_POINTER(id));
    }
}

struct tracked_thread *thread_tracker_add_listed(struct thread_tracker *tracker,
                                                 struct listed_thread listed)
{
    struct tracked_thread *thread =
        thread_tracker_make_thread(tracker, listed.task, listed.start, listed.name);
    if (!tracker->is_new) {
        thread->claims = g_new0(struct reading, tracker->width + 1);
        /* It has a row even if it has gone from /proc. Reading it there will then fail too. */
        FOR_EACH_BACKEND (tracker->live, backend, add_thread) {
            (*backend)->ops->add_thread(*backend, thread);
        }
    }
    thread_tracker_add(tracker, thread);
    return thread;
}

void thread_tracker_update_listed(struct thread_tracker *tracker, struct tracked_thread *thread,
                                  struct listed_thread listed)
{
    forget(tracker->by_tid, thread->task.tid, thread);
    thread->task = listed.task;
    thread->start = listed.start;
    g_strlcpy(thread->scope.name, listed.name, sizeof thread->scope.name);
    g_hash_table_insert(tracker->by_tid, GINT_TO_POINTER(thread->task.tid), thread);
}

void thread_tracker_keep_keys(struct thread_tracker *tracker, const struct thread_tracker *old)
{
    for (guint i = 0; i < tracker->threads->len; i++) {
        struct tracked_thread *thread = thread_tracker_at(tracker, i);
        const struct tracked_thread *before = thread_tracker_find(old, thread->task.tid);
        if (before) {
            thread->scope.key = before->scope.key;
            thread->process->scope.key = before->process->scope.key;
        }
    }
}

static void forget_ended(struct thread_tracker *tracker)
{
    const uint64_t start = number_own_cpu_ns();
    FOR_EACH_BACKEND (tracker->live, backend, drop_ended_threads) {
        (*backend)->ops->drop_ended_threads(*backend);
    }
    for (guint i = tracker->threads->len; i-- > 0;) {
        const struct tracked_thread *thread = thread_tracker_at(tracker, i);
        if (thread->scope.ended) {
            forget(tracker->by_tid, thread->task.tid, thread);
            g_ptr_array_remove_index(tracker->threads, i);
        }
    }
    for (guint i = tracker->processes->len; i-- > 0;) {
        const struct tracked_process *process = tracker->processes->pdata[i];
        if (process->scope.ended) {
            g_assert(process->threads == 0);
            forget(tracker->by_pid, process->scope.id, process);
            g_ptr_array_remove_index(tracker->processes, i);
        }
    }
    thread_tracker_charge(tracker, start);
}

void thread_tracker_end_frame(struct thread_tracker *tracker)
{
    bool has_ended = false;
    for (guint i = 0; i < tracker->threads->len; i++) {
        struct tracked_thread *thread = thread_tracker_at(tracker, i);
        has_ended |= thread->scope.ended;
        thread->has_run = false;
        for (size_t k = 0; k < tracker->width && !thread->has_run; k++) {
            /* The rows of waiting cover the time asleep too. */
            thread->has_run = thread->readings[k].enabled > 0 &&
                              probed_plan_probe(tracker->live->probed, k)->task < TASK_QUEUE_TIME;
        }
        memset(thread->readings, 0, tracker->width * sizeof *thread->readings);
        if (!thread->claims_wait) {
            g_clear_pointer(&thread->claims, g_free);
        }
        thread->claims_wait = false;
    }
    for (guint i = 0; i < tracker->processes->len; i++) {
        struct tracked_process *process = tracker->processes->pdata[i];
        process->had_unseen = process->has_unseen;
    }
    if (has_ended) {
        forget_ended(tracker);
    }
}

void thread_tracker_list_processes(const struct thread_tracker *tracker, GArray *pids)
{
    const struct tracked_process *last = NULL;
    for (guint i = 0; !tracker->is_listed && i < tracker->threads->len; i++) {
        const struct tracked_thread *thread = thread_tracker_at(tracker, i);
        if (thread->process != last && !thread->has_exited &&
            (thread->log.control || task_is_same(thread->task, thread->start))) {
            g_array_append_val(pids, thread->task.pid);
            last = thread->process;
        }
    }
}
