/* Stands in for samples with stacks that came faster than they could be read.
 *
 * Where each event is sampled, a tight loop loses more than slow code does, which would skew the
 * shares. So the event is opened a second time, with a long period and rings of its own. Its
 * samples count only within the gaps of the first, whose sizes the kernel tells, and while the
 * first is disabled. */
#pragma once

#include "backend/model/sample.h"

struct sample_gaps;

typedef void gap_taker(struct sample sample, uint64_t weight, void *context);

struct sample_gaps *sample_gaps_new(uint64_t second_period, gap_taker *take, void *context);
void sample_gaps_free(struct sample_gaps *gaps);

/* Give it the samples of both events in the order of time. It passes on those that count. */
void sample_gaps_take_sample(struct sample_gaps *gaps, int cpu, bool is_second,
                             struct sample sample);
/* From `time` on, as in a sample, only the second event's samples count, or again those of the
 * first. All samples from before the last such change must have been taken. */
void sample_gaps_switch(struct sample_gaps *gaps, bool second_alone, uint64_t time);
/* Call it after stacks_renew. */
void sample_gaps_copy_stacks(struct sample_gaps *gaps, struct stacks *stacks);
/* Takes a loss of the first event. Returns the rest, which no sample has stood for yet. */
uint64_t sample_gaps_take_loss(struct sample_gaps *gaps, int cpu, uint64_t lost);
/* Gives the samples at the ends of that gap their part of the rest, and returns what is left. */
uint64_t sample_gaps_fill_ends(struct sample_gaps *gaps, int cpu, uint64_t rest);
/* The same for a loss that no ring has told of, after the last sample so far. */
uint64_t sample_gaps_finish(struct sample_gaps *gaps, uint64_t lost);
/* How many lost samples the others have stood for. */
uint64_t sample_gaps_filled(const struct sample_gaps *gaps);
