/* What hwtop learns of the cores' PMUs by trying events on itself. */
#pragma once

#include "eventdb/machine.h"

enum cycles_trial {
    CYCLES_UNTRIED,
    CYCLES_ADVANCE,
    CYCLES_STAND_STILL, /* some hypervisors offer counters that open and never move */
    CYCLES_NOT_COUNTED, /* the event was refused, or got no counter */
};

/* Sets *refusal to an errno or 0. Without `waits`, it gives up at once if no counter is free. */
enum cycles_trial pmu_trial_cycles(bool waits, int *refusal);

/* The rate of the time stamp counter of x86 in hertz, as the kernel has measured it, or 0 where the
 * kernel keeps time by another clock. */
double pmu_trial_tsc_frequency(void);

/* Sets `found` in each core type that has no data on its counters, if the kernel tells. */
void pmu_trial_find_counters(struct machine *host);
