#include "backend/sources/proc/proc_counts.h"

#include "backend/sources/live/backend.h"
#include "backend/sources/proc/proc_counts_parts.h"
#include "backend/sources/proc/thread_schedule.h"
#include "base/number.h"

#include <string.h>

/* When a parent waits for a child, /proc adds some of the child's counts to the parent's "reaped"
 * ones. Those are the first so many of enum proc_count. */
enum {
    REAPED_COUNTS = PROC_SWITCHES
};

enum {
    THREADS_PER_NEW_ID = 4, /* what a look at one costs, in threads of a listing */
    REAPING_US = 2000       /* time for a parent to get the counts of a child that has just gone */
};

/* A process; or a named thread, which is then its own only thread. */
struct proc_process {
    struct task task;
    uint64_t start;
    pid_t parent;
    bool is_gone, was_dead;
    bool lacks_reaped; /* a child has gone whose counts it has not got, or not yet */
    uint64_t own[REAPED_COUNTS], reaped[REAPED_COUNTS];
    /* What has been reaped, less what had been counted of those children while they lived. */
    int64_t balance[REAPED_COUNTS];
    int64_t settled_ns;        /* the balance of CPU time that the last sample left */
    struct task_memory memory; /* `resident` is 0 once it has ended */
    GHashTable *threads;       /* struct thread_schedule, by tid */
    uint64_t threads_ns; /* the part of its CPU time that a thread was seen to take, or that is
                            known to be unseen */
};

enum proc_count proc_count_for(const struct perf_event_attr *attr)
{
    switch (attr->type == PERF_TYPE_SOFTWARE ? attr->config : PERF_COUNT_SW_DUMMY) {
    case PERF_COUNT_SW_CPU_CLOCK:
    case PERF_COUNT_SW_TASK_CLOCK:
        return PROC_CPU_TIME;
    case PERF_COUNT_SW_PAGE_FAULTS:
        return PROC_FAULTS;
    case PERF_COUNT_SW_PAGE_FAULTS_MIN:
        return PROC_MINOR_FAULTS;
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
        return PROC_MAJOR_FAULTS;
    case PERF_COUNT_SW_CONTEXT_SWITCHES:
        return PROC_SWITCHES;
    case PERF_COUNT_SW_CPU_MIGRATIONS:
        return tasks_show_migrations() ? PROC_MIGRATIONS : PROC_NOTHING;
    default:
        return PROC_NOTHING;
    }
}

enum proc_count proc_count_of_task_event(enum task_event event)
{
    switch (event) {
    case TASK_USER_TIME:
        return PROC_USER_TIME;
    case TASK_SYSTEM_TIME:
        return PROC_SYSTEM_TIME;
    case TASK_READ_BYTES:
        return PROC_READ_BYTES;
    case TASK_WRITE_BYTES:
        return PROC_WRITE_BYTES;
    case TASK_RSS:
        return PROC_RSS;
    case TASK_PEAK_RSS:
        return PROC_PEAK_RSS;
    default:
        return PROC_NOTHING;
    }
}

static void fill_modes(uint64_t *counts, uint64_t system_ns)
{
    counts[PROC_USER_TIME] = number_excess(counts[PROC_CPU_TIME], system_ns);
    counts[PROC_SYSTEM_TIME] = system_ns;
}

static void fill(uint64_t *counts, uint64_t cpu_ns, uint64_t minor, uint64_t major)
{
    counts[PROC_CPU_TIME] = cpu_ns;
    counts[PROC_FAULTS] = minor + major;
    counts[PROC_MINOR_FAULTS] = minor;
    counts[PROC_MAJOR_FAULTS] = major;
}

static pid_t id_of(struct task task)
{
    return task.tid ? task.tid : task.pid;
}

static void free_process(void *element)
{
    struct proc_process *process = element;
    g_hash_table_unref(process->threads);
    g_free(process);
}

static struct proc_process *find_process(struct proc_counts *proc, struct task task)
{
    struct proc_process *process = g_hash_table_lookup(proc->by_id, GINT_TO_POINTER(id_of(task)));
    if (!process) {
        process = g_new0(struct proc_process, 1);
        process->task = task;
        process->threads =
            g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)thread_schedule_free);
        g_ptr_array_add(proc->processes, process);
        g_hash_table_insert(proc->by_id, GINT_TO_POINTER(id_of(task)), process);
    }
    return process;
}

static void list(struct proc_counts *proc, const GArray *others)
{
    const bool are_threads = proc->target->request->kind == TARGET_THREADS;
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    open_target_list(proc->target, others, tasks);
    for (guint i = 0; i < tasks->len; i++) {
        const struct task task = g_array_index(tasks, struct task, i);
        struct proc_process *process =
            find_process(proc, are_threads ? task : (struct task){.pid = task.pid});
        if (!g_hash_table_contains(process->threads, GINT_TO_POINTER(task.tid))) {
            g_hash_table_insert(process->threads, GINT_TO_POINTER(task.tid), thread_schedule_new());
        }
    }
}

static void miss_schedule(struct proc_counts *proc, uint64_t nanoseconds)
{
    proc->unseen_ns[PROC_SWITCHES] += nanoseconds;
    proc->unseen_ns[PROC_MIGRATIONS] += nanoseconds;
}

/* Only a live thread shows its switches. If the process has taken more CPU time than its threads
 * account for, some have ended unseen, and their switches are lost. The process's clock has been
 * read before the threads, so a thread that merely runs on meanwhile does not look like such a
 * loss. */
static void read_threads(struct proc_counts *proc, struct proc_process *process)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, process->threads);
    for (void *tid, *element; g_hash_table_iter_next(&each, &tid, &element);) {
        struct thread_schedule *thread = element;
        const struct task_schedule last = thread->last;
        if (!thread_schedule_read(thread, (struct task){process->task.pid, GPOINTER_TO_INT(tid)})) {
            miss_schedule(proc, 1);
            g_hash_table_iter_remove(&each);
            proc->must_list = true;
            continue;
        }
        proc->counts[PROC_SWITCHES] += thread->last.switches - last.switches;
        proc->counts[PROC_MIGRATIONS] += thread->last.migrations - last.migrations;
        process->threads_ns += thread->last.run_ns - last.run_ns;
    }
    if (process->own[PROC_CPU_TIME] > process->threads_ns) {
        miss_schedule(proc, process->own[PROC_CPU_TIME] - process->threads_ns);
        process->threads_ns = process->own[PROC_CPU_TIME];
    }
}

static bool read_clock(struct task task, uint64_t *nanoseconds)
{
    struct task_schedule schedule = {0};
    if (!task.tid) {
        return task_read_process_clock(task.pid, nanoseconds);
    }
    const bool is_there = task_read_schedule(task, &schedule);
    *nanoseconds = schedule.run_ns;
    return is_there;
}

/* /proc does not tell the bytes of a process from those of the children that it has waited for, so
 * all pass for reaped ones. */
static void read_io(struct proc_counts *proc, const struct proc_process *process,
                    const struct task_stat *stat, uint64_t *reaped)
{
    struct task_io io = {process->reaped[PROC_READ_BYTES], process->reaped[PROC_WRITE_BYTES]};
    const bool may_hold_strangers = !process->task.tid && stat->reaped_minor_faults > 0 &&
                                    !open_target_has_descendants(proc->target);
    const bool goes_to_parent =
        process->was_dead && g_hash_table_contains(proc->by_id, GINT_TO_POINTER(process->parent));
    if (proc->wanted & PROC_IO_BITS &&
        (may_hold_strangers || (!task_read_io(process->task, &io) && !goes_to_parent))) {
        proc->unseen_ns[PROC_READ_BYTES]++;
        proc->unseen_ns[PROC_WRITE_BYTES]++;
    }
    reaped[PROC_READ_BYTES] = io.read;
    reaped[PROC_WRITE_BYTES] = io.written;
}

/* False when it is gone. */
static bool read_process(struct proc_counts *proc, struct proc_process *process, bool even_if_idle)
{
    uint64_t clock = 0;
    struct task_stat stat;
    if (!read_clock(process->task, &clock)) {
        return false;
    }
    if (process->start && clock == process->own[PROC_CPU_TIME] && !even_if_idle &&
        !process->was_dead) {
        return true;
    }
    /* In state X it is being reaped, and its parent may have its counts already. */
    if (!task_read_stat(process->task, &stat) || stat.state == 'X' ||
        (process->start && stat.start != process->start)) {
        return false;
    }
    if (!process->start && proc->orphans && !open_target_names(proc->target, process->task.pid)) {
        descendants_note(proc->target->descendants, process->task.pid, &stat);
    }
    const bool has_run = clock != process->own[PROC_CPU_TIME];
    proc->child_look.found += !process->start;
    proc->child_look.has_run |= has_run;
    proc->child_look.has_ignoring |= has_run && stat.ignores_children;
    proc->look.had_ends |= task_is_dead(&stat) && !process->was_dead && stat.threads == 1;
    process->start = stat.start;
    process->parent = stat.parent;
    process->was_dead = task_is_dead(&stat) && (process->task.tid || stat.threads == 1);
    uint64_t own[REAPED_COUNTS] = {0}, reaped[REAPED_COUNTS] = {0};
    fill(own, clock, stat.minor_faults, stat.major_faults);
    fill_modes(own, task_system_ns(&stat, clock, process->own[PROC_CPU_TIME],
                                   process->own[PROC_SYSTEM_TIME]));
    read_io(proc, process, &stat, reaped);
    if (open_target_has_descendants(proc->target)) {
        fill(reaped, stat.reaped_ns, stat.reaped_minor_faults, stat.reaped_major_faults);
        fill_modes(reaped, stat.reaped_system_ns);
    }
    for (size_t i = 0; i < REAPED_COUNTS; i++) {
        proc->counts[i] += MAX(own[i], process->own[i]) - process->own[i];
        process->own[i] = MAX(own[i], process->own[i]);
        proc->child_look.has_reaped |= i < PROC_READ_BYTES && reaped[i] != process->reaped[i];
        process->balance[i] += (int64_t)(reaped[i] - process->reaped[i]);
        process->reaped[i] = reaped[i];
    }
    if (proc->wanted & PROC_SCHEDULE_BITS) {
        read_threads(proc, process);
    }
    return true;
}

/* Goes over the processes until none has vanished, so that a child is either counted itself or
 * through its parent, and never both. */
static void read_processes(struct proc_counts *proc, bool even_if_idle)
{
    for (bool has_lost = true; has_lost; even_if_idle = true) {
        has_lost = false;
        for (guint i = 0; i < proc->processes->len; i++) {
            struct proc_process *process = proc->processes->pdata[i];
            if (!process->is_gone && !read_process(proc, process, even_if_idle)) {
                proc->look.had_ends = has_lost = process->is_gone = true;
            }
        }
    }
}

/* The nearest ancestor that is still there, and so gets the counts of a process that has gone. */
static struct proc_process *find_reaper(const struct proc_counts *proc,
                                        const struct proc_process *process)
{
    for (guint steps = 0; open_target_has_descendants(proc->target) && steps < proc->processes->len;
         steps++) {
        struct proc_process *parent =
            g_hash_table_lookup(proc->by_id, GINT_TO_POINTER(process->parent));
        if (!parent || !parent->is_gone) {
            return parent;
        }
        process = parent;
    }
    return NULL;
}

static void forget_gone(struct proc_counts *proc, uint64_t since_last_ns)
{
    for (guint i = 0; i < proc->processes->len; i++) {
        const struct proc_process *process = proc->processes->pdata[i];
        struct proc_process *reaper = process->is_gone ? find_reaper(proc, process) : NULL;
        for (size_t count = 0; reaper && count < REAPED_COUNTS; count++) {
            reaper->balance[count] -= (int64_t)(process->own[count] + process->reaped[count]);
        }
        if (process->is_gone && !process->was_dead) {
            proc->memory.may_lack_peak = true;
            miss_schedule(proc, 1);
        }
        if (process->is_gone && !reaper && process->start) {
            proc->has_unreaped = true;
            proc->tail_ns += process->was_dead ? 0 : since_last_ns;
        }
    }
    for (guint i = proc->processes->len; i-- > 0;) {
        const struct proc_process *process = proc->processes->pdata[i];
        if (process->is_gone) {
            g_hash_table_remove(proc->by_id, GINT_TO_POINTER(id_of(process->task)));
            g_ptr_array_remove_index(proc->processes, i);
        }
    }
}

/* Counts what the process has reaped beyond what was seen of those children while they lived. */
static void settle_balance(struct proc_counts *proc, struct proc_process *process,
                           uint64_t since_last_ns)
{
    int64_t *balance = process->balance;
    const bool lacked_reaped = process->lacks_reaped;
    process->lacks_reaped = balance[PROC_FAULTS] < 0;
    if (process->lacks_reaped && lacked_reaped) {
        /* A child went without being waited for, or was adopted. */
        process->lacks_reaped = false;
        proc->has_unreaped = true;
        proc->tail_ns += since_last_ns;
        memset(process->balance, 0, sizeof process->balance);
    }
    if (process->lacks_reaped) { /* the next sample will tell */
        proc->is_waiting = true;
        return;
    }
    if (balance[PROC_FAULTS] > 0 || balance[PROC_CPU_TIME] != process->settled_ns) {
        /* The time of reaped children comes in whole clock ticks, and their switches not at all. */
        proc->unseen_ns[PROC_CPU_TIME] += 1;
        proc->memory.may_lack_peak = true;
        miss_schedule(proc, (uint64_t)MAX(balance[PROC_CPU_TIME], balance[PROC_FAULTS] > 0));
    }
    for (size_t i = 0; i < REAPED_COUNTS; i++) {
        proc->counts[i] += (uint64_t)MAX(balance[i], 0);
        balance[i] = MIN(balance[i], 0);
    }
    process->settled_ns = balance[PROC_CPU_TIME];
}

/* Whether an orphan has ended since the last call, or lives where no listing finds it. */
static bool has_missed_orphan(struct proc_counts *proc)
{
    const struct open_target *target = proc->target;
    const unsigned before = proc->ended_orphans;
    if (target->launch) {
        proc->ended_orphans = target->descendants ? launch_ended_orphans(target->launch) : 0;
        return proc->ended_orphans != before;
    }
    for (guint i = 0; i < target->remaining->len; i++) {
        const pid_t pid = g_array_index(target->remaining, pid_t, i);
        if (!g_hash_table_contains(proc->by_id, GINT_TO_POINTER(pid))) {
            return true;
        }
    }
    return false;
}

/* Allows for processes that no look has seen, and whose counts no process of the target gets. */
static void miss_unseen_processes(struct proc_counts *proc, bool had_forks, uint64_t since_last_ns)
{
    proc->child_look.counted = proc->by_id;
    proc->child_look.forks = had_forks ? &proc->fork_watch : NULL;
    const enum unseen_children unseen = child_watch_end_look(&proc->children, proc->child_look);
    proc->look.had_forks |= had_forks;
    proc->look.had_ends |= proc->child_look.has_reaped || unseen != UNSEEN_NONE;
    proc->look.had_ends &= !proc->children.is_logged; /* then no orphan is unknown */
    proc->look.since_last_ns += since_last_ns;
    proc->child_look = (struct child_look){0};
    proc->children_ns += unseen == UNSEEN_MAYBE_LOST;
    if (has_missed_orphan(proc) || unseen == UNSEEN_LOST) {
        proc->has_unreaped = proc->may_lack_process = true;
        proc->tail_ns = MAX(proc->tail_ns, since_last_ns);
    }
}

/* Children that are known only by their faults are taken to have run as long for each as the rest.
 */
static void miss_lost_faults(struct proc_counts *proc)
{
    const uint64_t faults = proc->taken[PROC_MINOR_FAULTS] + proc->counts[PROC_MINOR_FAULTS];
    const uint64_t time = proc->taken[PROC_CPU_TIME] + proc->counts[PROC_CPU_TIME];
    const uint64_t lost = child_watch_take_lost_faults(&proc->children, faults);
    if (lost > 0 && proc->tail_ns == 0) {
        proc->children_ns += 1 + (uint64_t)((double)time * (double)lost / (double)MAX(faults, 1));
    }
}

/* Its main thread may have ended before the others. */
static bool read_memory(const struct proc_process *process, struct task_memory *memory)
{
    bool is_read = task_read_memory(process->task, memory);
    GHashTableIter each;
    g_hash_table_iter_init(&each, process->threads);
    for (void *tid; !is_read && !process->was_dead && g_hash_table_iter_next(&each, &tid, NULL);) {
        is_read = task_read_memory((struct task){process->task.pid, GPOINTER_TO_INT(tid)}, memory);
    }
    return is_read;
}

static void sample_memory(struct proc_counts *proc)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL); /* named threads may share theirs */
    struct task_memory all = {0};
    for (guint i = 0; i < proc->processes->len; i++) {
        struct proc_process *process = proc->processes->pdata[i];
        struct task_memory now = {0};
        proc->memory.may_lack_peak |= !read_memory(process, &now) && process->was_dead;
        process->memory = (struct task_memory){.resident = now.resident,
                                               .peak = MAX(now.peak, process->memory.peak)};
        all.resident +=
            g_hash_table_add(seen, GINT_TO_POINTER(process->task.pid)) ? now.resident : 0;
        all.peak = MAX(all.peak, now.peak);
    }
    proc_memory_note(&proc->memory, all);
}

static const struct proc_process *process_of(const struct proc_counts *proc, struct task thread)
{
    const bool are_threads = proc->target->request->kind == TARGET_THREADS;
    return g_hash_table_lookup(proc->by_id, GINT_TO_POINTER(are_threads ? thread.tid : thread.pid));
}

struct task_memory proc_counts_memory(const struct proc_counts *proc, struct task thread)
{
    const struct proc_process *process = process_of(proc, thread);
    return process ? process->memory : (struct task_memory){0};
}

bool proc_counts_of_thread(const struct proc_counts *proc, struct task thread,
                           uint64_t counts[PROC_NOTHING])
{
    const struct proc_process *process =
        proc && proc->wanted & PROC_SCHEDULE_BITS ? process_of(proc, thread) : NULL;
    const struct thread_schedule *sampled =
        process ? g_hash_table_lookup(process->threads, GINT_TO_POINTER(thread.tid)) : NULL;
    struct task_schedule schedule = sampled ? sampled->last : (struct task_schedule){0};
    if (sampled && schedule.run_ns == counts[PROC_CPU_TIME] &&
        schedule.switches == counts[PROC_SWITCHES]) {
        return true;
    }
    struct task_stat stat;
    const bool is_newer = sampled && schedule.run_ns > counts[PROC_CPU_TIME];
    if ((!is_newer && !task_read_schedule(thread, &schedule)) || !task_read_stat(thread, &stat)) {
        return false;
    }
    fill(counts, schedule.run_ns, stat.minor_faults, stat.major_faults);
    counts[PROC_SWITCHES] = schedule.switches;
    counts[PROC_MIGRATIONS] = schedule.migrations;
    return true;
}

/* A listing reads a file for each thread. A few new ids are quicker to look at. */
static bool may_have_new_task(const struct proc_counts *proc)
{
    size_t threads = 0;
    for (guint i = 0; i < proc->processes->len; i++) {
        threads += g_hash_table_size(((struct proc_process *)proc->processes->pdata[i])->threads);
    }
    const struct fork_watch *forks = &proc->fork_watch;
    if (forks->last <= forks->earlier[1] || forks->earlier[1] <= 0 ||
        (size_t)(forks->last - forks->earlier[1]) > threads / THREADS_PER_NEW_ID) {
        return true;
    }
    const pid_t supervisor = proc->target->launch ? launch_supervisor(proc->target->launch) : -1;
    /* A task has its id a moment before /proc shows it, so each id is looked at twice. */
    for (pid_t id = forks->earlier[1] + 1; id <= forks->last; id++) {
        struct task_identity identity;
        struct task_stat stat;
        if (task_read_identity(id, &identity) && task_read_stat((struct task){id, id}, &stat) &&
            (g_hash_table_contains(proc->by_id, GINT_TO_POINTER(identity.pid)) ||
             g_hash_table_contains(proc->by_id, GINT_TO_POINTER(stat.parent)) ||
             stat.parent == supervisor)) {
            return true;
        }
    }
    return false;
}

static void sample(struct proc_counts *proc)
{
    const uint64_t now = number_now_ns();
    /* After a fork anywhere, the id of a known process may belong to a stranger. So each is checked
     * before the listing takes it as the target's. */
    const bool had_forks = fork_watch_check(&proc->fork_watch);
    g_autoptr(GArray) born = g_array_new(false, false, sizeof(pid_t));
    const bool had_births = child_watch_begin_look(&proc->children, born);
    if (proc->must_list || had_births || (had_forks && may_have_new_task(proc))) {
        g_autoptr(GArray) known = g_array_new(false, false, sizeof(pid_t));
        for (guint i = 0; i < proc->processes->len; i++) {
            const struct proc_process *process = proc->processes->pdata[i];
            if (task_is_same(process->task, process->start)) {
                g_array_append_val(known, process->task.pid);
            }
        }
        proc->must_list = false;
        list(proc, g_array_append_vals(known, born->data, born->len));
    }
    read_processes(proc, proc->is_waiting || had_births);
    miss_unseen_processes(proc, had_forks, now - proc->sampled_at);
    proc->is_waiting = proc->children.is_waiting;
    forget_gone(proc, now - proc->sampled_at);
    for (guint i = 0; i < proc->processes->len; i++) {
        settle_balance(proc, proc->processes->pdata[i], now - proc->sampled_at);
    }
    if (proc->wanted & PROC_MEMORY_BITS && !open_target_awaits_exec(proc->target)) {
        sample_memory(proc);
    }
    proc->sampled_at = now;
}

void proc_counts_sample(struct proc_counts *proc)
{
    sample(proc);
    if (proc->is_waiting) {
        g_usleep(REAPING_US);
        sample(proc);
    }
    miss_lost_faults(proc);
}

struct proc_counts *proc_counts_new(const struct live *live, unsigned wanted)
{
    const struct open_target *target = live->target;
    struct proc_counts *proc = g_new(struct proc_counts, 1);
    *proc = (struct proc_counts){.target = target,
                                 .wanted = wanted,
                                 .processes = g_ptr_array_new_with_free_func(free_process),
                                 .by_id = g_hash_table_new(NULL, NULL),
                                 .fork_watch = fork_watch_open(),
                                 .sampled_at = number_now_ns()};
    if (target->launch) {
        launch_await_child(target->launch);
    }
    proc_memory_init(&proc->memory, target);
    proc->children = child_watch_open(live);
    list(proc, NULL);
    proc_counts_sample(proc);
    proc->children.unfound = 0; /* what the first look finds was born before it */
    for (guint i = 0; i < proc->processes->len; i++) {
        /* The clock is read again after the threads, so that CPU time from before the start is
         * never taken for that of an unseen thread. */
        struct proc_process *process = proc->processes->pdata[i];
        uint64_t clock = 0;
        if (read_clock(process->task, &clock)) {
            process->threads_ns = MAX(process->threads_ns, clock);
        }
    }
    if (target->descendants && !target->launch) {
        proc->orphans = orphan_watch_new(target->descendants);
    }
    proc->look = (struct orphan_look){.counted = proc->by_id};
    memcpy(proc->before_start, proc->counts, sizeof proc->counts);
    if (open_target_awaits_exec(target)) { /* as time(1) and perf have it */
        proc->before_start[PROC_USER_TIME] = proc->before_start[PROC_SYSTEM_TIME] = 0;
    }
    proc->memory.may_lack_peak = false;
    proc->has_unreaped = proc->unseen_ns[PROC_SWITCHES] > 0;
    proc->tail_ns = proc->children_ns = 0;
    proc->may_lack_process = false;
    memset(proc->counts, 0, sizeof proc->counts);
    memset(proc->unseen_ns, 0, sizeof proc->unseen_ns);
    return proc;
}

void proc_counts_change(struct proc_counts *proc, unsigned wanted)
{
    const unsigned added = wanted & ~proc->wanted;
    proc->wanted |= wanted;
    if (!(added & (PROC_IO_BITS | PROC_SCHEDULE_BITS))) {
        return;
    }
    /* What the new counts have come to so far is from before their start. */
    proc->must_list = proc->is_waiting = true;
    sample(proc);
    for (enum proc_count count = PROC_READ_BYTES; count <= PROC_MIGRATIONS; count++) {
        const unsigned group = count < PROC_SWITCHES ? PROC_IO_BITS : PROC_SCHEDULE_BITS;
        if (!(proc->wanted & ~added & group)) {
            proc->before_start[count] += proc->counts[count];
            proc->has_unreaped |= proc->unseen_ns[count] > 0;
            proc->counts[count] = proc->unseen_ns[count] = 0;
        }
    }
}

void proc_counts_free(struct proc_counts *proc)
{
    if (proc) {
        fork_watch_close(&proc->fork_watch);
        child_watch_close(&proc->children);
        orphan_watch_free(proc->orphans);
        g_hash_table_unref(proc->by_id);
        g_ptr_array_unref(proc->processes);
        g_free(proc);
    }
}

uint64_t proc_counts_search_orphans(struct proc_counts *proc)
{
    const struct orphan_look look = proc->look;
    proc->look = (struct orphan_look){.counted = proc->by_id};
    return proc->orphans ? orphan_watch_check(proc->orphans, look) : 0;
}

bool proc_counts_may_lack_process(const struct proc_counts *proc)
{
    return proc->may_lack_process || proc->children_ns > 0;
}
