/* Turns the kernel's records into a profile. */
#pragma once

#include "backend/perf/rings.h"
#include "backend/symbols/symbols.h"

struct sample_counts {
    uint64_t samples;
    uint64_t events;    /* that those stand for */
    uint64_t lost;      /* records for which a ring had no room */
    uint64_t throttled; /* times that the kernel paused sampling, as it came too fast */
};

struct records {
    struct profile *profile;
    struct symbols *symbols;
    struct sample_counts counts;
    bool has_changes;      /* set when code is mapped or a process starts */
    uint64_t period;       /* of a sample that gives none */
    GHashTable *only_pids; /* the processes whose samples count, or NULL for all */
};

/* Its context is a struct records. */
record_visitor records_take;
