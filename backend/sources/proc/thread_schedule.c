#include "backend/sources/proc/thread_schedule.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    DESCRIPTOR_PARTS = 4,
    TEXT_SIZE = 4096
};

struct thread_schedule *thread_schedule_new(void)
{
    struct thread_schedule *schedule = g_new(struct thread_schedule, 1);
    *schedule = (struct thread_schedule){.had_run = true, .sched = -1, .schedstat = -1};
    return schedule;
}

static void close_file(int *fd)
{
    if (*fd >= 0) {
        close(*fd);
    }
    *fd = -1;
}

void thread_schedule_free(struct thread_schedule *schedule)
{
    close_file(&schedule->sched);
    close_file(&schedule->schedstat);
    g_free(schedule);
}

/* The kernel gives out the lowest descriptor, so its number tells how many are in use. */
static bool may_keep(int fd)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return (rlim_t)fd < limit.rlim_cur / DESCRIPTOR_PARTS;
}

/* Opening a file costs as much as reading the longer one. */
static bool read_file(struct task thread, const char *name, int *fd, char text[TEXT_SIZE])
{
    const bool was_open = *fd >= 0;
    *fd = was_open ? *fd : task_open_file(thread, name);
    const ssize_t size = *fd < 0 ? 0 : pread(*fd, text, TEXT_SIZE - 1, 0);
    text[MAX(size, 0)] = '\0';
    if (!was_open && !may_keep(*fd)) {
        close_file(fd);
    }
    return size > 0;
}

bool thread_schedule_read(struct thread_schedule *schedule, struct task thread)
{
    char text[TEXT_SIZE];
    const struct task_schedule last = schedule->last;
    /* This file takes a fifth of the time, and shows whether a thread has slept on. */
    if (!schedule->had_run && last.run_ns > 0 &&
        read_file(thread, "schedstat", &schedule->schedstat, text) &&
        strtoull(text, NULL, 10) == last.run_ns) {
        return true;
    }
    struct task_schedule now;
    const bool is_there =
        tasks_show_migrations()
            ? read_file(thread, "sched", &schedule->sched, text) && task_parse_sched(text, &now)
            : task_read_schedule(thread, &now);
    /* A count that has fallen is another thread's, which has taken the id by an exec. */
    if (!is_there || now.run_ns < last.run_ns || now.switches < last.switches ||
        now.migrations < last.migrations) {
        return false;
    }
    schedule->had_run = now.run_ns != last.run_ns;
    schedule->last = now;
    return true;
}
