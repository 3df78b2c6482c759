/* Opens groups on a target's CPUs, and follows the CPUs offline and back. */
#pragma once

#include "backend/perf/group.h"
#include "backend/target/open_target.h"

/* Gives each of `groups` a tap on each of its CPUs that has none, or a refusal. */
bool attach_cpus(const struct open_target *target, const GPtrArray *groups, GError **error);

/* Call it once the taps have been read. Updates subject->cpus, closes the taps that the kernel has
 * ended, and opens those that are missing. `online` keeps the kernel's list between calls. */
bool attach_follow_cpus(struct open_target *target, const GPtrArray *groups, GString *online,
                        GError **error);
