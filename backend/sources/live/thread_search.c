/* Finds the births, new names and ends of a tracker's threads, where no back end lists them: from
 * each thread's log, and by searching /proc. */
#include "backend/sources/live/thread_tracker_parts.h"

#include "base/number.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#define SCAN_PERIOD_NS (50 * NS_PER_MS)
#define RARE_SCAN_PERIOD_NS (20 * NS_PER_SECOND) /* longer than a frame, which has its own scan */

enum {
    EVENTS_AT_ONCE = 64,
    FRAMES_PER_STAT = 16 /* how often /proc is asked about a sleeping thread that has no log */
};

/* The target's table, if it has one, must have just been read. */
static bool find_stat(const struct thread_tracker *tracker, struct task task,
                      struct task_stat *stat)
{
    const struct task_entry *entry = task_table_find(tracker->live->target->table, task);
    if (entry) {
        *stat = entry->stat;
    }
    return entry || task_read_stat(task, stat);
}

/* An exiting thread gets no row, since its log may have ended one already. */
static bool may_have_row(const struct task_stat *stat)
{
    return !task_is_dead(stat) && !stat->is_exiting;
}

/* NULL when the thread has gone, or may have no row. */
static struct tracked_thread *new_thread(const struct thread_tracker *tracker, struct task task)
{
    struct task_stat stat;
    return find_stat(tracker, task, &stat) && may_have_row(&stat)
               ? thread_tracker_make_thread(tracker, task, stat.start, stat.name)
               : NULL;
}

/* Takes its name, and whether it has ended. */
static void read_stat(const struct thread_tracker *tracker, struct tracked_thread *thread)
{
    struct task_stat stat;
    errno = 0;
    if (find_stat(tracker, thread->task, &stat) && stat.start == thread->start) {
        g_strlcpy(thread->scope.name, stat.name, sizeof thread->scope.name);
        thread->has_exited |= task_is_dead(&stat);
        thread->stack_start = stat.stack_start ? stat.stack_start : thread->stack_start;
    } else {
        thread->has_exited |= !access_is_shortage(errno);
    }
}

static void open_log(const struct thread_tracker *tracker, struct tracked_thread *thread)
{
    struct perf_event_attr attr = perf_dummy();
    perf_record_request(&attr);
    attr.comm = attr.watermark = 1;
    attr.wakeup_watermark = 1;
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = thread};
    if (!tracker->live->owner && ring_has_memory_to_spare() &&
        ring_open(&thread->log, &attr, perf_site_of_task(thread->task.tid), (size_t)getpagesize(),
                  RING_LOSES_NEW) &&
        epoll_ctl(tracker->logs, EPOLL_CTL_ADD, thread->log.fd, &event) != 0) {
        ring_close(&thread->log);
    }
}

static void track(struct thread_tracker *tracker, struct tracked_thread *thread)
{
    open_log(tracker, thread);
    thread->is_logged = thread->log.control != NULL;
    tracker->has_unlogged |= !thread->is_logged;
    read_stat(tracker, thread); /* it may have been renamed before the log was there */
    thread_tracker_add(tracker, thread);
}

/* A main thread that turns up in a known process is another of its threads, which has called exec
 * and so ended all the rest. Nothing may have told yet which one it is, and it must not be counted
 * in two rows. False for a new process. */
static bool end_threads_of(const struct thread_tracker *tracker, pid_t pid)
{
    const struct tracked_process *process =
        g_hash_table_lookup(tracker->by_pid, GINT_TO_POINTER(pid));
    for (guint i = 0; process && i < tracker->threads->len; i++) {
        struct tracked_thread *thread = thread_tracker_at(tracker, i);
        if (thread->process == process) {
            thread->has_exited = true;
            ring_close(&thread->log);
            FOR_EACH_BACKEND (tracker->live, backend, stop_thread) {
                (*backend)->ops->stop_thread(*backend, thread);
            }
        }
    }
    return process != NULL;
}

/* False if it gets no row. */
static bool add_later_thread(struct thread_tracker *tracker, struct task task, uint64_t fork_time)
{
    if (thread_tracker_find(tracker, task.tid)) {
        return true;
    }
    struct tracked_thread *thread = new_thread(tracker, task);
    if (!thread) {
        return false;
    }
    const bool had_other_row = task.tid == task.pid && end_threads_of(tracker, task.pid);
    thread->fork_time = fork_time;
    thread->claims = g_new0(struct reading, tracker->width + 1);
    FOR_EACH_BACKEND (tracker->live, backend, add_thread) {
        if (!(*backend)->ops->add_thread(*backend, thread)) {
            thread_tracker_free_thread(thread);
            return false;
        }
    }
    for (size_t i = 0; had_other_row && i < tracker->width; i++) {
        thread->claims[i] = (struct reading){.enabled = 1, .missing = STATUS_SCALED};
    }
    track(tracker, thread);
    /* For look_at_unlogged: an exec from before the second thread was the main one's own. */
    struct tracked_thread *main = thread_tracker_find(tracker, task.pid);
    if (main && !main->is_logged && thread->process->threads == 2) {
        read_stat(tracker, main);
    }
    tracker->needs_scan = true; /* for what it has created before it had a log */
    return true;
}

static GArray *list_tasks(const struct live *live)
{
    g_autoptr(GArray) others = live_list_processes(live);
    GArray *tasks = g_array_new(false, false, sizeof(struct task));
    open_target_list(live->target, others, tasks);
    return tasks;
}

static bool has_untracked_thread(const struct thread_tracker *tracker)
{
    g_autoptr(GArray) tasks = list_tasks(tracker->live);
    for (guint i = 0; i < tasks->len; i++) {
        const struct task task = g_array_index(tasks, struct task, i);
        struct task_stat stat;
        if (!thread_tracker_find(tracker, task.tid) && task_read_stat(task, &stat) &&
            may_have_row(&stat)) {
            return true;
        }
    }
    return false;
}

void thread_search_start(struct thread_tracker *tracker)
{
    const struct live *live = tracker->live;
    tracker->scan_time = number_now_ns() + SCAN_PERIOD_NS;
    epoll_ctl(live->target->wake_fd, EPOLL_CTL_ADD, tracker->logs,
              &(struct epoll_event){.events = EPOLLIN});
    g_autoptr(GArray) tasks = list_tasks(live);
    for (guint i = 0; i < tasks->len; i++) {
        struct tracked_thread *thread = new_thread(tracker, g_array_index(tasks, struct task, i));
        if (thread) {
            track(tracker, thread);
        }
    }
    tracker->needs_scan = tracker->had_untracked = has_untracked_thread(tracker);
}

static void take_fork(struct thread_tracker *tracker, struct tracked_thread *parent,
                      const struct perf_record *record, bool may_add)
{
    const struct open_target *target = tracker->live->target;
    const bool is_process = record->task.pid != parent->task.pid;
    if (target->request->kind == TARGET_THREADS ||
        (is_process && !open_target_has_descendants(target))) {
        return;
    }
    tracker->has_many_processes |= is_process;
    FOR_EACH_BACKEND (tracker->live, backend, note_fork) {
        (*backend)->ops->note_fork(*backend, parent, record->time);
    }
    bool is_added = false;
    if (may_add && budget_has_room(&tracker->budget)) {
        const uint64_t start = number_own_cpu_ns();
        is_added = add_later_thread(tracker, record->task, record->time);
        thread_tracker_charge(tracker, start);
    }
    if (!is_added) {
        tracker->needs_scan = true;
        parent->process->has_unseen |= !is_process;
        parent->process->had_unseen |= !is_process;
    }
}

static void take_record(struct thread_tracker *tracker, struct tracked_thread *thread,
                        const struct perf_record *record, bool may_add)
{
    /* A thread that calls exec takes over the id and the start of its process's main thread. */
    if (record->kind == RECORD_OF_EXEC && thread->task.tid != record->task.tid) {
        g_hash_table_remove(tracker->by_tid, GINT_TO_POINTER(thread->task.tid));
        thread->task = record->task;
        struct task_stat stat;
        thread->start = task_read_stat(thread->task, &stat) ? stat.start : thread->start;
        g_hash_table_insert(tracker->by_tid, GINT_TO_POINTER(thread->task.tid), thread);
    }
    /* One thread can rename another. */
    struct tracked_thread *named =
        g_hash_table_lookup(tracker->by_tid, GINT_TO_POINTER(record->task.tid));
    if (record->kind == RECORD_OF_FORK) {
        take_fork(tracker, thread, record, may_add);
    } else if (record->kind == RECORD_OF_EXIT) {
        thread->has_exited = true;
    } else if (named && (record->kind == RECORD_OF_RENAME || record->kind == RECORD_OF_EXEC)) {
        g_strlcpy(named->scope.name, record->name, sizeof named->scope.name);
    } else if (record->kind == RECORD_OF_LOSS) {
        read_stat(tracker, thread);
        /* The lost records were most likely of forks. */
        take_fork(tracker, thread, &(struct perf_record){.task = thread->task}, false);
    }
}

/* Without `may_add`, new threads are left for a scan to find. */
static void read_logs(struct thread_tracker *tracker, bool may_add)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    const int count = epoll_wait(tracker->logs, events, EVENTS_AT_ONCE, 0);
    for (int i = 0; i < count; i++) {
        ((struct tracked_thread *)events[i].data.ptr)->has_exited |=
            (events[i].events & EPOLLHUP) != 0;
    }
    /* A ring says that it is readable to one poll only, which may have been that of the source's
     * wake_fd. So every log is looked into. */
    for (guint i = 0; i < tracker->threads->len; i++) {
        struct tracked_thread *thread = thread_tracker_at(tracker, i);
        for (struct perf_record record; ring_next(&thread->log, &record);) {
            take_record(tracker, thread, &record, may_add);
        }
        if (thread->has_exited) {
            ring_close(&thread->log);
        }
    }
}

/* Where each thread's log is read, a scan finds only what was created before its creator had one.
 * In batches, that can await the frame. */
static bool leaves_scans_to_frames(const struct thread_tracker *tracker)
{
    return live_works_only_for_frames(tracker->live) ||
           (tracker->live->options.works_in_batches && !tracker->has_unlogged &&
            !tracker->logs_are_muted);
}

static void scan_if_needed(struct thread_tracker *tracker)
{
    tracker->scan_time = number_now_ns() + (leaves_scans_to_frames(tracker)
                                                ? RARE_SCAN_PERIOD_NS
                                                : live_slowdown(tracker->live) * SCAN_PERIOD_NS);
    if (tracker->has_unlogged || tracker->had_rest) {
        /* A new thread has its id a moment before /proc shows it, so a fork is worth two scans. */
        const bool has_forks = fork_watch_check(&tracker->forks);
        tracker->needs_scan |= has_forks || tracker->had_forks;
        tracker->had_forks = has_forks;
    }
    if (!tracker->needs_scan || !budget_has_room(&tracker->budget)) {
        return;
    }
    /* Where threads come and go quickly, those in the logs would use up the budget that the scan
     * needs to find the ones that last. */
    read_logs(tracker, false);
    const uint64_t start = number_own_cpu_ns();
    g_autoptr(GArray) others = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    thread_tracker_list_processes(tracker, others);
    open_target_list(tracker->live->target, others, tasks);
    tracker->needs_scan = false;
    for (guint i = 0; i < tracker->processes->len; i++) {
        ((struct tracked_process *)tracker->processes->pdata[i])->has_unseen = false;
    }
    for (guint i = 0; i < tasks->len; i++) {
        const struct task task = g_array_index(tasks, struct task, i);
        struct tracked_process *process =
            g_hash_table_lookup(tracker->by_pid, GINT_TO_POINTER(task.pid));
        if (!add_later_thread(tracker, task, 0) && process && task.tid != task.pid) {
            process->has_unseen = process->had_unseen = true;
        }
    }
    thread_tracker_charge(tracker, start);
}

void thread_tracker_update(struct thread_tracker *tracker)
{
    if (tracker->is_listed) {
        return;
    }
    if (number_now_ns() >= tracker->scan_time) {
        scan_if_needed(tracker);
    }
    read_logs(tracker, true);
    if (tracker->logs_are_muted == budget_has_room(&tracker->budget)) {
        tracker->logs_are_muted = !tracker->logs_are_muted;
        tracker->scan_time = MIN(tracker->scan_time, number_now_ns() + SCAN_PERIOD_NS);
        epoll_ctl(tracker->live->target->wake_fd, EPOLL_CTL_MOD, tracker->logs,
                  &(struct epoll_event){.events = tracker->logs_are_muted ? 0 : EPOLLIN});
    }
}

/* A main thread without a log seems to live on when another thread's exec has taken its id and its
 * start. Only the new stack tells. The next scan then finds the thread that has them now. */
static void look_at_unlogged(struct thread_tracker *tracker, struct tracked_thread *thread)
{
    const uint64_t stack_start = thread->stack_start;
    const struct scope scope = thread->scope;
    read_stat(tracker, thread);
    struct tracked_thread *main = thread_tracker_find(tracker, thread->task.pid);
    if (thread == main && thread->process->threads > 1 && thread->stack_start != stack_start) {
        thread->scope = scope;
        end_threads_of(tracker, thread->task.pid);
        tracker->needs_scan = true;
    } else if (thread->has_exited && main && !main->is_logged) {
        look_at_unlogged(tracker, main);
    }
}

void thread_tracker_begin_frame(struct thread_tracker *tracker)
{
    thread_tracker_update(tracker);
    tracker->frames++;
    task_table_read(tracker->is_listed ? NULL : tracker->live->target->table);
    for (guint i = 0; !tracker->is_listed && i < tracker->threads->len; i++) {
        struct tracked_thread *thread = thread_tracker_at(tracker, i);
        /* A command is found before its exec, under hwtop's name, and so may any new process be. */
        const bool may_be_renamed =
            thread->has_run || thread->claims || (tracker->frames == 1 && i == 0);
        if (!thread->log.control && !thread->has_exited &&
            (may_be_renamed || (tracker->frames + i) % FRAMES_PER_STAT == 0)) {
            look_at_unlogged(tracker, thread);
        }
    }
    for (guint i = 0; !tracker->is_listed && i < tracker->threads->len; i++) {
        struct tracked_thread *thread = thread_tracker_at(tracker, i);
        thread->scope.ended = thread->has_exited;
    }
}

void thread_tracker_catch_up(struct thread_tracker *tracker)
{
    if (tracker->is_listed || (!fork_watch_check(&tracker->frame_forks) && !tracker->needs_scan)) {
        return;
    }
    const guint known = tracker->threads->len;
    tracker->scan_time = 0;
    thread_tracker_update(tracker);
    for (guint i = known; i < tracker->threads->len; i++) {
        thread_tracker_at(tracker, i)->claims_wait = true;
    }
}
