/* The events of the PMU "task". They come from the kernel's accounts of threads and processes, and
 * perf_event cannot open them. */
#pragma once

#include "eventdb/core.h"

/* Each is the event's code in generic.ini. */
enum task_event {
    TASK_NO_EVENT,
    TASK_USER_TIME,
    TASK_SYSTEM_TIME,
    TASK_QUEUE_TIME,
    TASK_WAIT_TIME,
    /* The parts of that, in the order of enum wait_kind. */
    TASK_WAIT_LOCK,
    TASK_WAIT_DISK,
    TASK_WAIT_IO,
    TASK_WAIT_POLL,
    TASK_WAIT_SLEEP,
    TASK_WAIT_CHILD,
    TASK_WAIT_OTHER,
    TASK_THROTTLED_TIME,
    TASK_READ_BYTES,
    TASK_WRITE_BYTES,
    TASK_RSS,
    TASK_PEAK_RSS,
    TASK_WAIT_MUTEX, /* a part of TASK_WAIT_LOCK */
    TASK_CALLS,      /* the one that the program itself counts, with hwtop.h */
    TASK_EVENT_COUNT
};

/* What an event's readings come to over a longer time. */
enum level {
    LEVEL_NONE, /* their sum: it is a count */
    LEVEL_MEAN,
    LEVEL_PEAK
};

/* `event` may be NULL. */
static inline enum task_event task_event_of(const struct event *event)
{
    return event && g_strcmp0(event->pmu, "task") == 0 && event->code < TASK_EVENT_COUNT
               ? (enum task_event)event->code
               : TASK_NO_EVENT;
}

static inline enum level event_level(const struct event *event)
{
    const enum task_event task = task_event_of(event);
    return task == TASK_RSS ? LEVEL_MEAN : task == TASK_PEAK_RSS ? LEVEL_PEAK : LEVEL_NONE;
}
