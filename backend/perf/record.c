#include "backend/perf/record.h"

#include <time.h>

struct raw_sample {
    uint64_t address;
    uint32_t pid, tid;
    uint64_t time, period;
};

struct raw_mapping {
    uint32_t pid, tid;
    uint64_t start, size, offset;
    union {
        struct {
            uint32_t major, minor;
            uint64_t inode, generation;
        };
        struct {
            uint8_t build_id_size, reserved[3];
            unsigned char build_id[20];
        };
    };
    uint32_t protection, flags;
    char name[];
};

struct raw_name {
    uint32_t pid, tid;
    char name[];
};

struct raw_fork {
    uint32_t pid, parent_pid, tid, parent_tid;
};

struct raw_loss {
    uint64_t id, lost;
};

void perf_record_request(struct perf_event_attr *attr)
{
    attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    attr->sample_id_all = attr->task = attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
}

uint64_t perf_record_time(const struct perf_event_header *header)
{
    /* With sample_id_all, every other kind of record ends in its time. */
    return header->type == PERF_RECORD_SAMPLE
               ? ((const struct raw_sample *)(header + 1))->time
               : ((const uint64_t *)header)[header->size / sizeof(uint64_t) - 1];
}

static struct task task_of(uint32_t pid, uint32_t tid)
{
    return (struct task){(pid_t)pid, (pid_t)tid};
}

struct perf_record perf_record_parse(const struct perf_event_header *header)
{
    struct perf_record record = {.kind = RECORD_OF_OTHER, .time = perf_record_time(header)};
    const void *body = header + 1;
    if (header->type == PERF_RECORD_SAMPLE) {
        const struct raw_sample *raw = body;
        record.kind = RECORD_OF_SAMPLE;
        record.task = task_of(raw->pid, raw->tid);
        record.sample.address = raw->address;
        record.sample.period = header->size < sizeof *header + sizeof *raw ? 0 : raw->period;
        record.sample.mode = header->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    } else if (header->type == PERF_RECORD_MMAP2) {
        const struct raw_mapping *raw = body;
        record.kind = RECORD_OF_MAPPING;
        record.task = task_of(raw->pid, raw->tid);
        record.mapping = (struct mapping){raw->start, raw->size, raw->offset, .name = raw->name};
        if (header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
            record.mapping.build_id = raw->build_id;
            record.mapping.build_id_size = MIN(raw->build_id_size, sizeof raw->build_id);
        } else {
            record.mapping.inode = raw->inode;
        }
    } else if (header->type == PERF_RECORD_FORK || header->type == PERF_RECORD_EXIT) {
        const struct raw_fork *raw = body;
        record.kind = header->type == PERF_RECORD_FORK ? RECORD_OF_FORK : RECORD_OF_EXIT;
        record.task = task_of(raw->pid, raw->tid);
        record.parent = task_of(raw->parent_pid, raw->parent_tid);
    } else if (header->type == PERF_RECORD_COMM) {
        const struct raw_name *raw = body;
        record.kind = header->misc & PERF_RECORD_MISC_COMM_EXEC ? RECORD_OF_EXEC : RECORD_OF_RENAME;
        record.task = task_of(raw->pid, raw->tid);
        record.name = raw->name;
    } else if (header->type == PERF_RECORD_LOST) {
        record.kind = RECORD_OF_LOSS;
        record.lost = ((const struct raw_loss *)body)->lost;
    } else if (header->type == PERF_RECORD_THROTTLE) {
        record.kind = RECORD_OF_THROTTLE;
    }
    return record;
}
