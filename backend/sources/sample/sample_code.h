/* The code that a sample was taken in, by the mode that the CPU was in. */
#pragma once

#include "backend/symbols/callers.h"

struct code_finder {
    struct stacks *stacks;
    struct symbols *symbols;
    struct callers *callers; /* NULL without stacks */
    bool excludes_kernel;    /* the sampled event does */
};

const struct stack *sample_code_find(const struct code_finder *finder,
                                     const struct perf_record *record);
