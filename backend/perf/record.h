/* The records that the kernel writes into a ring, in the layouts of perf_event_open(2). */
#pragma once

#include "backend/target/tasks.h"

#include <linux/perf_event.h>

enum perf_record_kind {
    RECORD_OF_SAMPLE,
    RECORD_OF_MAPPING,
    RECORD_OF_FORK, /* of a thread or a process */
    RECORD_OF_EXIT,
    RECORD_OF_RENAME,
    RECORD_OF_EXEC, /* which makes the task its process's main thread, with a new name */
    RECORD_OF_LOSS,
    RECORD_OF_THROTTLE,
    RECORD_OF_OTHER
};

/* Its strings point into the ring. */
struct perf_record {
    enum perf_record_kind kind;
    struct task task;
    uint64_t time; /* as number_now_ns gives it */
    union {
        struct {
            uint64_t address;
            uint64_t period; /* 0 without PERF_SAMPLE_PERIOD */
            unsigned mode;   /* PERF_RECORD_MISC_USER and its like */
        } sample;
        struct mapping mapping;
        struct task parent; /* of a fork */
        const char *name;   /* of a rename or an exec */
        uint64_t lost;      /* records for which the ring had no room */
    };
};

/* Makes an event tell of forks and exits, in records that can be parsed here. Every event that
 * writes into a ring needs it. The caller may ask for more kinds, and for PERF_SAMPLE_PERIOD. */
void perf_record_request(struct perf_event_attr *attr);

uint64_t perf_record_time(const struct perf_event_header *header);
struct perf_record perf_record_parse(const struct perf_event_header *header);
