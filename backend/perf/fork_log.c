#include "backend/perf/fork_log.h"

#include "backend/perf/task_log.h"
#include "backend/target/cpu_list.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    PAGES_PER_CPU = 64
};

/* An inherited event can be mapped only if it is bound to a CPU. So there is a log for each CPU,
 * opened on hwtop itself, and each watched thread has an event for each CPU that writes to it. */
struct lineage {
    GArray *cpus;
    struct task_log *logs;
    GArray *fds;
    GHashTable *births;
    birth_listener *listen;
    void *context;
};

struct lineage *lineage_new(birth_listener *listen, void *context)
{
    GArray *cpus = cpu_list_online(NULL);
    if (!cpus) {
        return NULL;
    }
    struct lineage *lineage = g_new(struct lineage, 1);
    *lineage = (struct lineage){.cpus = cpus,
                                .logs = g_new0(struct task_log, cpus->len),
                                .fds = g_array_new(false, false, sizeof(int)),
                                .births = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                .listen = listen,
                                .context = context};
    struct perf_event_attr attr = task_log_attr();
    attr.disabled = 1;
    for (guint i = 0; i < cpus->len; i++) {
        const struct perf_site site = {.cpu = g_array_index(cpus, int, i)};
        if (!task_log_open(&lineage->logs[i], &attr, site, PAGES_PER_CPU)) {
            lineage_free(lineage);
            return NULL;
        }
    }
    return lineage;
}

void lineage_free(struct lineage *lineage)
{
    if (!lineage) {
        return;
    }
    for (guint i = 0; i < lineage->fds->len; i++) {
        close(g_array_index(lineage->fds, int, i));
    }
    for (guint i = 0; i < lineage->cpus->len; i++) {
        task_log_close(&lineage->logs[i]);
    }
    g_hash_table_unref(lineage->births);
    g_array_unref(lineage->fds);
    g_array_unref(lineage->cpus);
    g_free(lineage->logs);
    g_free(lineage);
}

bool lineage_watch(struct lineage *lineage, pid_t tid)
{
    struct perf_event_attr attr = task_log_attr();
    attr.inherit = 1;
    for (guint i = 0; i < lineage->cpus->len; i++) {
        const struct perf_site site = {.task = tid, .cpu = g_array_index(lineage->cpus, int, i)};
        const int fd = perf_open(&attr, site, -1);
        if (fd < 0) {
            return errno == ESRCH || errno == EACCES;
        }
        g_array_append_val(lineage->fds, fd);
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, lineage->logs[i].fd) != 0) {
            return false;
        }
    }
    return true;
}

bool lineage_update(struct lineage *lineage)
{
    bool is_whole = true;
    for (guint i = 0; i < lineage->cpus->len; i++) {
        for (struct task_record record; task_log_next(&lineage->logs[i], &record);) {
            is_whole &= record.change != TASK_RECORDS_LOST;
            if (record.change == TASK_BORN) {
                const struct birth birth = {record.creator, record.time};
                g_hash_table_insert(lineage->births, GINT_TO_POINTER(record.task.tid),
                                    g_memdup2(&birth, sizeof birth));
                lineage->listen(&birth, lineage->context);
            }
        }
    }
    return is_whole;
}

const struct birth *lineage_birth(const struct lineage *lineage, pid_t tid)
{
    return g_hash_table_lookup(lineage->births, GINT_TO_POINTER(tid));
}
