#include "backend/sources/count/setuid_check.h"

#include "base/number.h"

/* What a fork and an exit cost the target for each inherited event. The log may cost it one part in
 * BUDGET_PARTS of the time, after a burst. */
#define EVENT_COST_NS 2000
#define BUDGET_PARTS 100
#define BURST_NS (5 * NS_PER_MS)
/* A privileged program that has gone before hwtop could read its clock has run about this long. */
#define SHORT_RUN_NS NS_PER_MS

enum {
    RING_SIZE = 32 << 10,
    MAX_LOGGED_TASKS = 16
};

struct uncounted_process {
    pid_t pid;
    uint64_t start, clock_ns;
    bool has_ended; /* before the last frame */
};

void setuid_check_start(struct setuid_check *check, const struct open_target *target,
                        struct source *source, bool with_log)
{
    *check = (struct setuid_check){.source = source,
                                   .target = target,
                                   .log = with_log ? task_log_new(RING_SIZE) : NULL,
                                   .in_exec = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                   .log_start = number_now_ns(),
                                   .descendants =
                                       g_array_new(false, false, sizeof(struct uncounted_process))};
    bool is_open = check->log && cpu_rings_add_to_epoll(check->log->rings, target->wake_fd);
    for (size_t i = 0; is_open && i < MIN(target->named->len, MAX_LOGGED_TASKS); i++) {
        const struct task task = open_target_task(target, i)->task;
        is_open = task_log_watch(check->log, task.tid ? task.tid : task.pid, true);
    }
    if (!is_open) {
        g_clear_pointer(&check->log, task_log_free);
    }
}

void setuid_check_clear(struct setuid_check *check)
{
    g_clear_pointer(&check->log, task_log_free);
    g_clear_pointer(&check->in_exec, g_hash_table_unref);
    g_clear_pointer(&check->descendants, g_array_unref);
}

static void lose_named(struct setuid_check *check, pid_t pid)
{
    check->named = pid;
    source_notify(
        check->source, NOTICE_INCOMPLETE,
        "process %d has run a setuid or privileged program, so the kernel has "
        "stopped counting it; run hwtop as the user that the program becomes, as with sudo",
        pid);
}

static void lose_process(struct setuid_check *check, pid_t pid, const char *name)
{
    for (size_t i = 0; i < check->target->named->len; i++) {
        if (open_target_task(check->target, i)->task.pid == pid) {
            lose_named(check, pid);
            return;
        }
    }
    if (open_target_has_descendants(check->target)) {
        struct task_stat stat = {0};
        task_read_stat((struct task){pid, pid}, &stat);
        const struct uncounted_process process = {.pid = pid, .start = stat.start};
        g_array_append_val(check->descendants, process);
        source_notify(check->source, NOTICE_INCOMPLETE,
                      "the kernel does not count %s, a setuid or privileged program, so the counts "
                      "lack it; run hwtop as the user that it becomes, as with sudo",
                      name);
    }
}

static void take_record(const struct perf_record *record, int cpu G_GNUC_UNUSED, void *context)
{
    struct setuid_check *check = context;
    void *key = GINT_TO_POINTER(record->task.pid);
    const char *name = g_hash_table_lookup(check->in_exec, key);
    check->forks += record->kind == RECORD_OF_FORK;
    if (record->kind == RECORD_OF_EXEC) {
        g_hash_table_insert(check->in_exec, key, g_strdup(record->name));
    } else if (record->kind == RECORD_OF_LOSS) {
        g_hash_table_remove_all(check->in_exec);
    } else if (name) {
        if (record->kind == RECORD_OF_EXIT) {
            lose_process(check, record->task.pid, name);
        }
        g_hash_table_remove(check->in_exec, key);
    }
}

void setuid_check_read_log(struct setuid_check *check)
{
    if (!check->log) {
        return;
    }
    cpu_rings_drain(check->log->rings, take_record, check);
    const uint64_t cost_ns = check->forks * check->log->rings->cpus->len * EVENT_COST_NS;
    if (cost_ns > BURST_NS + (number_now_ns() - check->log_start) / BUDGET_PARTS) {
        g_clear_pointer(&check->log, task_log_free);
    }
}

bool setuid_check_has_lost(const struct setuid_check *check, pid_t pid)
{
    for (guint i = 0; i < check->descendants->len; i++) {
        if (g_array_index(check->descendants, struct uncounted_process, i).pid == pid) {
            return true;
        }
    }
    return false;
}

static void check_clock(struct setuid_check *check, uint64_t clock_ns, uint64_t counted_ns)
{
    check->has_counted |= counted_ns > 0;
    check->counted_ns += counted_ns;
    if (clock_ns == UINT64_MAX) {
        return;
    }
    check->unseen_ns = clock_ns + (check->counted_ns > 0 ? 0 : check->unseen_ns);
    const uint64_t most = check->has_counted ? 2 * check->counted_ns + TASK_CLOCK_LAG_NS : 0;
    const pid_t pid = check->unseen_ns > most ? open_target_find_setuid(check->target) : 0;
    if (pid) {
        lose_named(check, pid);
    }
    if (check->counted_ns > 0 || check->unseen_ns > most) {
        check->unseen_ns = 0;
    }
    check->counted_ns = 0;
}

uint64_t setuid_check_frame(struct setuid_check *check, uint64_t clock_ns, uint64_t counted_ns)
{
    setuid_check_read_log(check);
    if (!check->named && counted_ns != UINT64_MAX) {
        check_clock(check, clock_ns, counted_ns);
    }
    uint64_t uncounted_ns = 0;
    for (guint i = check->descendants->len; i-- > 0;) {
        struct uncounted_process *process =
            &g_array_index(check->descendants, struct uncounted_process, i);
        uint64_t now_ns = 0;
        if (process->has_ended) {
            g_array_remove_index_fast(check->descendants, i);
        } else if (task_is_same((struct task){.pid = process->pid}, process->start) &&
                   task_read_process_clock(process->pid, &now_ns)) {
            /* Its children may be running while it waits. */
            uncounted_ns += MAX(now_ns - process->clock_ns, 1);
            process->clock_ns = now_ns;
        } else {
            uncounted_ns += SHORT_RUN_NS;
            process->has_ended = true;
        }
    }
    return uncounted_ns;
}
