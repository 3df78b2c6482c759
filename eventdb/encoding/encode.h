/* From an event to what perf_event_open takes on the host. */
#pragma once

#include "eventdb/machine.h"

#include <linux/perf_event.h>

/* One PMU that counts the event. */
struct encoding {
    struct perf_event_attr attr; /* size, type, config*, bp_* and nothing else */
    const char *cpus;            /* the sysfs list of CPUs to open it on, or NULL for any */
    bool system_only;            /* uncore and energy PMUs cannot follow a task */
    const char *doubt; /* or NULL: why a count of 0 may mean nothing; a constant, for a notice */
};

enum encode_result {
    ENCODE_DONE,
    ENCODE_UNSUPPORTED,
    ENCODE_NO_PMU, /* it is an event of a core whose PMU the kernel does not have */
    ENCODE_DENIED
};

/* Appends a struct encoding for each instance of the PMU: one, except for uncore boxes, whose
 * counts add up. On failure, *error holds the reason in words. */
enum encode_result event_encode(const struct machine *machine, size_t type,
                                const struct event *event, GArray *encodings, GError **error);
