#include "backend/sources/proc/proc_counts.h"

#include "base/number.h"

#include <string.h>

/* What a parent is told of the children that it has waited for comes first. */
enum {
    REAPED_COUNTS = TALLY_SWITCHES
};

enum {
    REAPING_US = 2000
};

/* A process; or a named thread, which is then its own only thread. */
struct process {
    struct task task;
    uint64_t start;
    pid_t parent;
    bool is_gone, was_dead;
    bool is_short; /* of a child that is gone, which it may be about to be told of */
    uint64_t own[REAPED_COUNTS], reaped[REAPED_COUNTS];
    /* What has been reaped, less what had been counted of those children while they lived. */
    int64_t balance[REAPED_COUNTS];
    int64_t settled_ns;  /* the balance of CPU time that the last sample left */
    GHashTable *threads; /* struct task_schedule, by tid */
    uint64_t threads_ns; /* the part of its CPU time that threads were seen to take, or given up */
};

struct tally {
    const struct subject *subject;
    GPtrArray *processes; /* parents first */
    GHashTable *by_id;
    struct birth_watch births;
    bool must_list, is_waiting;
    uint64_t sampled_at;
    /* Since the last tally_take: */
    uint64_t counts[TALLY_NOTHING], unseen_ns[TALLY_NOTHING];
    uint64_t tail_ns; /* the most that processes may have run between a last look and their end */
    /* Since the start: */
    uint64_t taken[TALLY_NOTHING], owed_ns[TALLY_NOTHING];
    uint64_t before_start[TALLY_NOTHING];
    bool has_strays; /* processes that the command did not wait for */
};

enum tally_count tally_count_for(const struct perf_event_attr *attr)
{
    switch (attr->type == PERF_TYPE_SOFTWARE ? attr->config : PERF_COUNT_SW_DUMMY) {
    case PERF_COUNT_SW_CPU_CLOCK:
    case PERF_COUNT_SW_TASK_CLOCK:
        return TALLY_CPU_TIME;
    case PERF_COUNT_SW_PAGE_FAULTS:
        return TALLY_FAULTS;
    case PERF_COUNT_SW_PAGE_FAULTS_MIN:
        return TALLY_MINOR_FAULTS;
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
        return TALLY_MAJOR_FAULTS;
    case PERF_COUNT_SW_CONTEXT_SWITCHES:
        return TALLY_SWITCHES;
    case PERF_COUNT_SW_CPU_MIGRATIONS:
        return tasks_show_migrations() ? TALLY_MIGRATIONS : TALLY_NOTHING;
    default:
        return TALLY_NOTHING;
    }
}

static void fill(uint64_t *counts, uint64_t cpu_ns, uint64_t minor, uint64_t major)
{
    counts[TALLY_CPU_TIME] = cpu_ns;
    counts[TALLY_FAULTS] = minor + major;
    counts[TALLY_MINOR_FAULTS] = minor;
    counts[TALLY_MAJOR_FAULTS] = major;
}

bool tally_thread(struct task thread, uint64_t counts[TALLY_NOTHING])
{
    struct task_stat stat;
    struct task_schedule schedule;
    if (!task_read_schedule(thread, &schedule) || !task_read_stat(thread, &stat)) {
        return false;
    }
    fill(counts, schedule.run_ns, stat.minor_faults, stat.major_faults);
    counts[TALLY_SWITCHES] = schedule.switches;
    counts[TALLY_MIGRATIONS] = schedule.migrations;
    return true;
}

static pid_t id_of(struct task task)
{
    return task.tid ? task.tid : task.pid;
}

static void free_process(void *element)
{
    struct process *process = element;
    g_hash_table_unref(process->threads);
    g_free(process);
}

static struct process *find_process(struct tally *tally, struct task task)
{
    struct process *process = g_hash_table_lookup(tally->by_id, GINT_TO_POINTER(id_of(task)));
    if (!process) {
        process = g_new0(struct process, 1);
        process->task = task;
        process->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        g_ptr_array_add(tally->processes, process);
        g_hash_table_insert(tally->by_id, GINT_TO_POINTER(id_of(task)), process);
    }
    return process;
}

static void list(struct tally *tally, const GArray *others)
{
    const bool are_threads = tally->subject->target->kind == TARGET_THREADS;
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    subject_list(tally->subject, others, tasks);
    for (guint i = 0; i < tasks->len; i++) {
        const struct task task = g_array_index(tasks, struct task, i);
        struct process *process =
            find_process(tally, are_threads ? task : (struct task){.pid = task.pid});
        if (!g_hash_table_contains(process->threads, GINT_TO_POINTER(task.tid))) {
            g_hash_table_insert(process->threads, GINT_TO_POINTER(task.tid),
                                g_new0(struct task_schedule, 1));
        }
    }
}

static void miss_schedule(struct tally *tally, uint64_t nanoseconds)
{
    tally->unseen_ns[TALLY_SWITCHES] += nanoseconds;
    tally->unseen_ns[TALLY_MIGRATIONS] += nanoseconds;
}

/* Only a live thread shows its switches. CPU time that no thread accounts for betrays the rest;
 * the process's clock is read first, so that threads that run on cannot fake any. */
static void read_threads(struct tally *tally, struct process *process)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, process->threads);
    for (void *tid, *element; g_hash_table_iter_next(&each, &tid, &element);) {
        struct task_schedule *last = element, now;
        if (!task_read_schedule((struct task){process->task.pid, GPOINTER_TO_INT(tid)}, &now) ||
            now.run_ns < last->run_ns || now.switches < last->switches ||
            now.migrations < last->migrations) {
            miss_schedule(tally, 1);
            g_hash_table_iter_remove(&each);
            tally->must_list = true;
            continue;
        }
        tally->counts[TALLY_SWITCHES] += now.switches - last->switches;
        tally->counts[TALLY_MIGRATIONS] += now.migrations - last->migrations;
        process->threads_ns += now.run_ns - last->run_ns;
        *last = now;
    }
    if (process->own[TALLY_CPU_TIME] > process->threads_ns) {
        miss_schedule(tally, process->own[TALLY_CPU_TIME] - process->threads_ns);
        process->threads_ns = process->own[TALLY_CPU_TIME];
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

/* False when it is gone. */
static bool read_process(struct tally *tally, struct process *process, bool even_if_idle)
{
    uint64_t clock = 0;
    struct task_stat stat;
    if (!read_clock(process->task, &clock)) {
        return false;
    }
    if (process->start && clock == process->own[TALLY_CPU_TIME] && !even_if_idle &&
        !process->was_dead) {
        return true;
    }
    /* In state X it is being reaped, and its parent may have its counts already. */
    if (!task_read_stat(process->task, &stat) || stat.state == 'X' ||
        (process->start && stat.start != process->start)) {
        return false;
    }
    process->start = stat.start;
    process->parent = stat.parent;
    process->was_dead = task_is_dead(&stat) && (process->task.tid || stat.threads == 1);
    uint64_t own[REAPED_COUNTS], reaped[REAPED_COUNTS] = {0};
    fill(own, clock, stat.minor_faults, stat.major_faults);
    if (subject_has_descendants(tally->subject)) {
        fill(reaped, stat.reaped_ns, stat.reaped_minor_faults, stat.reaped_major_faults);
    }
    for (size_t i = 0; i < REAPED_COUNTS; i++) {
        tally->counts[i] += MAX(own[i], process->own[i]) - process->own[i];
        process->own[i] = MAX(own[i], process->own[i]);
        process->balance[i] += (int64_t)(reaped[i] - process->reaped[i]);
        process->reaped[i] = reaped[i];
    }
    read_threads(tally, process);
    return true;
}

/* Goes over the processes until none has vanished, so that a child is either counted itself or
 * through its parent, and never both. */
static void read_processes(struct tally *tally, bool even_if_idle)
{
    for (bool has_lost = true; has_lost; even_if_idle = true) {
        has_lost = false;
        for (guint i = 0; i < tally->processes->len; i++) {
            struct process *process = tally->processes->pdata[i];
            if (!process->is_gone && !read_process(tally, process, even_if_idle)) {
                has_lost = process->is_gone = true;
            }
        }
    }
}

static struct process *find_heir(const struct tally *tally, const struct process *process)
{
    for (guint steps = 0; subject_has_descendants(tally->subject) && steps < tally->processes->len;
         steps++) {
        struct process *parent =
            g_hash_table_lookup(tally->by_id, GINT_TO_POINTER(process->parent));
        if (!parent || !parent->is_gone) {
            return parent;
        }
        process = parent;
    }
    return NULL;
}

static void bury_gone(struct tally *tally, uint64_t since_last_ns)
{
    for (guint i = 0; i < tally->processes->len; i++) {
        const struct process *process = tally->processes->pdata[i];
        struct process *heir = process->is_gone ? find_heir(tally, process) : NULL;
        for (size_t count = 0; heir && count < REAPED_COUNTS; count++) {
            heir->balance[count] -= (int64_t)(process->own[count] + process->reaped[count]);
        }
        if (process->is_gone && !process->was_dead) {
            miss_schedule(tally, 1);
        }
        if (process->is_gone && !heir && process->start) {
            tally->has_strays = true;
            tally->tail_ns += process->was_dead ? 0 : since_last_ns;
        }
    }
    for (guint i = tally->processes->len; i-- > 0;) {
        const struct process *process = tally->processes->pdata[i];
        if (process->is_gone) {
            g_hash_table_remove(tally->by_id, GINT_TO_POINTER(id_of(process->task)));
            g_ptr_array_remove_index(tally->processes, i);
        }
    }
}

static void settle_balance(struct tally *tally, struct process *process, uint64_t since_last_ns)
{
    int64_t *balance = process->balance;
    const bool was_short = process->is_short;
    process->is_short = balance[TALLY_FAULTS] < 0;
    if (process->is_short && was_short) {
        /* A child went without being waited for, or was adopted. */
        process->is_short = false;
        tally->has_strays = true;
        tally->tail_ns += since_last_ns;
        memset(process->balance, 0, sizeof process->balance);
    }
    if (process->is_short) { /* the next sample will tell */
        tally->is_waiting = true;
        return;
    }
    if (balance[TALLY_FAULTS] > 0 || balance[TALLY_CPU_TIME] != process->settled_ns) {
        /* The time of reaped children comes in whole clock ticks, and their switches not at all. */
        tally->unseen_ns[TALLY_CPU_TIME] += 1;
        miss_schedule(tally, (uint64_t)MAX(balance[TALLY_CPU_TIME], balance[TALLY_FAULTS] > 0));
    }
    for (size_t i = 0; i < REAPED_COUNTS; i++) {
        tally->counts[i] += (uint64_t)MAX(balance[i], 0);
        balance[i] = MIN(balance[i], 0);
    }
    process->settled_ns = balance[TALLY_CPU_TIME];
}

static void sample(struct tally *tally)
{
    const uint64_t now = number_now_ns();
    /* An id is reused only after a birth. Those that are known are checked before the listing
     * takes them as the target's. */
    const bool had_births = birth_watch_check(&tally->births);
    if (had_births || tally->must_list) {
        g_autoptr(GArray) known = g_array_new(false, false, sizeof(pid_t));
        for (guint i = 0; i < tally->processes->len; i++) {
            const struct process *process = tally->processes->pdata[i];
            if (task_is_same(process->task, process->start)) {
                g_array_append_val(known, process->task.pid);
            }
        }
        tally->must_list = false;
        list(tally, known);
    }
    read_processes(tally, tally->is_waiting);
    tally->is_waiting = false;
    bury_gone(tally, now - tally->sampled_at);
    for (guint i = 0; i < tally->processes->len; i++) {
        settle_balance(tally, tally->processes->pdata[i], now - tally->sampled_at);
    }
    tally->sampled_at = now;
}

void tally_sample(struct tally *tally)
{
    sample(tally);
    if (tally->is_waiting) {
        g_usleep(REAPING_US);
        sample(tally);
    }
}

struct tally *tally_new(const struct subject *subject)
{
    struct tally *tally = g_new(struct tally, 1);
    *tally = (struct tally){.subject = subject,
                            .processes = g_ptr_array_new_with_free_func(free_process),
                            .by_id = g_hash_table_new(NULL, NULL),
                            .births = birth_watch_open(),
                            .sampled_at = number_now_ns()};
    if (subject->launch) {
        launch_await_child(subject->launch);
    }
    list(tally, NULL);
    tally_sample(tally);
    for (guint i = 0; i < tally->processes->len; i++) {
        /* This time the clock is read last, so that threads that ran on leave no doubt. */
        struct process *process = tally->processes->pdata[i];
        uint64_t clock = 0;
        if (read_clock(process->task, &clock)) {
            process->threads_ns = MAX(process->threads_ns, clock);
        }
    }
    memcpy(tally->before_start, tally->counts, sizeof tally->counts);
    tally->has_strays = tally->unseen_ns[TALLY_SWITCHES] > 0;
    tally->tail_ns = 0;
    memset(tally->counts, 0, sizeof tally->counts);
    memset(tally->unseen_ns, 0, sizeof tally->unseen_ns);
    return tally;
}

void tally_free(struct tally *tally)
{
    if (tally) {
        birth_watch_close(&tally->births);
        g_hash_table_unref(tally->by_id);
        g_ptr_array_unref(tally->processes);
        g_free(tally);
    }
}

static uint64_t nanoseconds_of(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * 1000;
}

/* Whether the command's usage will cover just what the samples have tried to. */
static bool expects_usage(const struct tally *tally)
{
    return tally->subject->launch && subject_has_descendants(tally->subject) && !tally->has_strays;
}

/* Makes up for all that was missed, so that the sum of the readings is exact. */
static void make_whole(struct tally *tally, enum tally_count count, uint64_t usage,
                       struct reading *reading)
{
    const uint64_t counted = tally->before_start[count] + tally->taken[count];
    if (tally->owed_ns[count] > 0) {
        reading->value += usage > counted ? usage - counted : 0;
        reading->running += tally->owed_ns[count];
        reading->missing = STATUS_EXACT;
        tally->taken[count] += usage > counted ? usage - counted : 0;
        tally->owed_ns[count] = 0;
    }
}

static struct reading take(struct tally *tally, enum tally_count count)
{
    const uint64_t unseen = tally->unseen_ns[count];
    const uint64_t time = MAX(tally->counts[TALLY_CPU_TIME], unseen);
    struct reading reading = {
        .value = tally->counts[count], .enabled = time + tally->tail_ns, .running = time - unseen};
    tally->taken[count] += reading.value;
    if (reading.running < reading.enabled) {
        /* No number is better than a 0 that is only what was left to see. */
        reading.running = reading.value ? MAX(reading.running, 1) : 0;
        reading.enabled = MAX(reading.enabled, reading.running + 1);
        const bool will_be_mended = expects_usage(tally) && count != TALLY_MIGRATIONS;
        if (!will_be_mended &&
            (tally->taken[count] == 0 || (count >= TALLY_SWITCHES && unseen > time / 2))) {
            reading.missing = STATUS_DENIED;
        }
        tally->owed_ns[count] += reading.enabled - reading.running;
    }
    return reading;
}

void tally_take(struct tally *tally, struct reading readings[TALLY_NOTHING])
{
    const struct rusage *usage = expects_usage(tally) && subject_named(tally->subject, 0)->has_ended
                                     ? launch_usage(tally->subject->launch)
                                     : NULL;
    tally->has_strays |= usage && tally->processes->len > 1;
    for (enum tally_count count = 0; count < TALLY_NOTHING; count++) {
        readings[count] = take(tally, count);
    }
    if (usage && !tally->has_strays) {
        make_whole(tally, TALLY_CPU_TIME,
                   nanoseconds_of(usage->ru_utime) + nanoseconds_of(usage->ru_stime),
                   &readings[TALLY_CPU_TIME]);
        make_whole(tally, TALLY_SWITCHES, (uint64_t)(usage->ru_nvcsw + usage->ru_nivcsw),
                   &readings[TALLY_SWITCHES]);
    }
    tally->tail_ns = 0;
    memset(tally->counts, 0, sizeof tally->counts);
    memset(tally->unseen_ns, 0, sizeof tally->unseen_ns);
}
