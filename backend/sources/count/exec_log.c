#include "backend/sources/count/exec_log.h"

#include "backend/perf/access.h"
#include "backend/perf/attach.h"
#include "backend/perf/task_log.h"
#include "backend/sources/live/budget.h"
#include "backend/target/marker.h"

#include <errno.h>
#include <unistd.h>

/* What the birth and the exit of a thread cost the target for each inherited event. */
#define EVENT_COST_NS 2000
/* For the budgets of that cost, and of hwtop's own for opening the log anew. */
#define BURST_NS (5 * NS_PER_MS)
#define LONGEST_PAUSE_NS NS_PER_SECOND
/* An exec mostly follows a fork. Without one, markers are read this often. */
#define MARKER_PERIOD_NS (900 * NS_PER_MS)

enum {
    /* The rings share ALL_RINGS_SIZE, and take one part in MEMORY_PARTS of locked memory at most.
     */
    ALL_RINGS_SIZE = 1 << 20,
    LEAST_RING_SIZE = 32 << 10,
    MEMORY_PARTS = 4,
    /* At the start, the log goes on as many threads as take FIRST_EVENTS, or on FIRST_THREADS. */
    FIRST_EVENTS = 256,
    FIRST_THREADS = 16,
    /* A process that has created no more threads than this is just filling its pool. */
    POOL_THREADS = 1000
};

struct logged_process {
    uint64_t born_by; /* in the unit of task_stat.start; 0 if its birth was not logged */
    unsigned threads; /* that it has created */
    bool has_children;
    bool has_markers; /* in place of the log */
};

struct exec_log {
    const struct open_target *target;
    struct exec_log_reader reader;
    enum inheritance inheritance;
    struct task_log *tasks;          /* or NULL */
    GHashTable *processes;           /* struct logged_process, by PID */
    uint64_t births;                 /* of processes */
    GArray *markers;                 /* their descriptors (int) */
    uint64_t marker_ns, marker_time; /* their sum at the last read, and when that was */
    bool has_bare_threads;           /* with neither log nor marker */
    uint64_t reaped_faults;          /* of the named processes, while that is so */
    struct budget target_budget, own_budget;
    bool has_gap;       /* since the last frame */
    bool needs_markers; /* a process that is to have them still has the log */
    bool needs_reopening;
    bool has_missed, has_marked_exec; /* at any time */
};

static struct logged_process *find_process(const struct exec_log *log, pid_t pid)
{
    return g_hash_table_lookup(log->processes, GINT_TO_POINTER(pid));
}

static struct logged_process *add_process(const struct exec_log *log, pid_t pid)
{
    struct logged_process *process = g_new0(struct logged_process, 1);
    g_hash_table_insert(log->processes, GINT_TO_POINTER(pid), process);
    return process;
}

void exec_log_list_processes(const struct exec_log *log, GArray *pids)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, log->processes);
    for (void *key, *element; g_hash_table_iter_next(&each, &key, &element);) {
        const struct logged_process *process = element;
        const pid_t pid = GPOINTER_TO_INT(key);
        struct task_stat stat;
        if (process->born_by && task_read_stat((struct task){pid, pid}, &stat) &&
            stat.start <= process->born_by) {
            g_array_append_val(pids, pid);
        }
    }
}

bool exec_log_knows_all_processes(const struct exec_log *log)
{
    return !log->has_gap && !log->has_missed && !log->has_bare_threads && log->markers->len == 0;
}

uint64_t exec_log_births(const struct exec_log *log)
{
    return log->births;
}

static void close_marker(void *element)
{
    close(*(int *)element);
}

static GArray *new_markers(void)
{
    GArray *markers = g_array_new(false, false, sizeof(int));
    g_array_set_clear_func(markers, close_marker);
    return markers;
}

/* False with errno set. */
static bool add_marker(const struct exec_log *log, pid_t tid)
{
    /* One that is opened before a command's own exec would tell of that. */
    if (log->markers->len >= marker_descriptor_share() || open_target_awaits_exec(log->target)) {
        errno = EMFILE;
        return false;
    }
    const int fd = marker_open_for_execs(tid, log->inheritance);
    g_array_append_vals(log->markers, &fd, fd >= 0);
    return fd >= 0;
}

static void watch_thread(struct exec_log *log, struct task task, size_t most_events)
{
    const struct logged_process *process = find_process(log, task.pid);
    const bool gets_log = log->tasks && log->tasks->fds->len < most_events &&
                          (log->has_marked_exec || !process || !process->has_markers);
    if (gets_log && task_log_watch(log->tasks, task.tid, true)) {
        if (log->tasks->refusal != EACCES) {
            return;
        }
    } else if (add_marker(log, task.tid)) {
        return;
    } else if (errno != EACCES) {
        log->has_bare_threads |= errno != ESRCH;
        return;
    }
    struct task_stat stat;
    if (!open_target_names(log->target, task.pid) && task_read_stat(task, &stat) &&
        !task_is_dead(&stat)) {
        log->reader.take_denied(task.pid, &stat, log->reader.context);
    }
}

static uint64_t read_reaped_faults(const struct open_target *target)
{
    uint64_t sum = 0;
    for (size_t i = 0; open_target_has_descendants(target) && i < target->named->len; i++) {
        const pid_t pid = open_target_task(target, i)->task.pid;
        struct task_stat stat;
        sum += task_read_stat((struct task){pid, pid}, &stat) ? stat.reaped_minor_faults : 0;
    }
    return sum;
}

/* Watches the threads that are not in `watched`, main threads first. */
static void watch_listed(struct exec_log *log, GHashTable *watched, size_t most_events)
{
    g_autoptr(GArray) others = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    exec_log_list_processes(log, others);
    log->has_bare_threads |= !open_target_list(log->target, others, tasks);
    for (int is_main = 1; is_main >= 0; is_main--) {
        for (guint i = 0; i < tasks->len; i++) {
            const struct task task = g_array_index(tasks, struct task, i);
            if ((task.tid == task.pid) == is_main &&
                g_hash_table_add(watched, GINT_TO_POINTER(task.tid))) {
                watch_thread(log, task, most_events);
            }
        }
    }
}

/* Gives each thread the log or a marker. One that has them twice does no harm. */
static void watch_all(struct exec_log *log, size_t most_events)
{
    g_autoptr(GHashTable) watched = g_hash_table_new(NULL, NULL);
    struct fork_watch forks = fork_watch_open();
    log->has_bare_threads = false;
    watch_listed(log, watched, most_events);
    if (!open_target_awaits_exec(log->target) && fork_watch_check(&forks)) {
        watch_listed(log, watched, most_events);
    }
    fork_watch_close(&forks);
    log->reaped_faults = log->has_bare_threads ? read_reaped_faults(log->target) : 0;
}

static bool read_markers(struct exec_log *log)
{
    const uint64_t before = log->marker_ns;
    log->marker_ns = 0;
    log->marker_time = number_now_ns();
    for (guint i = 0; i < log->markers->len; i++) {
        log->marker_ns += marker_ns_after_exec(g_array_index(log->markers, int, i));
    }
    log->has_marked_exec |= log->marker_ns > before;
    return log->marker_ns > before;
}

/* The old events are closed last, so that no thread is without any meanwhile. */
static void reopen(struct exec_log *log)
{
    const uint64_t start = number_own_cpu_ns();
    GArray *old_markers = log->markers;
    GArray *old_events = log->tasks ? task_log_take_fds(log->tasks) : NULL;
    log->markers = new_markers();
    log->marker_ns = 0;
    log->needs_reopening = log->needs_markers = false;
    watch_all(log, marker_descriptor_share());
    g_array_unref(old_markers);
    g_clear_pointer(&old_events, g_array_unref);
    budget_charge(&log->own_budget, number_own_cpu_ns() - start, LONGEST_PAUSE_NS);
}

static size_t choose_ring_size(void)
{
    const uint64_t all = MIN(ALL_RINGS_SIZE, access_ring_memory().total / MEMORY_PARTS);
    size_t size = LEAST_RING_SIZE;
    while (2 * size * (size_t)sysconf(_SC_NPROCESSORS_ONLN) <= all) {
        size *= 2;
    }
    return size;
}

struct exec_log *exec_log_new(const struct open_target *target, struct exec_log_reader reader)
{
    struct exec_log *log = g_new(struct exec_log, 1);
    *log = (struct exec_log){.target = target,
                             .reader = reader,
                             .inheritance = attach_inheritance(target),
                             .tasks = task_log_new_lasting(choose_ring_size()),
                             .processes = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                             .markers = new_markers(),
                             .target_budget = {.burst_ns = BURST_NS},
                             .own_budget = {.burst_ns = BURST_NS}};
    if (log->tasks && !cpu_rings_add_to_epoll(log->tasks->rings, target->wake_fd)) {
        g_clear_pointer(&log->tasks, task_log_free);
    }
    size_t most_events = 0;
    if (log->tasks) {
        log->tasks->inheritance = log->inheritance;
        most_events = MAX(FIRST_EVENTS, FIRST_THREADS * log->tasks->rings->cpus->len);
    }
    watch_all(log, MIN(most_events, marker_descriptor_share()));
    return log;
}

void exec_log_free(struct exec_log *log)
{
    g_clear_pointer(&log->tasks, task_log_free);
    g_hash_table_unref(log->processes);
    g_array_unref(log->markers);
    g_free(log);
}

static void take_fork(struct exec_log *log, const struct perf_record *record)
{
    struct logged_process *parent = find_process(log, record->parent.pid);
    parent = parent ? parent : add_process(log, record->parent.pid);
    if (record->task.pid != record->parent.pid) {
        if (log->inheritance == INHERIT_ALL) {
            parent->has_children = true;
            /* A thread that has the log twice tells of each child twice. */
            log->births += !find_process(log, record->task.pid);
            add_process(log, record->task.pid)->born_by = tasks_start_of_now();
        }
        return;
    }
    budget_charge(&log->target_budget, (uint64_t)log->tasks->rings->cpus->len * EVENT_COST_NS,
                  LONGEST_PAUSE_NS);
    if (++parent->threads > POOL_THREADS && !parent->has_children && !parent->has_markers &&
        !log->has_marked_exec && !budget_has_room(&log->target_budget)) {
        parent->has_markers = log->needs_markers = true;
    }
}

static void take_record(const struct perf_record *record, int cpu, void *context)
{
    struct exec_log *log = context;
    if (record->kind == RECORD_OF_FORK) {
        take_fork(log, record);
    } else if (record->kind == RECORD_OF_EXIT && record->task.tid == record->task.pid) {
        g_hash_table_remove(log->processes, GINT_TO_POINTER(record->task.pid));
    }
    log->has_gap |= record->kind == RECORD_OF_LOSS;
    log->reader.take_record(record, cpu, log->reader.context);
}

void exec_log_read(struct exec_log *log)
{
    if (!log->tasks) {
        return;
    }
    log->has_gap |= task_log_is_full(log->tasks);
    cpu_rings_drain(log->tasks->rings, take_record, log);
    if (log->needs_markers) {
        log->has_gap |= read_markers(log);
        reopen(log);
    }
}

bool exec_log_check_missed(struct exec_log *log, bool had_forks, bool is_last)
{
    bool has_missed = log->has_gap;
    log->has_gap = false;
    if (has_missed || had_forks || is_last || log->needs_reopening ||
        number_now_ns() > log->marker_time + MARKER_PERIOD_NS) {
        has_missed |= read_markers(log);
    }
    if (log->has_bare_threads) {
        const uint64_t before = log->reaped_faults;
        log->reaped_faults = read_reaped_faults(log->target);
        has_missed |= log->reaped_faults > before;
    }
    log->has_missed |= has_missed;
    /* That also finds a privileged program that still runs. */
    log->needs_reopening |= has_missed;
    if (log->needs_reopening && !is_last && budget_has_room(&log->own_budget)) {
        reopen(log);
    }
    return has_missed;
}
