/* The kernel's records of births, deaths and new names, from a mapped event. */
#pragma once

#include "backend/perf/open.h"
#include "backend/target/tasks.h"

enum task_change {
    TASK_FORKED,
    TASK_ENDED,
    TASK_RENAMED,
    TASK_EXECUTED, /* which makes it the main thread, with a new name */
    TASK_RECORDS_LOST
};

struct task_record {
    enum task_change change;
    struct task task;
    pid_t creator; /* with `time`, on CLOCK_MONOTONIC, for TASK_FORKED */
    uint64_t time;
    char name[TASK_NAME_SIZE]; /* where it is new */
};

/* Not open while `map` is NULL. */
struct task_log {
    int fd;
    struct perf_event_mmap_page *map;
    size_t size;
};

/* The event that makes these records. */
struct perf_event_attr task_log_attr(void);

/* Opens the event, and maps a power of two of pages for it. */
bool task_log_open(struct task_log *log, const struct perf_event_attr *attr, struct perf_site site,
                   size_t pages);
void task_log_close(struct task_log *log);
/* Takes the oldest record; false when there is none. Makes no system call. */
bool task_log_next(struct task_log *log, struct task_record *record);
