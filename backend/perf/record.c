#include "backend/perf/record.h"

#include <string.h>
#include <time.h>

struct raw_sample {
    uint64_t address;
    uint32_t pid, tid;
    uint64_t time;
    uint64_t parts[];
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

uint64_t perf_record_user_address(const struct perf_event_header *header, pid_t pid)
{
    const struct raw_sample *raw = (const void *)(header + 1);
    return header->type == PERF_RECORD_SAMPLE &&
                   (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER &&
                   (pid_t)raw->pid == pid
               ? raw->address
               : 0;
}

static struct task task_of(uint32_t pid, uint32_t tid)
{
    return (struct task){(pid_t)pid, (pid_t)tid};
}

struct sample_format perf_record_format(const struct perf_event_attr *attr)
{
    return (struct sample_format){attr->sample_type, attr->read_format, attr->sample_regs_user,
                                  false};
}

static size_t count_bits(uint64_t bits)
{
    return (size_t)__builtin_popcountll(bits);
}

static size_t words_of_counts(const uint64_t *counts, uint64_t format)
{
    const size_t times =
        count_bits(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    const size_t each = 1 + count_bits(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
    return times + (format & PERF_FORMAT_GROUP ? 1 + counts[0] * each : each);
}

static struct perf_sample parse_sample(const struct perf_event_header *header,
                                       const struct sample_format *format)
{
    const struct raw_sample *raw = (const void *)(header + 1);
    struct perf_sample sample = {.address = raw->address,
                                 .mode = header->misc & PERF_RECORD_MISC_CPUMODE_MASK};
    const uint64_t *next = raw->parts;
    if (format->type & PERF_SAMPLE_PERIOD) {
        sample.period = *next++;
    }
    if (format->type & PERF_SAMPLE_READ) {
        sample.counts = next;
        next += words_of_counts(next, format->read_format);
    }
    if (format->type & PERF_SAMPLE_CALLCHAIN) {
        sample.chain_length = *next++;
        sample.chain = next;
        next += sample.chain_length;
    }
    if (format->type & PERF_SAMPLE_REGS_USER) {
        sample.abi = *next++;
    }
    if (sample.abi != PERF_SAMPLE_REGS_ABI_NONE) {
        sample.registers = next;
        next += count_bits(format->user_registers);
    }
    /* The size of the room; and unless that is 0, the room and how much of it is used. */
    const uint64_t room = format->type & PERF_SAMPLE_STACK_USER ? *next++ : 0;
    if (room > 0) {
        sample.stack = (const uint8_t *)next;
        next += room / sizeof *next;
        sample.stack_size = *next++;
    }
    g_assert((const char *)next <= (const char *)header + header->size);
    return sample;
}

size_t perf_record_copy(uint8_t *copy, const struct perf_event_header *header,
                        const struct sample_format *format)
{
    const uint8_t *bytes = (const uint8_t *)header;
    const struct perf_sample sample =
        header->type == PERF_RECORD_SAMPLE ? parse_sample(header, format) : (struct perf_sample){0};
    if (!sample.stack) {
        memcpy(copy, bytes, header->size);
        return header->size;
    }
    const uint64_t used = sample.stack_size / sizeof used * sizeof used;
    const uint64_t room = MAX(used, sizeof room);
    const size_t before_stack = (size_t)(sample.stack - bytes);
    const size_t size = before_stack + room + sizeof used;
    memcpy(copy, bytes, before_stack + room);
    memcpy(copy + before_stack - sizeof room, &room, sizeof room);
    memcpy(copy + before_stack + room, &used, sizeof used);
    ((struct perf_event_header *)copy)->size = (uint16_t)size;
    return size;
}

struct perf_record perf_record_parse(const struct perf_event_header *header,
                                     const struct sample_format *format)
{
    struct perf_record record = {
        .kind = RECORD_OF_OTHER, .is_second = format->is_second, .time = perf_record_time(header)};
    const void *body = header + 1;
    if (header->type == PERF_RECORD_SAMPLE) {
        const struct raw_sample *raw = body;
        record.kind = RECORD_OF_SAMPLE;
        record.task = task_of(raw->pid, raw->tid);
        record.sample = parse_sample(header, format);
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
    } else if (header->type == PERF_RECORD_UNTHROTTLE) {
        record.kind = RECORD_OF_UNTHROTTLE;
    }
    return record;
}
