#include "backend/sources/sample/sample_losses.h"

#include "base/number.h"

#include <inttypes.h>

static void take_loss(struct sample_losses *losses, uint64_t lost, int cpu)
{
    const uint64_t rest = losses->gaps ? sample_gaps_take_loss(losses->gaps, cpu, lost) : lost;
    const uint64_t known = MIN(rest, losses->early_loss);
    losses->early_loss -= known;
    losses->lost +=
        losses->gaps ? sample_gaps_fill_ends(losses->gaps, cpu, rest - known) : rest - known;
}

void sample_losses_take_record(struct sample_losses *losses, const struct perf_record *record,
                               int cpu)
{
    if (record->kind == RECORD_OF_THROTTLE) {
        losses->throttled++;
    } else if (record->kind == RECORD_OF_LOSS && record->is_second) {
        losses->lost += record->lost;
    } else if (record->kind == RECORD_OF_LOSS) {
        take_loss(losses, record->lost, cpu);
    }
}

void sample_losses_end_round(struct sample_losses *losses)
{
    losses->round_weight = losses->weight;
}

bool sample_losses_has_burst_ended(const struct sample_losses *losses)
{
    return losses->weight == losses->round_weight && losses->weight > losses->settled_weight;
}

static uint64_t count_filled(const struct sample_losses *losses)
{
    return losses->gaps ? sample_gaps_filled(losses->gaps) : 0;
}

void sample_losses_settle(struct sample_losses *losses, uint64_t total)
{
    const uint64_t untold = number_excess(total, losses->lost + count_filled(losses));
    losses->early_loss += untold;
    losses->lost += losses->gaps ? sample_gaps_finish(losses->gaps, untold) : untold;
    losses->settled_weight = losses->weight;
}

void sample_losses_give(struct sample_losses *losses, struct sample_batch *batch)
{
    batch->lost = losses->lost - losses->given_lost;
    batch->throttled = losses->throttled - losses->given_throttled;
    losses->given_lost = losses->lost;
    losses->given_throttled = losses->throttled;
}

void sample_losses_tell_of_gaps(struct sample_losses *losses, const struct sample_event *event,
                                struct source *source)
{
    if (!losses->told_of_gaps && count_filled(losses) > 0) {
        losses->told_of_gaps = true;
        source_notify(source, NOTICE_SAMPLING,
                      "at times %s came faster than stacks can be read; then one in %" PRIu64
                      " was sampled, and stands for the others",
                      event->name, event->second_period);
    }
}
