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
};

#define MIGRATIONS "cpu-migrations migrations"
#define SWITCHES "context-switches cs cgroup-switches sched:sched_switch " MIGRATIONS
#define FAULTS "page-faults faults minor-faults major-faults"

static bool is_among(const struct series *series, const char *names)
{
    g_autofree char *bare = item_strip_modifiers(series->name, &(struct modifiers){0});
    return text_list_has(names, bare);
}

bool strays_are_all_of(const struct series *series)
{
    return is_among(series, MIGRATIONS);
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

double strays_in(const struct summary *summary, const struct series *series, enum measure measure)
{
    const bool is_switch = is_among(series, SWITCHES);
    if (!is_switch && !is_among(series, FAULTS)) {
        return 0;
    }
    const double runs = summary->has_runs ? (double)MAX(series->sample_count, 1) : 1;
    double strays = 0;
    if (is_switch) {
        strays = STRAY_SWITCHES + cpu_time(summary, series) / runs / NS_PER_PREEMPTION;
    } else {
        /* Addresses are random, so each mapping may straddle a page more or less. That averages out
         * over mappings, and over runs. */
        const double faults = fabs((double)series_estimate(series, MEASURE_TOTAL).number) / runs;
        strays = (STRAY_FAULTS + sqrt(faults)) / sqrt(runs * (series->stated_freedom + 1));
    }
    return measure == MEASURE_RATE ? strays * NS_PER_SECOND / (double)MAX(series->duration, 1)
                                   : strays;
}
