/* Chooses between the back ends of BPF and of perf_event. A source may begin with BPF and pass to
 * perf_event, when an event is picked that BPF cannot count; it never passes back. */
#pragma once

#include "backend/sources/live/backend.h"

/* Gives the source a back end for the plan, before backend_ops.select. */
bool method_choose(struct live *live, const struct probed_plan *probed, GError **error);
/* Call it after that select, which began at the time `start`. Frees the back end that is left
 * over, and returns whether perf_event has taken the place of BPF. */
bool method_settle(struct live *live, bool is_selected, uint64_t start);
/* For source.method, once live->probed is the plan that is counted. */
const char *method_name(const struct live *live);
/* Tells the target which descendants live, where the back end knows. */
void method_note_descendants(const struct live *live);
