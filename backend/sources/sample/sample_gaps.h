/* Stands in for samples with stacks that came faster than they could be read.
 *
 * Where each event is sampled, a tight loop loses more than slow code does, which would skew the
 * shares. So the event is opened a second time, with a long period and rings of its own. Its
 * samples count only within the gaps of the first, whose sizes the kernel tells. */
#pragma once

#include "backend/model/sample.h"

struct sample_gaps;

typedef void gap_taker(struct sample sample, uint64_t weight, void *context);

struct sample_gaps *sample_gaps_new(uint64_t second_period, gap_taker *take, void *context);
void sample_gaps_free(struct sample_gaps *gaps);

/* Give it the samples of both events in the order of time. It passes on those that count. */
void sample_gaps_take_sample(struct sample_gaps *gaps, int cpu, bool is_second,
                             struct sample sample);
/* Takes a loss of the first event. Returns how much of it no sample will stand for. */
uint64_t sample_gaps_take_loss(struct sample_gaps *gaps, int cpu, uint64_t lost);
/* At the end, for a loss that no ring has told of. Returns as sample_gaps_take_loss does. */
uint64_t sample_gaps_finish(struct sample_gaps *gaps, uint64_t lost);
/* How many lost samples the others have stood for. */
uint64_t sample_gaps_filled(const struct sample_gaps *gaps);
