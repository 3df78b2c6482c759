#include "backend/sources/states/thread_look.h"

#include "base/file.h"

enum {
    TEXT_SIZE = 96
};

bool thread_look_is_possible(void)
{
    /* Before Linux 5.14 the file has zeroes while neither schedstats nor delay accounting is on. */
    char text[TEXT_SIZE];
    return file_read_small("/proc/self/schedstat", text, sizeof text) &&
           !g_str_equal(text, "0 0 0");
}

bool thread_look_has_run(struct task thread, const struct thread_look *last)
{
    struct task_schedstat now;
    return !task_read_schedstat(thread, &now) || now.arrivals != last->arrivals ||
           now.run_ns != last->run_ns;
}

static enum wait_kind find_kind(struct task thread, const struct task_entry *entry, char state)
{
    const enum wait_kind kind =
        entry && (state == 'S' || state == 'D')
            ? wait_fine_kind_of_call(thread, &entry->call, entry->stack_pointer)
            : WAIT_UNKNOWN;
    return kind == WAIT_UNKNOWN ? wait_fine_kind_of_thread(thread, state) : kind;
}

struct thread_look thread_look_of_entry(const struct task_entry *entry,
                                        const struct thread_look *last)
{
    const struct task_schedstat *sums = &entry->sums;
    /* A thread is on a CPU while it has come to one more often than it has left. */
    return (struct thread_look){
        .time = entry->time,
        .state = entry->stat.state != 'R'               ? THREAD_BLOCKED
                 : sums->arrivals > entry->switches.all ? THREAD_RUNNING
                                                        : THREAD_QUEUED,
        .run_ns = sums->run_ns,
        .system_ns = task_system_ns(&entry->stat, sums->run_ns, last->run_ns, last->system_ns),
        .queue_ns = sums->queue_ns,
        .arrivals = sums->arrivals,
        .blocks = entry->switches.voluntary,
        .kind = WAIT_UNKNOWN};
}

/* The switches cost a file of their own, and matter only for a thread that is not blocked. */
static bool read_entry(struct task thread, const struct thread_look *last, struct task_entry *entry)
{
    *entry = (struct task_entry){.time = number_now_ns(), .switches.voluntary = last->blocks};
    return task_read_stat(thread, &entry->stat) &&
           (entry->stat.state != 'R' || task_read_switches(thread, &entry->switches)) &&
           task_read_schedstat(thread, &entry->sums);
}

bool thread_look_read(const struct task_table *table, struct task thread,
                      const struct thread_look *last, bool with_kind, struct thread_look *look,
                      struct task_stat *stat)
{
    const struct task_entry *listed = task_table_find(table, thread);
    struct task_entry from_proc;
    if (!listed && !read_entry(thread, last, &from_proc)) {
        return false;
    }
    const struct task_entry *entry = listed ? listed : &from_proc;
    *stat = entry->stat;
    *look = thread_look_of_entry(entry, last);
    if (with_kind && look->state == THREAD_BLOCKED && !task_is_dead(stat)) {
        const bool is_same_wait = last->state == THREAD_BLOCKED &&
                                  last->arrivals == look->arrivals && last->kind != WAIT_UNKNOWN;
        look->kind = is_same_wait ? last->kind : find_kind(thread, listed, stat->state);
    }
    return true;
}
