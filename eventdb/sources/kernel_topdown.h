/* Top-down from the events that the kernel lists for an Intel core's PMU. */
#pragma once

#include "eventdb/core.h"

bool kernel_lists_topdown(const char *pmu);

/* Adds those events and the metrics over them, unless the core's files already speak of top-down.
 */
void kernel_add_topdown(struct core *core, const char *pmu);
