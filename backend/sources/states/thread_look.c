#include "backend/sources/states/thread_look.h"

#include "base/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    TEXT_SIZE = 96,
    STATUS_LIMIT = 1 << 20
};

static bool read_sums(struct task thread, struct thread_look *look)
{
    char path[TEXT_SIZE], text[TEXT_SIZE], *rest = text;
    snprintf(path, sizeof path, "/proc/%d/task/%d/schedstat", thread.pid, thread.tid);
    if (!file_read_small(path, text, sizeof text)) {
        return false;
    }
    look->run_ns = strtoull(rest, &rest, 10);
    look->queue_ns = strtoull(rest, &rest, 10);
    look->arrivals = strtoull(rest, &rest, 10);
    return true;
}

static bool read_switches(struct task thread, uint64_t *voluntary, uint64_t *all)
{
    static const char key[] = "voluntary_ctxt_switches:";
    char path[TEXT_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task/%d/status", thread.pid, thread.tid);
    g_autofree char *text = file_read(path, STATUS_LIMIT, &(size_t){0}, NULL);
    const char *first = text ? strstr(text, key) : NULL;
    const char *second = first ? strstr(first + 1, key) : NULL; /* "nonvoluntary" */
    if (second) {
        *voluntary = strtoull(first + strlen(key), NULL, 10);
        *all = *voluntary + strtoull(second + strlen(key), NULL, 10);
    }
    return second != NULL;
}

bool thread_look_is_possible(void)
{
    /* Before Linux 5.14 the file has zeroes while neither schedstats nor delay accounting is on. */
    char text[TEXT_SIZE];
    return file_read_small("/proc/self/schedstat", text, sizeof text) &&
           !g_str_equal(text, "0 0 0");
}

bool thread_look_has_run(struct task thread, const struct thread_look *last)
{
    struct thread_look now;
    return !read_sums(thread, &now) || now.arrivals != last->arrivals || now.run_ns != last->run_ns;
}

static enum wait_kind find_kind(struct task thread, const struct task_entry *entry, char state)
{
    const enum wait_kind kind =
        entry && (state == 'S' || state == 'D')
            ? wait_fine_kind_of_call(thread, &entry->call, entry->stack_pointer)
            : WAIT_UNKNOWN;
    return kind == WAIT_UNKNOWN ? wait_fine_kind_of_thread(thread, state) : kind;
}

bool thread_look_read(const struct task_table *table, struct task thread,
                      const struct thread_look *last, bool with_kind, struct thread_look *look,
                      struct task_stat *stat)
{
    const struct task_entry *entry = task_table_find(table, thread);
    *look = (struct thread_look){.time = entry ? entry->time : number_now_ns(),
                                 .state = THREAD_BLOCKED,
                                 .blocks = last->blocks,
                                 .kind = WAIT_UNKNOWN};
    uint64_t switches = 0;
    if (entry) {
        *stat = entry->stat;
        look->run_ns = entry->run_ns;
        look->queue_ns = entry->queue_ns;
        look->arrivals = entry->arrivals;
        look->blocks = entry->blocks;
        switches = entry->switches;
    } else if (!task_read_stat(thread, stat) ||
               (stat->state == 'R' && !read_switches(thread, &look->blocks, &switches)) ||
               !read_sums(thread, look)) {
        return false;
    }
    look->system_ns = task_system_ns(stat, look->run_ns, last->run_ns, last->system_ns);
    if (stat->state == 'R') {
        /* A thread is on a CPU while it has come to one more often than it has left. */
        look->state = look->arrivals > switches ? THREAD_RUNNING : THREAD_QUEUED;
    } else if (with_kind && !task_is_dead(stat)) {
        const bool is_same_wait = last->state == THREAD_BLOCKED &&
                                  last->arrivals == look->arrivals && last->kind != WAIT_UNKNOWN;
        look->kind = is_same_wait ? last->kind : find_kind(thread, entry, stat->state);
    }
    return true;
}
