/* Adds vendors' event data to the user's database: Linux's pmu-events, intel/perfmon,
 * ARM-software/data and Arm's telemetry specifications. */
#pragma once

#include "base/error.h"

enum {
    IMPORT_MAX_FILE_SIZE = 32 << 20,
    IMPORT_MAX_FILES = 20000,
    IMPORT_MAX_DEPTH = 8,
    IMPORT_MAX_ITEMS = 30000, /* of one core */
};

struct import_listener {
    void (*reading)(const char *path, size_t number, size_t count);
    /* At the end, once for each reason to leave something out: the first case, with its file and
     * line, and how many more there were. */
    void (*skipped)(const char *message);
};

struct import_totals {
    size_t cores; /* a hybrid processor is one */
    size_t core_events, other_events, metrics, skipped;
};

/* `path` is a file or a folder at any level of such a tree. What an earlier import gave for the
 * same core from the same kind of source is replaced. A failure leaves the database as it was. */
bool import_path(const char *path, const struct import_listener *listener,
                 struct import_totals *totals, GError **error);
