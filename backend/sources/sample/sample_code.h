/* The code that samples were taken in, and their threads. Past a limit, it starts afresh. */
#pragma once

#include "backend/session/source.h"
#include "backend/sources/sample/thread_names.h"
#include "backend/symbols/callers.h"

/* Two measures of what is held, each in stacks. */
struct code_size {
    size_t stacks, threads_and_objects;
};

struct sample_code {
    struct stacks *stacks;
    struct symbols *symbols;
    struct callers *callers; /* NULL without stacks */
    struct thread_names names;
    size_t most_stacks;    /* as in struct sample_batch */
    struct code_size kept; /* by the last renewal */
};

void sample_code_init(struct sample_code *code, const struct sample_request *request);
void sample_code_clear(struct sample_code *code);

/* It goes by the mode that the CPU was in. `excludes_kernel` is that of the sampled event. */
const struct stack *sample_code_find(const struct sample_code *code,
                                     const struct perf_record *record, bool excludes_kernel);

/* Whether it has grown by its limit since the last renewal. */
bool sample_code_is_full(const struct sample_code *code);
/* Returns the old stacks. Copy what is still needed of them, and then end the renewal. */
struct stacks *sample_code_renew(struct sample_code *code);
void sample_code_end_renewal(struct sample_code *code, struct stacks *old);
