/* Events that a core lists, and that no machine with that core can count. */
#pragma once

#include "eventdb/core.h"

/* Why not, as a constant sentence without a final stop; NULL for any other event. */
const char *event_obstacle(const struct core *core, const struct event *event);
