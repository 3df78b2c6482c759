/* The kernel's tracepoints, wherever tracefs is mounted. */
#pragma once

#include "base/error.h"

#include <stdint.h>

enum tracefs_result {
    TRACEFS_FOUND,
    TRACEFS_UNKNOWN, /* the kernel has no such tracepoint */
    TRACEFS_NOT_MOUNTED,
    TRACEFS_CLOSED,
};

/* `name` is "system:event", as spelled or in lower case. A failure's error has the reason. */
enum tracefs_result tracefs_id(const char *name, uint64_t *id, GError **error);

/* Whether the tracepoint is a probe in a program, as "perf probe -x" makes them. */
bool tracefs_is_uprobe(const char *name);

/* All such names; none where tracefs cannot be read. Free with g_strfreev. */
char **tracefs_names(void);
