#include "backend/perf/task_log.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    FULL_MARGIN = 128 /* more than the record of a fork, an exec or an exit takes */
};

static void close_fd(void *element)
{
    close(*(int *)element);
}

GArray *task_log_take_fds(struct task_log *log)
{
    GArray *fds = log->fds;
    log->fds = g_array_new(false, false, sizeof(int));
    g_array_set_clear_func(log->fds, close_fd);
    return fds;
}

struct task_log *task_log_new(size_t ring_size)
{
    struct cpu_rings *rings = cpu_rings_new(ring_size, USUAL_RINGS_TOTAL, NULL);
    if (!rings) {
        return NULL;
    }
    struct task_log *log = g_new(struct task_log, 1);
    *log = (struct task_log){.rings = rings, .inheritance = INHERIT_ALL};
    task_log_take_fds(log);
    return log;
}

struct task_log *task_log_new_lasting(size_t ring_size)
{
    struct task_log *log = task_log_new(ring_size);
    while (log && !ring_has_memory_to_spare() &&
           (ring_size = log->rings->rings[0].control->data_size) > (size_t)getpagesize()) {
        task_log_free(log);
        log = task_log_new(ring_size / 2);
    }
    return log;
}

void task_log_free(struct task_log *log)
{
    g_array_unref(log->fds);
    cpu_rings_free(log->rings);
    g_free(log);
}

bool task_log_is_full(const struct task_log *log)
{
    for (guint i = 0; i < log->rings->cpus->len; i++) {
        const struct ring *ring = &log->rings->rings[i];
        if (ring_head(ring) - ring->position + FULL_MARGIN > ring->control->data_size) {
            return true;
        }
    }
    return false;
}

bool task_log_watch(struct task_log *log, pid_t tid, bool with_execs)
{
    struct perf_event_attr attr = perf_dummy();
    perf_record_request(&attr);
    attr.inherit = log->inheritance != INHERIT_NOTHING;
    attr.inherit_thread = log->inheritance == INHERIT_THREADS;
    attr.context_switch = log->with_switches;
    log->refusal = 0;
    attr.comm = attr.mmap = attr.mmap2 = with_execs;
    for (guint i = 0; i < log->rings->cpus->len; i++) {
        const struct perf_site site = {.task = tid, .cpu = g_array_index(log->rings->cpus, int, i)};
        const int fd = perf_open(&attr, site, -1);
        if (fd < 0) {
            log->refusal = errno;
            return errno == ESRCH || errno == EACCES;
        }
        g_array_append_val(log->fds, fd);
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, log->rings->rings[i].fd) != 0) {
            return false;
        }
    }
    return true;
}
