/* Samples of events. */
#pragma once

#include "backend/model/stack.h"

/* The name of a counter whose weight is 1 in each sample that has counts. The counters after it are
 * read with the samples: a weight is what they counted since the thread's last sample, or 0 in a
 * sample where that is not known. */
#define SAMPLES_WITH_COUNTS "samples_with_counts"
/* The counter just before that one: 1 where the last sample was in the same function too. */
#define SAMPLES_IN_SAME_FUNCTION "samples_in_same_function"

struct sample {
    uint64_t time; /* on the frame's axis */
    const struct stack *stack;
    const struct sampled_thread *thread;
};

/* What a frame has of the samples: those that were read since the last frame, oldest first. */
struct sample_batch {
    const struct sample *samples;
    size_t count;
    /* For each sample, how many of each event it stands for. */
    const uint64_t *weights;
    size_t event_count; /* the same in every frame, until sampling starts afresh */
    /* So are these, unless the source has a limit: it renews them once they are about that many,
     * and a consumer that keeps samples then thins them out. */
    struct stacks *stacks;
    size_t most_stacks; /* or 0 */

    uint64_t lost;      /* records for which a ring had no room */
    uint64_t throttled; /* times that the kernel paused sampling, as it came too fast */
};

static inline const uint64_t *sample_weights(const struct sample_batch *batch, size_t sample)
{
    return batch->weights + sample * batch->event_count;
}

/* Samples of waiting may come beside those of the first event, and are then not counted as such. */
static inline bool sample_is_of_first_event(const struct sample_batch *batch, size_t sample)
{
    return batch->event_count == 1 || sample_weights(batch, sample)[0] != 0;
}

/* Puts struct sample in the order of time, along with their uint64_t weights. */
void samples_sort(GArray *samples, GArray *weights);
