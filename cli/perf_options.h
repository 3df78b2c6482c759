/* The options of perf stat in Linux 6.12 that hwtop's own table lacks, or has for another use. */
#pragma once

#include <stdbool.h>

/* One of `own` and `advice` is set, or neither if the option asks for what hwtop does anyway. */
struct perf_option {
    const char *name;
    char letter; /* or 0 */
    bool has_value;
    const char *own;    /* the name of hwtop's option that it stands for */
    const char *value;  /* for that option; the user's value, if any, is appended */
    const char *advice; /* why it is refused, and the way in hwtop */
};

/* Ends with an entry whose name is NULL. */
extern const struct perf_option perf_options[];
