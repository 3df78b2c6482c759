/* The samples of each of a history's buckets, summed by stack and thread. The history owns it. */
#pragma once

#include "backend/model/bucket.h"
#include "backend/model/profile.h"

/* It holds one run of sampling: the frames whose batches have related stacks. Each bucket is
 * thinned out on its own, so no sample moves to another time. */
struct profile_history;

/* For the run of that frame, which it does not add. */
struct profile_history *profile_history_new(const struct frame *frame);
struct profile_history *profile_history_copy(const struct profile_history *samples);
void profile_history_free(struct profile_history *samples);

const struct stacks *profile_history_stacks(const struct profile_history *samples);
bool profile_history_takes(const struct profile_history *samples, const struct sample_batch *batch);
/* Takes every frame from the first on; its bucket is the last of `buckets`. A sample goes to the
 * bucket of its time, whichever frame brought it. */
void profile_history_add(struct profile_history *samples, const struct frame *frame,
                         const GArray *buckets);
/* Adds the samples of one bucket to those of another, and leaves none. */
void profile_history_move(struct profile_history *samples, size_t from, size_t to);
/* The bytes that merging buckets may save. */
size_t profile_history_size(const struct profile_history *samples);

/* From the first frame with a batch to the last. */
struct stretch profile_history_span(const struct profile_history *samples);
/* A sampled profile of those buckets. Free with profile_free. */
struct profile *profile_history_sum(const struct profile_history *samples, struct slot slot);
/* The same of all other samples. */
struct profile *profile_history_sum_outside(const struct profile_history *samples,
                                            struct slot slot);
