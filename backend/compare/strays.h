/* The events that the kernel adds to a run by chance. No spread shows them in a single run, and the
 * spread of repeated runs does not show that the machine was busier for one file than the other. */
#pragma once

#include "backend/compare/summary.h"

/* How much of the series's number may be such events, in that measure. 0 for most events. */
double strays_in(const struct summary *summary, const struct series *series, enum measure measure);
/* Whether the scheduler decides so much of the count that no bound holds for it. A thread also
 * waits for others that are queued, which only repeated runs tell from a change. */
bool strays_have_no_bound(const struct series *series, bool has_runs);
