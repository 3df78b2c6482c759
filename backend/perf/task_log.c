#include "backend/perf/task_log.h"

#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    KERNEL_NAME_SIZE = 16
};

struct raw_record {
    struct perf_event_header header;
    union {
        struct {
            uint32_t pid, creator_pid, tid, creator_tid;
            uint64_t time;
        } life;
        struct {
            uint32_t pid, tid;
            char name[KERNEL_NAME_SIZE];
        } rename;
    };
};

struct perf_event_attr task_log_attr(void)
{
    struct perf_event_attr attr = perf_dummy();
    attr.task = 1;
    attr.use_clockid = 1;
    attr.clockid = CLOCK_MONOTONIC;
    return attr;
}

bool task_log_open(struct task_log *log, const struct perf_event_attr *attr, struct perf_site site,
                   size_t pages)
{
    *log = (struct task_log){.fd = perf_open(attr, site, -1),
                             .size = (pages + 1) * (size_t)getpagesize()};
    if (log->fd < 0) {
        return false;
    }
    void *map = mmap(NULL, log->size, PROT_READ | PROT_WRITE, MAP_SHARED, log->fd, 0);
    if (map == MAP_FAILED) {
        close(log->fd);
        return false;
    }
    log->map = map;
    return true;
}

void task_log_close(struct task_log *log)
{
    if (log->map) {
        munmap(g_steal_pointer(&log->map), log->size);
        close(log->fd);
    }
}

static void copy_out(const struct perf_event_mmap_page *map, void *out, size_t size)
{
    const char *data = (const char *)map + map->data_offset;
    const size_t offset = map->data_tail % map->data_size;
    const size_t before_wrap = MIN(size, map->data_size - offset);
    memcpy(out, data + offset, before_wrap);
    memcpy((char *)out + before_wrap, data, size - before_wrap);
}

static bool translate(const struct raw_record *raw, struct task_record *record)
{
    switch (raw->header.type) {
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        *record = (struct task_record){.change = raw->header.type == PERF_RECORD_FORK ? TASK_FORKED
                                                                                      : TASK_ENDED,
                                       .task = {(pid_t)raw->life.pid, (pid_t)raw->life.tid},
                                       .creator = (pid_t)raw->life.creator_tid,
                                       .time = raw->life.time};
        return true;
    case PERF_RECORD_COMM:
        *record = (struct task_record){
            .change = raw->header.misc & PERF_RECORD_MISC_COMM_EXEC ? TASK_EXECUTED : TASK_RENAMED,
            .task = {(pid_t)raw->rename.pid, (pid_t)raw->rename.tid}};
        memcpy(record->name, raw->rename.name, sizeof raw->rename.name);
        return true;
    case PERF_RECORD_LOST:
        *record = (struct task_record){.change = TASK_RECORDS_LOST};
        return true;
    default:
        return false;
    }
}

bool task_log_next(struct task_log *log, struct task_record *record)
{
    struct perf_event_mmap_page *map = log->map;
    while (map && map->data_tail != __atomic_load_n(&map->data_head, __ATOMIC_ACQUIRE)) {
        struct raw_record raw = {0};
        copy_out(map, &raw.header, sizeof raw.header);
        copy_out(map, &raw, MIN(raw.header.size, sizeof raw));
        __atomic_store_n(&map->data_tail, map->data_tail + raw.header.size, __ATOMIC_RELEASE);
        if (translate(&raw, record)) {
            return true;
        }
    }
    return false;
}
