/* What to count. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum target_kind {
    TARGET_NONE,
    TARGET_PROCESSES,
    TARGET_THREADS,
    TARGET_COMMAND,
    TARGET_CPUS, /* -a and -C */
    TARGET_CGROUP,
};

/* Everything here is a loan that outlives the source. */
struct target {
    enum target_kind kind;
    const pid_t *ids; /* processes or threads */
    size_t id_count;
    /* With TARGET_CPUS or TARGET_CGROUP, a command only sets how long to count. */
    char *const *command;
    const char *cpus; /* a list such as "0-3,8", or NULL for all */
    const char *cgroup;
    bool no_children;
    bool no_inherit; /* only the threads that are there at the start are counted */
};
