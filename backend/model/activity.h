/* What a target did over some time, thread by thread: all that the first screen sums up. */
#pragma once

#include "backend/model/time_parts.h"

struct thread_activity {
    const char *name; /* outside text; good until the history changes */
    int id;           /* or SCOPE_NO_ID for threads that were not seen one by one */
    struct time_parts split;
};

struct activity {
    double duration_ns;
    struct time_parts split;           /* of the whole target */
    GArray *threads;                   /* struct thread_activity; empty if they were not counted */
    double throttled_ns, major_faults; /* 0 where they are not known */
};

/* The threads that ran most come first. Clear it with activity_clear. */
struct activity activity_read(const struct time_reader *reader);
void activity_clear(struct activity *activity);

static inline const struct thread_activity *activity_thread(const struct activity *activity,
                                                            size_t index)
{
    return &g_array_index(activity->threads, struct thread_activity, index);
}
