/* What can be counted, what cannot, why, and the smallest fix. Pure. */
#pragma once

#include "backend/doctor/setup.h"

enum verdict {
    VERDICT_OK,
    VERDICT_NOTE,    /* worth knowing, and in itself no obstacle */
    VERDICT_LIMITED, /* keeps hwtop from some things */
    VERDICT_BLOCKED, /* keeps it from perf_event, or from the hardware's counters */
};

struct finding {
    const char *check;
    enum verdict verdict;
    char *text; /* outside text */
    char *fix;  /* or NULL */
};

/* Of struct finding: the sum of it all, then one for each possible cause. */
GPtrArray *doctor_examine(const struct setup *setup);

/* "ok", "note", "limited" or "blocked". */
const char *verdict_name(enum verdict verdict);
