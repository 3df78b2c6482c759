#include "backend/sources/sample/sample_thinning.h"

#include "base/number.h"

#include <inttypes.h>

/* The budget thus has room for 500 events a second, after a burst of 50,000. */
#define EVENT_COST_NS (NS_PER_MS / 50)
#define BURST_NS NS_PER_SECOND
/* Each is sampled again once they have been rarer than that for so long. */
#define LONGEST_PAUSE_NS (5 * NS_PER_SECOND)

static void tell(const struct sample_thinning *thinning)
{
    struct source *source = &thinning->live->source;
    const struct sample_event *event = thinning->event;
    if (thinning->gaps) {
        source_notify(source, NOTICE_SAMPLING,
                      "while %s is frequent, one in %" PRIu64
                      " is sampled, and stands for the others; -c 1 samples each",
                      event->name, event->second_period);
    } else {
        source_notify(source, NOTICE_SAMPLING,
                      "%s is frequent, and to sample each slows the target; -c 101 samples fewer",
                      event->name);
    }
}

void sample_thinning_update(struct sample_thinning *thinning, uint64_t events)
{
    thinning->budget.burst_ns = BURST_NS;
    budget_charge(&thinning->budget, (events - thinning->charged) * EVENT_COST_NS,
                  LONGEST_PAUSE_NS);
    thinning->charged = events;
    const bool is_thin = !budget_has_room(&thinning->budget);
    if (is_thin && !thinning->has_told) {
        thinning->has_told = true;
        tell(thinning);
    }
    if (thinning->gaps && is_thin != thinning->is_thin) {
        thinning->is_thin = is_thin;
        /* The first event's samples count only for the time in which all threads surely have it. */
        const uint64_t before = number_now_ns();
        sample_groups_enable_first(thinning->groups, !is_thin);
        sample_gaps_switch(thinning->gaps, is_thin,
                           (is_thin ? before : number_now_ns()) - thinning->live->origin);
    }
}
