/* Fits the events of a further source in with those that a core had. */
#pragma once

#include "eventdb/core.h"

/* The events from index `first` on are new. Where a code is the whole encoding, one with the code
 * of an older event becomes that event's alias. On x86, where vendors give one encoding several
 * names on purpose, it stays, and takes the older one's constraints if it has none. */
void merge_events(struct core *core, guint first);
