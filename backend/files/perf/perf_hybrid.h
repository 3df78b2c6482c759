/* On a machine with several types of core, perf has a line for each, as in cpu_core/cycles/. */
#pragma once

#include "backend/model/reading.h"

#include <stddef.h>

/* "cycles:u" for "cpu_core/cycles/u"; NULL if the event is not a named one of such a type. Free
 * with g_free. */
char *perf_hybrid_base_name(const char *event);

/* The count over all types. `may_be_task` is false where the counts are known to be of whole CPUs.
 */
struct reading perf_hybrid_sum(const struct reading *parts, size_t count, bool may_be_task);
