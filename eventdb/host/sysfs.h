/* Files under /sys, or under $SYSFS_PATH, which stands in for it as it does for perf. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
    SYSFS_VALUE_SIZE = 4096
};

const char *sysfs_root(void);

/* These take a path below the root, such as "devices/system/cpu/online". */
bool sysfs_read(char *buffer, size_t size, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The sorted names in a folder; none if it cannot be read. Free with g_strfreev. */
char **sysfs_list(const char *folder);

/* The same for a whole path. */
char **folder_list(const char *path);
