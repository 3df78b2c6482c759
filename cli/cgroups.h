/* Which cgroup of -G each event is counted in. As in perf, several names go to the events in their
 * order, and an event with an empty name or none is counted on the whole CPUs. */
#pragma once

#include "cli/options.h"

/* Call it once all options are read. Where one cgroup has all events, that becomes the target's,
 * and options->cgroups is emptied. */
bool cgroups_settle(struct options *options, GError **error);

/* The struct cgroup_part for each run of items with the same cgroup. */
GArray *cgroups_parts(const struct options *options);
