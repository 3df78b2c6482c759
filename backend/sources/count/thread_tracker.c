#include "backend/sources/count/thread_tracker.h"

#include "base/number.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

/* Following threads may take 1 part in RATION of the time, after a burst of BURST_NS. */
#define RATION 100
#define BURST_NS (50 * NS_PER_MS)
#define LONGEST_REST_NS NS_PER_SECOND

enum {
    /* Up to so many threads get their own taps before they need them, where that takes no counters,
     * so that not even their first child is taken for them. */
    MAX_EAGER_THREADS = 16,
    EVENTS_AT_ONCE = 64
};

static struct tracked_thread *find_thread(const struct thread_tracker *tracker, pid_t tid)
{
    struct tracked_thread *thread = g_hash_table_lookup(tracker->by_tid, GINT_TO_POINTER(tid));
    return thread && !thread->scope.ended ? thread : NULL;
}

static void join_process(struct thread_tracker *tracker, struct tracked_thread *thread)
{
    const pid_t pid = thread->task.pid;
    struct tracked_process *process = g_hash_table_lookup(tracker->by_pid, GINT_TO_POINTER(pid));
    /* A main thread that comes later is that of another process with the same id. */
    if (!process || thread->task.tid == pid) {
        process = g_new0(struct tracked_process, 1);
        process->scope =
            (struct scope){.kind = SCOPE_PROCESS, .id = pid, .key = (*tracker->next_key)++};
        struct task_stat stat;
        g_strlcpy(process->scope.name,
                  task_read_stat((struct task){pid, pid}, &stat) ? stat.name : thread->scope.name,
                  sizeof process->scope.name);
        tracker->has_many_processes |= tracker->processes->len > 0;
        g_ptr_array_add(tracker->processes, process);
        g_hash_table_insert(tracker->by_pid, GINT_TO_POINTER(pid), process);
    }
    process->threads++;
    thread->process = process;
}

static void open_log(const struct thread_tracker *tracker, struct tracked_thread *thread)
{
    struct perf_event_attr attr = task_log_attr();
    attr.comm = 1;
    attr.watermark = 1;
    attr.wakeup_watermark = 1;
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = thread};
    if (task_log_open(&thread->log, &attr, perf_site_of_task(thread->task.tid), 1) &&
        epoll_ctl(tracker->logs, EPOLL_CTL_ADD, thread->log.fd, &event) != 0) {
        task_log_close(&thread->log);
    }
}

static void track(struct thread_tracker *tracker, struct tracked_thread *thread)
{
    open_log(tracker, thread);
    tracker->has_unwatched |= !thread->log.map;
    tracked_thread_read_stat(thread); /* it may have been renamed before the log was there */
    join_process(tracker, thread);
    g_ptr_array_add(tracker->threads, thread);
    g_hash_table_insert(tracker->by_tid, GINT_TO_POINTER(thread->task.tid), thread);
}

static void add_new_thread(struct thread_tracker *tracker, struct task task)
{
    struct tracked_thread *thread =
        find_thread(tracker, task.tid) ? NULL : tracked_thread_new(task, *tracker->next_key);
    if (!thread) {
        return;
    }
    ++*tracker->next_key;
    tracked_thread_resize(thread, tracker->width);
    if (!tracked_thread_open_groups(thread, tracker->open_groups, false)) {
        tracker->ran_short |= access_is_shortage(errno);
        tracked_thread_free(thread);
        return;
    }
    tracked_thread_claim_past(thread, tracker->open_groups, tracker->probed);
    track(tracker, thread);
    tracker->needs_scan = true; /* for what it has created so far */
}

/* What its shared taps have counted since the last frame is its own, but for what its children can
 * show to be theirs. */
static void separate(struct thread_tracker *tracker, struct tracked_thread *thread, bool from_exec)
{
    if (!tracked_thread_open_groups(thread, tracker->open_groups, from_exec)) {
        tracker->ran_short |= access_is_shortage(errno);
        if (errno != ESRCH) {
            return;
        }
    }
    thread->is_childless = false;
    thread->claims_last = true;
    thread->claims = g_new0(struct reading, tracker->width + 1);
    for (guint i = 0; i < tracker->open_groups->len; i++) {
        const struct group *group = tracker->open_groups->pdata[i];
        for (size_t k = 0; k < group->fds->len; k++) {
            struct group_fds *fds = group_fds_at(group, k);
            if (fds->destination == &thread->readings) {
                group_fds_read(group, fds, thread->claims);
                fds->destination = NULL;
            }
        }
    }
    open_groups_apply_core_times(tracker->open_groups, thread->claims, thread->slack);
    for (size_t i = 0; i < tracker->width; i++) {
        reading_add(&tracker->shared[i], &thread->claims[i]);
        thread->lacks[i] &= !thread->scope.ended;
    }
}

/* Leads the group's taps to the childless workers that they were opened on. Returns how many. */
static size_t set_destinations(const struct thread_tracker *tracker, const struct group *group)
{
    size_t count = 0;
    for (size_t i = 0; i < group->fds->len; i++) {
        struct group_fds *fds = group_fds_at(group, i);
        struct tracked_thread *thread = find_thread(tracker, fds->task.tid);
        if (thread && thread->is_childless && thread->start == fds->start) {
            fds->destination = &thread->readings;
            count++;
        }
    }
    return count;
}

static void clear_destinations(const struct thread_tracker *tracker)
{
    for (guint i = 0; i < tracker->open_groups->len; i++) {
        const struct group *group = tracker->open_groups->pdata[i];
        for (size_t k = 0; k < group->fds->len; k++) {
            group_fds_at(group, k)->destination = NULL;
        }
    }
}

static GArray *list_tasks(const struct thread_tracker *tracker, const GArray *others)
{
    GArray *tasks = g_array_new(false, false, sizeof(struct task));
    open_target_list(tracker->target, others, tasks);
    return tasks;
}

static bool has_untracked_thread(const struct thread_tracker *tracker, const GArray *others)
{
    g_autoptr(GArray) tasks = list_tasks(tracker, others);
    for (guint i = 0; i < tasks->len; i++) {
        const struct task task = g_array_index(tasks, struct task, i);
        struct task_stat stat;
        if (!find_thread(tracker, task.tid) && task_read_stat(task, &stat) &&
            !task_is_dead(&stat)) {
            return true;
        }
    }
    return false;
}

static void resize(struct thread_tracker *tracker, const struct probed_plan *probed)
{
    tracker->probed = probed;
    tracker->width = probed->plan->placement_count;
    g_free(tracker->shared);
    tracker->shared = g_new0(struct reading, tracker->width + 1);
}

static void gather(struct thread_tracker *tracker, const GArray *others, bool from_exec)
{
    g_autoptr(GArray) tasks = list_tasks(tracker, others);
    for (guint i = 0; i < tasks->len; i++) {
        struct tracked_thread *thread =
            tracked_thread_new(g_array_index(tasks, struct task, i), (*tracker->next_key)++);
        if (thread) {
            thread->is_childless = true;
            tracked_thread_resize(thread, tracker->width);
            track(tracker, thread);
        }
    }
    /* If any thread is an heir, there is no telling whose. */
    bool has_inherited = has_untracked_thread(tracker, others);
    for (guint i = 0; i < tracker->open_groups->len; i++) {
        struct group *group = tracker->open_groups->pdata[i];
        group->has_thread_fds = true;
        has_inherited |=
            !group->refusal && set_destinations(tracker, group) < tracker->threads->len;
    }
    const bool is_eager =
        tracker->threads->len <= MAX_EAGER_THREADS && !open_groups_is_scarce(tracker->open_groups);
    const bool inherits = tracker->target->request->kind != TARGET_THREADS;
    for (guint i = 0; i < tracker->threads->len; i++) {
        struct tracked_thread *thread = thread_tracker_thread(tracker, i);
        if (inherits && (has_inherited || is_eager || !thread->log.map)) {
            separate(tracker, thread, from_exec);
        }
        if (probed_plan_needs_proc(tracker->probed)) {
            proc_counts_of_thread(thread->task, thread->proc);
        }
    }
    tracker->needs_scan = has_inherited;
}

struct thread_tracker *thread_tracker_new(const struct open_target *target,
                                          const GPtrArray *open_groups,
                                          const struct probed_plan *probed, const GArray *others,
                                          bool from_exec, uint64_t *next_key)
{
    struct thread_tracker *tracker = g_new(struct thread_tracker, 1);
    *tracker = (struct thread_tracker){
        .target = target,
        .open_groups = open_groups,
        .threads = g_ptr_array_new_with_free_func((GDestroyNotify)tracked_thread_free),
        .processes = g_ptr_array_new_with_free_func(g_free),
        .by_tid = g_hash_table_new(NULL, NULL),
        .by_pid = g_hash_table_new(NULL, NULL),
        .balances = g_new0(struct balance, probed->plan->placement_count + 1),
        .logs = epoll_create1(EPOLL_CLOEXEC),
        .fork_watch = fork_watch_open()};
    tracker->next_key = next_key;
    epoll_ctl(target->wake_fd, EPOLL_CTL_ADD, tracker->logs,
              &(struct epoll_event){.events = EPOLLIN});
    resize(tracker, probed);
    gather(tracker, others, from_exec);
    return tracker;
}

void thread_tracker_free(struct thread_tracker *tracker)
{
    if (!tracker) {
        return;
    }
    clear_destinations(tracker);
    for (guint i = 0; i < tracker->open_groups->len; i++) {
        g_ptr_array_set_size(((const struct group *)tracker->open_groups->pdata[i])->thread_fds, 0);
    }
    g_ptr_array_unref(tracker->threads);
    g_ptr_array_unref(tracker->processes);
    g_hash_table_unref(tracker->by_tid);
    g_hash_table_unref(tracker->by_pid);
    if (tracker->logs >= 0) {
        close(tracker->logs);
    }
    fork_watch_close(&tracker->fork_watch);
    g_free(tracker->balances);
    g_free(tracker->shared);
    g_free(tracker);
}

void thread_tracker_recount(struct thread_tracker *tracker, const struct probed_plan *probed,
                            const size_t *sources)
{
    resize(tracker, probed);
    g_autofree struct balance *old = tracker->balances;
    tracker->balances = g_new0(struct balance, tracker->width + 1);
    for (size_t i = 0; i < tracker->width; i++) {
        if (sources[i] != GROUP_NO_COUNTER) {
            tracker->balances[i] = old[sources[i]];
        }
    }
    for (guint i = 0; i < tracker->threads->len; i++) {
        struct tracked_thread *thread = thread_tracker_thread(tracker, i);
        tracked_thread_resize(thread, tracker->width);
        if (!probed_plan_needs_proc(probed)) {
            thread->proc[PROC_CPU_TIME] = 0;
        } else if (thread->proc[PROC_CPU_TIME] == 0) {
            proc_counts_of_thread(thread->task, thread->proc);
        }
    }
    for (guint i = 0; i < tracker->open_groups->len; i++) {
        struct group *group = tracker->open_groups->pdata[i];
        for (guint k = 0; !group->has_thread_fds && k < tracker->threads->len; k++) {
            if (!thread_tracker_thread(tracker, k)->is_childless) {
                tracked_thread_open_group(thread_tracker_thread(tracker, k), group, false);
            }
        }
        group->has_thread_fds = true;
        set_destinations(tracker, group);
    }
}

static bool can_afford(const struct thread_tracker *tracker)
{
    return tracker->rested_at < number_now_ns() + BURST_NS * RATION;
}

static uint64_t own_cpu_ns(void)
{
    struct timespec time = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static void pay(struct thread_tracker *tracker, uint64_t start)
{
    const uint64_t now = number_now_ns();
    tracker->rested_at = MAX(tracker->rested_at, now) + (own_cpu_ns() - start) * RATION;
    /* One long scan must not keep new threads unseen for long. */
    tracker->rested_at = MIN(tracker->rested_at, now + BURST_NS * RATION + LONGEST_REST_NS);
}

static void take_fork(struct thread_tracker *tracker, struct tracked_thread *creator,
                      struct task child)
{
    const struct open_target *target = tracker->target;
    const bool is_process = child.pid != creator->task.pid;
    if (target->request->kind == TARGET_THREADS ||
        (is_process && !open_target_has_descendants(target))) {
        return;
    }
    tracker->has_many_processes |= is_process;
    if (creator->is_childless) {
        separate(tracker, creator, false);
    }
    if (can_afford(tracker)) {
        const uint64_t start = own_cpu_ns();
        add_new_thread(tracker, child);
        pay(tracker, start);
    } else {
        tracker->needs_scan = true;
    }
}

static void take_record(struct thread_tracker *tracker, struct tracked_thread *thread,
                        const struct task_record *record)
{
    if (record->change == TASK_EXECUTED && thread->task.tid != record->task.tid) {
        g_hash_table_remove(tracker->by_tid, GINT_TO_POINTER(thread->task.tid));
        thread->task = record->task;
        g_hash_table_insert(tracker->by_tid, GINT_TO_POINTER(thread->task.tid), thread);
    }
    struct tracked_thread *named =
        g_hash_table_lookup(tracker->by_tid, GINT_TO_POINTER(record->task.tid));
    switch (record->change) {
    case TASK_FORKED:
        take_fork(tracker, thread, record->task);
        break;
    case TASK_ENDED:
        thread->scope.ended = true;
        break;
    case TASK_RENAMED:
    case TASK_EXECUTED:
        if (named) {
            g_strlcpy(named->scope.name, record->name, sizeof named->scope.name);
        }
        break;
    case TASK_RECORDS_LOST:
        tracked_thread_read_stat(thread);
        tracker->needs_scan = true;
    }
}

static void read_logs(struct thread_tracker *tracker)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    const int count = epoll_wait(tracker->logs, events, EVENTS_AT_ONCE, 0);
    for (int i = 0; i < count; i++) {
        ((struct tracked_thread *)events[i].data.ptr)->scope.ended |=
            (events[i].events & EPOLLHUP) != 0;
    }
    /* Any poll uses up a log's readiness, so each is looked into. */
    for (guint i = 0; i < tracker->threads->len; i++) {
        struct tracked_thread *thread = thread_tracker_thread(tracker, i);
        for (struct task_record record; task_log_next(&thread->log, &record);) {
            take_record(tracker, thread, &record);
        }
        if (thread->scope.ended) {
            task_log_close(&thread->log);
        }
    }
}

static void scan(struct thread_tracker *tracker)
{
    const uint64_t start = own_cpu_ns();
    g_autoptr(GArray) others = g_array_new(false, false, sizeof(pid_t));
    thread_tracker_list_processes(tracker, others);
    g_autoptr(GArray) tasks = list_tasks(tracker, others);
    tracker->needs_scan = false;
    for (guint i = 0; i < tasks->len; i++) {
        add_new_thread(tracker, g_array_index(tasks, struct task, i));
    }
    pay(tracker, start);
}

void thread_tracker_update(struct thread_tracker *tracker, bool may_scan)
{
    if (may_scan && (tracker->has_unwatched || tracker->had_rest)) {
        tracker->needs_scan |= fork_watch_check(&tracker->fork_watch);
    }
    if (may_scan && tracker->needs_scan && can_afford(tracker)) {
        /* Under churn, the births would use up what the scan needs to find those that last. */
        const uint64_t rested_at = tracker->rested_at;
        tracker->rested_at = UINT64_MAX;
        read_logs(tracker);
        tracker->rested_at = rested_at;
        scan(tracker);
    }
    read_logs(tracker);
    if (tracker->is_muted == can_afford(tracker)) {
        tracker->is_muted = !tracker->is_muted;
        epoll_ctl(tracker->target->wake_fd, EPOLL_CTL_MOD, tracker->logs,
                  &(struct epoll_event){.events = tracker->is_muted ? 0 : EPOLLIN});
    }
}

static void forget(GHashTable *table, pid_t id, const void *element)
{
    if (g_hash_table_lookup(table, GINT_TO_POINTER(id)) == element) {
        g_hash_table_remove(table, GINT_TO_POINTER(id));
    }
}

void thread_tracker_forget_ended(struct thread_tracker *tracker)
{
    const uint64_t start = own_cpu_ns();
    tracked_threads_close_ended(tracker->open_groups);
    for (guint i = tracker->threads->len; i-- > 0;) {
        const struct tracked_thread *thread = thread_tracker_thread(tracker, i);
        if (thread->scope.ended) {
            forget(tracker->by_tid, thread->task.tid, thread);
            g_ptr_array_remove_index(tracker->threads, i);
        }
    }
    for (guint i = tracker->processes->len; i-- > 0;) {
        const struct tracked_process *process = tracker->processes->pdata[i];
        if (process->scope.ended) {
            forget(tracker->by_pid, process->scope.id, process);
            g_ptr_array_remove_index(tracker->processes, i);
        }
    }
    pay(tracker, start);
}

void thread_tracker_list_processes(const struct thread_tracker *tracker, GArray *pids)
{
    const struct tracked_process *last = NULL;
    for (guint i = 0; i < tracker->threads->len; i++) {
        const struct tracked_thread *thread = thread_tracker_thread(tracker, i);
        if (thread->process != last && !thread->scope.ended &&
            (thread->log.map || task_is_same(thread->task, thread->start))) {
            g_array_append_val(pids, thread->task.pid);
            last = thread->process;
        }
    }
}
