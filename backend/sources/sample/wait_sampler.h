/* The sampler's part for waits. It takes what the poller found in step with the kernel's records,
 * and makes one sample of a wait for each frame in which that went on. */
#pragma once

#include "backend/model/sample.h"
#include "backend/session/source.h"
#include "backend/sources/sample/thread_names.h"
#include "backend/sources/sample/wait_stacks.h"

/* The sample's time is as number_now_ns gives it. Samples do not come in the order of time. */
typedef void wait_taker(struct sample sample, uint64_t weight, void *context);

/* All of it is borrowed. */
struct wait_sampler_setup {
    const struct open_target *target;
    struct source *source; /* for notices */
    struct callers *callers;
    struct thread_names *names;
    uint64_t frequency; /* or 0 for the few samples of sample_request.with_waits */
    wait_taker *take;
    void *context;
};

struct wait_sampler;

/* `others` are as for open_target_list. */
struct wait_sampler *wait_sampler_new(struct wait_sampler_setup setup, const GArray *others,
                                      GError **error);
void wait_sampler_free(struct wait_sampler *waits);
void wait_sampler_stop(struct wait_sampler *waits);
/* After stacks_renew, copies what it still needs. */
void wait_sampler_copy_stacks(struct wait_sampler *waits, struct stacks *renewed);

/* Call these before the rings are read, before anything else sees each record, and afterwards.
 * After one that leaves callers_await_lines true, make the same call again once that is false. */
void wait_sampler_begin_drain(struct wait_sampler *waits);
void wait_sampler_take_record(struct wait_sampler *waits, const struct perf_record *record);
void wait_sampler_end_drain(struct wait_sampler *waits);

/* Gives the samples of the waits that may still go on. */
void wait_sampler_end_frame(struct wait_sampler *waits, uint64_t end);
