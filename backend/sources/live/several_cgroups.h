/* Counts some items in one cgroup and others in another, as one source. */
#pragma once

#include "backend/sources/live/live.h"

struct cgroup_part {
    const char *cgroup; /* "" for all that runs on the CPUs */
    GPtrArray *items;   /* NULL-terminated */
};

/* As live_source_new, with the CPUs and the command of `target` and the items of each struct
 * cgroup_part. The rows and counters of a cgroup are named "NAME,CGROUP". Its operations are `read`
 * and `wake` alone. */
struct source *several_cgroups_source_new(const struct machine *host, const struct target *target,
                                          const GArray *parts, const struct live_options *options,
                                          int *exec_status, GError **error);
