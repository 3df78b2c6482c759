#include "backend/sources/proc/orphan_watch.h"

#include "backend/target/tasks.h"

struct orphan {
    pid_t pid;
    uint64_t start;
};

struct orphan_watch {
    struct descendants *descendants;
    GArray *orphans;   /* struct orphan: those that may be the target's, and live */
    uint64_t clock_ns; /* their CPU time, with that of their descendants */
    uint64_t reaped;   /* see descendants_reaped_by_ancestors */
    /* A look is not made in an instant, so what one finds holds for the next too. */
    struct orphan_look last;
    bool had_reaped;
    uint64_t last_time; /* in the unit of task_stat.start */
};

struct orphan_watch *orphan_watch_new(struct descendants *descendants)
{
    struct orphan_watch *watch = g_new(struct orphan_watch, 1);
    *watch = (struct orphan_watch){.descendants = descendants,
                                   .orphans = g_array_new(false, false, sizeof(struct orphan)),
                                   .reaped = descendants_reaped_by_ancestors(descendants),
                                   .last_time = tasks_start_of_now()};
    return watch;
}

void orphan_watch_free(struct orphan_watch *watch)
{
    if (watch) {
        g_array_unref(watch->orphans);
        g_free(watch);
    }
}

static void add_adopted(const struct orphan_watch *watch, GHashTable *counted)
{
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    descendants_list_adopted(watch->descendants, pids);
    for (guint i = 0; i < pids->len; i++) {
        const pid_t pid = g_array_index(pids, pid_t, i);
        struct task_stat stat;
        if (!g_hash_table_contains(counted, GINT_TO_POINTER(pid)) &&
            task_read_stat((struct task){pid, pid}, &stat)) {
            g_array_append_vals(watch->orphans, &(struct orphan){pid, stat.start}, 1);
            descendants_note(watch->descendants, pid, &stat);
        }
    }
}

/* Forgets the orphans that have gone, and is true if there were any. */
static bool read_clocks(struct orphan_watch *watch)
{
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    const guint known = watch->orphans->len;
    for (guint i = known; i-- > 0;) {
        const struct orphan orphan = g_array_index(watch->orphans, struct orphan, i);
        if (task_is_same((struct task){.pid = orphan.pid}, orphan.start)) {
            g_array_append_val(pids, orphan.pid);
        } else {
            g_array_remove_index_fast(watch->orphans, i);
        }
    }
    tasks_list(pids, pids->len > 0, tasks);
    watch->clock_ns = 0;
    for (guint i = 0; i < tasks->len; i++) {
        const struct task task = g_array_index(tasks, struct task, i);
        uint64_t clock_ns = 0;
        if (task.tid == task.pid && task_read_process_clock(task.pid, &clock_ns)) {
            watch->clock_ns += clock_ns;
        }
    }
    return watch->orphans->len < known;
}

uint64_t orphan_watch_check(struct orphan_watch *watch, struct orphan_look look)
{
    const uint64_t now = tasks_start_of_now(), reaped = watch->reaped, clock_ns = watch->clock_ns;
    const bool had_forks = look.had_forks || watch->last.had_forks;
    /* An orphan may leave another in turn. */
    look.had_ends |= watch->orphans->len > 0 && read_clocks(watch);
    const bool had_ends = look.had_ends || watch->last.had_ends;
    if (had_forks) {
        watch->reaped = descendants_reaped_by_ancestors(watch->descendants);
    }
    if (had_forks && had_ends) {
        add_adopted(watch, look.counted);
        read_clocks(watch);
    }
    const bool has_reaped = watch->reaped != reaped;
    const bool may_have_ended = (has_reaped && had_ends) || (watch->had_reaped && look.had_ends);
    descendants_pass_over_older(watch->descendants, watch->last_time);
    watch->last = look;
    watch->had_reaped = has_reaped;
    watch->last_time = now;
    if (may_have_ended || watch->clock_ns < clock_ns) {
        return look.since_last_ns;
    }
    return watch->clock_ns - clock_ns;
}
