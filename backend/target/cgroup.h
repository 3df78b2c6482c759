/* Finds a cgroup for perf_event. */
#pragma once

#include "base/error.h"

/* `name` is a path below the cgroup v2 mount, as /proc/PID/cgroup gives it, or the whole path of
 * a cgroup's folder. Returns a descriptor, or -1. */
int cgroup_open(const char *name, GError **error);
