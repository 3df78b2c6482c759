/* Where Intel's data and the kernel differ on an event's encoding or name. */
#pragma once

#include "eventdb/core.h"

enum {
    PERF_METRICS_FIELDS = 8,
    PERF_METRICS_FIELDS_IN_LEVEL = 4,
};

/* The two names of each field of Intel's PERF_METRICS register, in the register's order. */
extern const struct perf_metrics_name {
    const char *intel, *kernel;
} PERF_METRICS_NAMES[PERF_METRICS_FIELDS];

/* Corrects the events from index `first` on, and gives the kernel's top-down events the names in
 * Intel's formulas. This is done on reading, not on import, so that it reaches what any release has
 * stored. Call core_finish after it. */
void imported_events_correct(struct core *core, guint first);
