/* Counts a command under Valgrind's Callgrind, which needs no PMU. */
#pragma once

#include "backend/sources/live/live.h"

/* A SOURCE_PUSHED source with a profile, which has started the command and gives a frame about
 * every `interval_ns`. The items are resolved for the core "callgrind". When the command cannot be
 * run, *exec_status (if not NULL) is 126 or 127. */
struct source *simulate_source_new(struct catalog *catalog, const struct target *target,
                                   const struct live_options *options, uint64_t interval_ns,
                                   int *exec_status, GError **error);
