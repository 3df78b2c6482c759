/* Opens groups on a target's threads so that each thread, present or future, is counted once. */
#pragma once

#include "backend/perf/group.h"
#include "backend/target/open_target.h"

struct attach_outcome {
    bool is_unsure; /* threads came so fast that one may be missing */
    pid_t denied;   /* a descendant that may not be counted, or 0 */
};

/* Gives each of `groups`, which have no taps, its taps or a refusal. `others` is as for
 * open_target_list. With `from_exec`, the target is a command that has not been started. */
bool attach_tasks(const struct open_target *target, const GArray *others, const GPtrArray *groups,
                  bool from_exec, struct attach_outcome *outcome, GError **error);
