#include "backend/sources/count/setuid_check.h"

#include "base/number.h"

/* A privileged program that has gone before hwtop could read its clock has run about this long. */
#define SHORT_RUN_NS NS_PER_MS

struct uncounted_process {
    pid_t pid;
    uint64_t start, clock_ns;
    bool has_ended; /* before the last frame */
};

void setuid_check_clear(struct setuid_check *check)
{
    g_clear_pointer(&check->log, exec_log_free);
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

/* `clock_ns` is the CPU time of the process that is no part of the next frame. */
static void lose_process(struct setuid_check *check, pid_t pid, const char *name, uint64_t clock_ns)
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
        const struct uncounted_process process = {
            .pid = pid, .start = stat.start, .clock_ns = clock_ns};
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
    if (record->kind == RECORD_OF_EXEC) {
        g_hash_table_insert(check->in_exec, key, g_strdup(record->name));
    } else if (record->kind == RECORD_OF_LOSS) {
        g_hash_table_remove_all(check->in_exec);
    } else if (name) {
        if (record->kind == RECORD_OF_EXIT) {
            lose_process(check, record->task.pid, name, 0);
        }
        g_hash_table_remove(check->in_exec, key);
    }
}

static void take_denied(pid_t pid, const struct task_stat *stat, void *context)
{
    struct setuid_check *check = context;
    if (!setuid_check_has_lost(check, pid)) {
        uint64_t clock_ns = 0;
        task_read_process_clock(pid, &clock_ns);
        lose_process(check, pid, stat->name, clock_ns);
    }
}

void setuid_check_start(struct setuid_check *check, const struct open_target *target,
                        struct source *source, bool with_log)
{
    *check = (struct setuid_check){.source = source,
                                   .target = target,
                                   .in_exec = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                   .descendants =
                                       g_array_new(false, false, sizeof(struct uncounted_process))};
    if (with_log) {
        check->log =
            exec_log_new(target, (struct exec_log_reader){take_record, take_denied, check});
    }
}

void setuid_check_read_log(struct setuid_check *check)
{
    if (check->log) {
        exec_log_read(check->log);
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

uint64_t setuid_check_frame(struct setuid_check *check, struct setuid_frame frame)
{
    setuid_check_read_log(check);
    if (!check->named && frame.counted_ns != UINT64_MAX) {
        check_clock(check, frame.clock_ns, frame.counted_ns);
    }
    uint64_t uncounted_ns = 0;
    if (check->log && exec_log_check_missed(check->log, frame.had_forks, check->source->ended)) {
        uncounted_ns = SHORT_RUN_NS;
        source_notify(check->source, NOTICE_INCOMPLETE,
                      "the target may have run a program that hwtop did not see; if that was a "
                      "setuid or privileged one, the counts lack it");
    }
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
