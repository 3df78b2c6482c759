/* Keeps light sampling of each event cheap where the events are frequent.
 *
 * The first event of a pair is then disabled, and the second stands for it; see sample_gaps.h. A
 * new period would not reach the threads that have inherited an event, but disabling does. */
#pragma once

#include "backend/sources/live/backend.h"
#include "backend/sources/live/budget.h"
#include "backend/sources/sample/sample_gaps.h"
#include "backend/sources/sample/sample_groups.h"

struct sample_thinning {
    struct live *live;
    const struct sample_event *event;
    const struct sample_groups *groups;
    struct sample_gaps *gaps; /* NULL without a second event; the user is then only told */

    struct budget budget;
    uint64_t charged;
    bool is_thin, has_told;
};

/* Call it after each drain that did not pause, with the number of events so far. */
void sample_thinning_update(struct sample_thinning *thinning, uint64_t events);
