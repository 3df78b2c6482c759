/* How long CPU limits hold the target back: those of its cgroups, and of the ones above them. */
#pragma once

#include "backend/model/reading.h"
#include "backend/session/source.h"
#include "backend/target/open_target.h"

struct throttle;

/* Counts from now. NULL where the cgroups that have the CPU limits are not mounted. */
struct throttle *throttle_new(const struct open_target *target);
void throttle_free(struct throttle *throttle);

/* Follows the named tasks into other cgroups. */
void throttle_follow(struct throttle *throttle);
/* The time since the last call. `source` gets a notice for each cgroup that was throttled. */
struct reading throttle_take(struct throttle *throttle, struct source *source);
