/* Keeps account of the samples that the kernel lost or throttled.
 *
 * A ring tells of a loss only along with its next record, and there may be none for long. So the
 * event's own total of lost records is taken too, and no loss is counted twice. */
#pragma once

#include "backend/perf/record.h"
#include "backend/sources/sample/sample_event.h"
#include "backend/sources/sample/sample_gaps.h"

/* It starts as all 0. */
struct sample_losses {
    struct sample_gaps *gaps; /* NULL without a second event; the caller makes and frees it */
    uint64_t lost, throttled; /* since the start */
    uint64_t given_lost, given_throttled;  /* what the frames have had */
    uint64_t early_loss;                   /* taken from the total, and yet to come in a record */
    uint64_t weight;                       /* of all samples so far, which the caller adds up */
    uint64_t round_weight, settled_weight; /* that at the last round, and at the last settlement */
    bool told_of_gaps;
};

/* Give it every record, in the order of time. */
void sample_losses_take_record(struct sample_losses *losses, const struct perf_record *record,
                               int cpu);
void sample_losses_end_round(struct sample_losses *losses);
/* Whether samples came since the last settlement, but none since the last round. */
bool sample_losses_has_burst_ended(const struct sample_losses *losses);
/* Takes the event's total of lost records, which must have been read before the last drain. */
void sample_losses_settle(struct sample_losses *losses, uint64_t total);
/* Gives the batch what no earlier one has had. */
void sample_losses_give(struct sample_losses *losses, struct sample_batch *batch);
/* Tells the user once that the second event has stood in for lost samples. */
void sample_losses_tell_of_gaps(struct sample_losses *losses, const struct sample_event *event,
                                struct source *source);
