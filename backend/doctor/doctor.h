/* What can be counted, what cannot, why, and the smallest fix. Pure. */
#pragma once

#include "backend/doctor/setup.h"

enum finding_level {
    FINDING_OK,
    FINDING_NOTE,    /* worth knowing, and in itself no obstacle */
    FINDING_LIMITED, /* keeps hwtop from some things */
    FINDING_BLOCKED, /* keeps it from perf_event, or from the hardware's counters */
};

struct finding {
    const char *check;
    enum finding_level verdict;
    char *text; /* outside text */
    char *fix;  /* or NULL */
};

/* Of struct finding: a summary, then one for each possible cause. */
GPtrArray *doctor_examine(const struct setup *setup);

/* "ok", "note", "limited" or "blocked". */
const char *finding_level_name(enum finding_level verdict);
