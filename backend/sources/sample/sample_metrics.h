/* The counters that are read at each sample, in one group with the event that triggers it. */
#pragma once

#include "backend/sources/sample/sample_event.h"

/* The counters of a schema with metrics. Those that are read follow these. */
enum {
    COUNTER_OF_TRIGGER,
    COUNTER_OF_SAME_FUNCTION, /* SAMPLES_IN_SAME_FUNCTION */
    COUNTER_OF_READS          /* SAMPLES_WITH_COUNTS */
};

/* Gives the event's schema a row for each of the items' rows from `first` on, and the event the
 * members that those need. A row that cannot be read in the group gets a reason. */
bool sample_metrics_add(struct sample_event *event, struct prober *prober,
                        const struct machine *host, const char *const *items, size_t first,
                        GError **error);
