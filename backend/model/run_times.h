/* How long a run took, and the CPU time of its command as time(1) gives it. */
#pragma once

#include <math.h>

enum run_time {
    RUN_ELAPSED,
    RUN_USER,
    RUN_SYSTEM,
    RUN_TIME_COUNT
};

/* In nanoseconds; NaN where it is not known. */
struct run_times {
    double means[RUN_TIME_COUNT];
    double deviations[RUN_TIME_COUNT]; /* the standard deviation of one run among several */
};

#define RUN_TIMES_UNKNOWN ((struct run_times){{NAN, NAN, NAN}, {NAN, NAN, NAN}})

/* As a row. */
static inline const char *run_time_name(enum run_time time)
{
    return time == RUN_ELAPSED ? "duration_time" : time == RUN_USER ? "user_time" : "system_time";
}
