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
    RECORD_OF_UNTHROTTLE,
    RECORD_OF_OTHER
};

/* What decides the layout of a sample. The events that write into one ring must agree in it. */
struct sample_format {
    uint64_t type, read_format, user_registers; /* as in perf_event_attr */
    bool is_second;                             /* the ring is the second of its CPU's pair */
};

/* A part that was not asked for is 0 or NULL. */
struct perf_sample {
    uint64_t address;
    uint64_t period;
    unsigned mode;          /* PERF_RECORD_MISC_USER and its like */
    const uint64_t *counts; /* PERF_SAMPLE_READ, as read(2) would give them */
    const uint64_t
        *chain; /* PERF_SAMPLE_CALLCHAIN: the innermost first, with PERF_CONTEXT_ marks */
    size_t chain_length;
    uint64_t abi;              /* PERF_SAMPLE_REGS_ABI_NONE where the task has no user mode */
    const uint64_t *registers; /* PERF_SAMPLE_REGS_USER: one for each bit of the mask */
    uint64_t stack_pointer;    /* in place of those, in a sample that is made from /proc */
    const uint8_t *stack;      /* PERF_SAMPLE_STACK_USER; NULL where the task has no memory */
    size_t stack_size;         /* what the kernel could copy, from the stack pointer up */
};

/* Its pointers lead into the ring. */
struct perf_record {
    enum perf_record_kind kind;
    bool is_second; /* as its ring's format says */
    struct task task;
    uint64_t time; /* as number_now_ns gives it */
    union {
        struct perf_sample sample;
        struct mapping mapping;
        struct task parent; /* of a fork */
        const char *name;   /* of a rename or an exec */
        uint64_t lost;      /* records for which the ring had no room */
    };
};

/* Makes an event tell of forks and exits, in records that can be parsed here. Every event that
 * writes into a ring needs it. The caller may ask for more kinds, and for the other parts of
 * struct perf_sample. */
void perf_record_request(struct perf_event_attr *attr);

uint64_t perf_record_time(const struct perf_event_header *header);
/* The address of a sample that was taken in that process in user mode; else 0. */
uint64_t perf_record_user_address(const struct perf_event_header *header, pid_t pid);
struct sample_format perf_record_format(const struct perf_event_attr *attr);
struct perf_record perf_record_parse(const struct perf_event_header *header,
                                     const struct sample_format *format);
/* Copies the record, but not the room for a stack that the kernel left unused. Returns the size of
 * the copy, which is a multiple of 8 and at most the record's. */
size_t perf_record_copy(uint8_t *copy, const struct perf_event_header *header,
                        const struct sample_format *format);
