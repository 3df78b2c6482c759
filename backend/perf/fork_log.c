#include "backend/perf/fork_log.h"

#include "backend/perf/cpu_rings.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    RING_SIZE = 256 << 10
};

struct fork_log {
    struct cpu_rings *rings;
    GArray *fds;          /* an event for each watched thread and CPU */
    GHashTable *by_child; /* struct logged_fork, by the new thread's id */
    bool has_losses;
    fork_listener *listen;
    void *context;
};

struct fork_log *fork_log_new(fork_listener *listen, void *context)
{
    struct cpu_rings *rings = cpu_rings_new(RING_SIZE, NULL);
    if (!rings) {
        return NULL;
    }
    struct fork_log *log = g_new(struct fork_log, 1);
    *log = (struct fork_log){.rings = rings,
                             .fds = g_array_new(false, false, sizeof(int)),
                             .by_child = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                             .listen = listen,
                             .context = context};
    return log;
}

void fork_log_free(struct fork_log *log)
{
    for (guint i = 0; i < log->fds->len; i++) {
        close(g_array_index(log->fds, int, i));
    }
    cpu_rings_free(log->rings);
    g_hash_table_unref(log->by_child);
    g_array_unref(log->fds);
    g_free(log);
}

bool fork_log_watch(struct fork_log *log, pid_t tid)
{
    struct perf_event_attr attr = perf_dummy();
    perf_record_request(&attr);
    attr.inherit = 1;
    for (guint i = 0; i < log->rings->cpus->len; i++) {
        const struct perf_site site = {.task = tid, .cpu = g_array_index(log->rings->cpus, int, i)};
        const int fd = perf_open(&attr, site, -1);
        if (fd < 0) {
            return errno == ESRCH || errno == EACCES;
        }
        g_array_append_val(log->fds, fd);
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, log->rings->rings[i].fd) != 0) {
            return false;
        }
    }
    return true;
}

static void take_record(const struct perf_record *record, int cpu G_GNUC_UNUSED, void *context)
{
    struct fork_log *log = context;
    log->has_losses |= record->kind == RECORD_OF_LOSS;
    if (record->kind == RECORD_OF_FORK) {
        const struct logged_fork logged = {record->parent.tid, record->time};
        g_hash_table_insert(log->by_child, GINT_TO_POINTER(record->task.tid),
                            g_memdup2(&logged, sizeof logged));
        log->listen(&logged, log->context);
    }
}

bool fork_log_update(struct fork_log *log)
{
    cpu_rings_drain(log->rings, take_record, log);
    return !log->has_losses;
}

const struct logged_fork *fork_log_find(const struct fork_log *log, pid_t tid)
{
    return g_hash_table_lookup(log->by_child, GINT_TO_POINTER(tid));
}
