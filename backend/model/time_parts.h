/* Where the time of a thread, or of several, went: the rows of the set "time", as one whole. */
#pragma once

#include "backend/model/history.h"

enum time_part {
    TIME_USER,
    TIME_KERNEL,
    TIME_QUEUED,
    /* Blocked: */
    TIME_LOCK,      /* a mutex or a file lock */
    TIME_CONDITION, /* the rest of wait_lock, which may be for want of work */
    TIME_DISK,
    TIME_IO,
    TIME_POLL,
    TIME_SLEEP,
    TIME_CHILD,
    TIME_OTHER, /* also all of the blocked time where its kinds are not known */
    TIME_PART_COUNT
};

struct time_parts {
    double ns[TIME_PART_COUNT];
};

/* Reads the splits of a history's scopes. */
struct time_reader {
    const struct history *history;
    bool is_total;                /* or else of the latest frame */
    size_t rows[TIME_PART_COUNT]; /* or SCHEMA_NO_ROW */
};

/* False if the history cannot account for running, queued and blocked time. */
bool time_reader_init(struct time_reader *reader, const struct history *history, bool is_total);
/* Adds the scope's time. A part without a number adds nothing. */
void time_reader_add(const struct time_reader *reader, size_t scope, struct time_parts *split);
/* The value of the row of that name in the total. It has no number if there is no such row. */
struct value time_reader_value(const struct time_reader *reader, const char *name);

void time_parts_add(struct time_parts *sum, const struct time_parts *more);
double time_parts_whole(const struct time_parts *split);

static inline double time_parts_running(const struct time_parts *split)
{
    return split->ns[TIME_USER] + split->ns[TIME_KERNEL];
}

static inline double time_parts_runnable(const struct time_parts *split)
{
    return time_parts_running(split) + split->ns[TIME_QUEUED];
}
