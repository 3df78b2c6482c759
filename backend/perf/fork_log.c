#include "backend/perf/fork_log.h"

#include "backend/perf/task_log.h"
#include "eventdb/host/cpu_list.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    PAGES_PER_CPU = 64
};

/* An inherited event can be mapped only if it is bound to a CPU. So there is a log for each CPU,
 * opened on hwtop itself, and each watched thread has an event for each CPU that writes to it. */
struct fork_log {
    GArray *cpus;
    struct task_log *logs;
    GArray *fds;
    GHashTable *by_child;
    fork_listener *listen;
    void *context;
};

struct fork_log *fork_log_new(fork_listener *listen, void *context)
{
    GArray *cpus = cpu_list_online(NULL);
    if (!cpus) {
        return NULL;
    }
    struct fork_log *forks = g_new(struct fork_log, 1);
    *forks = (struct fork_log){.cpus = cpus,
                               .logs = g_new0(struct task_log, cpus->len),
                               .fds = g_array_new(false, false, sizeof(int)),
                               .by_child = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                               .listen = listen,
                               .context = context};
    struct perf_event_attr attr = task_log_attr();
    attr.disabled = 1;
    for (guint i = 0; i < cpus->len; i++) {
        const struct perf_site site = {.cpu = g_array_index(cpus, int, i)};
        if (!task_log_open(&forks->logs[i], &attr, site, PAGES_PER_CPU)) {
            fork_log_free(forks);
            return NULL;
        }
    }
    return forks;
}

void fork_log_free(struct fork_log *forks)
{
    if (!forks) {
        return;
    }
    for (guint i = 0; i < forks->fds->len; i++) {
        close(g_array_index(forks->fds, int, i));
    }
    for (guint i = 0; i < forks->cpus->len; i++) {
        task_log_close(&forks->logs[i]);
    }
    g_hash_table_unref(forks->by_child);
    g_array_unref(forks->fds);
    g_array_unref(forks->cpus);
    g_free(forks->logs);
    g_free(forks);
}

bool fork_log_watch(struct fork_log *forks, pid_t tid)
{
    struct perf_event_attr attr = task_log_attr();
    attr.inherit = 1;
    for (guint i = 0; i < forks->cpus->len; i++) {
        const struct perf_site site = {.task = tid, .cpu = g_array_index(forks->cpus, int, i)};
        const int fd = perf_open(&attr, site, -1);
        if (fd < 0) {
            return errno == ESRCH || errno == EACCES;
        }
        g_array_append_val(forks->fds, fd);
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, forks->logs[i].fd) != 0) {
            return false;
        }
    }
    return true;
}

bool fork_log_update(struct fork_log *forks)
{
    bool is_whole = true;
    for (guint i = 0; i < forks->cpus->len; i++) {
        for (struct task_record record; task_log_next(&forks->logs[i], &record);) {
            is_whole &= record.change != TASK_RECORDS_LOST;
            if (record.change == TASK_FORKED) {
                const struct logged_fork logged = {record.creator, record.time};
                g_hash_table_insert(forks->by_child, GINT_TO_POINTER(record.task.tid),
                                    g_memdup2(&logged, sizeof logged));
                forks->listen(&logged, forks->context);
            }
        }
    }
    return is_whole;
}

const struct logged_fork *fork_log_find(const struct fork_log *forks, pid_t tid)
{
    return g_hash_table_lookup(forks->by_child, GINT_TO_POINTER(tid));
}
