#include "backend/compare/strays.h"

#include "base/number.h"
#include "base/text.h"
#include "eventdb/selection/item.h"

#include <math.h>

enum {
    /* Any run may wait for a disk or another task this often. */
    STRAY_SWITCHES = 20,
    /* The scheduler's shortest slice is a little under this. */
    NS_PER_PREEMPTION = 1000000,
    STRAY_FAULTS = 4,
    /* Twice the longest clock tick. CPU time is split into modes by where the ticks fell. */
    STRAY_MODE_NS = 20000000,
    /* The kernel counts resident pages in batches, and maps those around a fault at random. */
    STRAY_RESIDENT_BYTES = 512 << 10,
};

#define MIGRATIONS "cpu-migrations migrations"
#define SWITCHES "context-switches cs cgroup-switches sched:sched_switch " MIGRATIONS
#define FAULTS "page-faults faults minor-faults major-faults"

static bool is_among(const struct series *series, const char *names)
{
    g_autofree char *bare = item_strip_modifiers(series->name, &(struct modifiers){0});
    return text_list_has(names, bare);
}

bool strays_have_no_bound(const struct series *series, bool has_runs)
{
    return is_among(series, MIGRATIONS " queue_time") ||
           (!has_runs && is_among(series, "wait_time"));
}

/* Of all the series's runs, in nanoseconds; the wall time where the file has nothing better. */
static double cpu_time(const struct summary *summary, const struct series *series)
{
    const struct series *clock = summary_find(summary, series->phase, "task-clock");
    const struct series *busy = summary_find(summary, series->phase, "cpus_busy");
    const struct series *known = clock ? clock : busy;
    const double wall = summary->has_time ? (double)series->duration : 0;
    if (known) {
        const struct estimate estimate = series_estimate(known, MEASURE_TOTAL);
        if (status_has_number(estimate.status)) {
            return (double)estimate.number * (clock ? 1 : wall);
        }
    }
    return series->row ? (double)series_time_enabled(series) : wall;
}

/* Of all runs, in nanoseconds; infinite if the summary lacks a mode. */
static double time_in_modes(const struct summary *summary, const struct series *series)
{
    const struct series *user = summary_find(summary, series->phase, "user_time");
    const struct series *system = summary_find(summary, series->phase, "system_time");
    return user && system ? (double)(series_estimate(user, MEASURE_TOTAL).number +
                                     series_estimate(system, MEASURE_TOTAL).number)
                          : INFINITY;
}

double strays_in(const struct summary *summary, const struct series *series, enum measure measure)
{
    const double runs = summary->has_runs ? (double)MAX(series->sample_count, 1) : 1;
    const double root_of_runs = sqrt(runs * (series->stated_freedom + 1));
    if (is_among(series, "peak_rss")) {
        return STRAY_RESIDENT_BYTES / root_of_runs;
    }
    double strays = 0;
    if (is_among(series, "user_time system_time")) {
        strays = MIN(STRAY_MODE_NS, 2 * time_in_modes(summary, series) / runs) / root_of_runs;
    } else if (is_among(series, SWITCHES)) {
        strays = STRAY_SWITCHES + cpu_time(summary, series) / runs / NS_PER_PREEMPTION;
    } else if (is_among(series, FAULTS)) {
        /* Addresses are random, so each mapping may straddle a page more or less. That averages out
         * over mappings, and over runs. */
        const double faults = fabs((double)series_estimate(series, MEASURE_TOTAL).number) / runs;
        strays = (STRAY_FAULTS + sqrt(faults)) / root_of_runs;
    }
    return measure == MEASURE_RATE ? strays * NS_PER_SECOND / (double)MAX(series->duration, 1)
                                   : strays / fmax(series_divisor(series, measure), 1);
}
