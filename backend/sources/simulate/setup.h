/* What Callgrind has to switch on for a selection, and the command line that does it. */
#pragma once

#include "backend/sources/live/live.h"

#define SIMULATE_DUMP_PREFIX "dump."
#define SIMULATE_LOG_PREFIX "log."

struct simulate_setup {
    GPtrArray *options;    /* Valgrind's, each once */
    char **caches;         /* the three options that size them, without their "--" */
    struct schema *counts; /* every event, those that are simulated first; no rows */
};

/* Call simulate_setup_clear whatever the result. */
bool simulate_setup_choose(struct simulate_setup *setup, struct catalog *catalog,
                           const char *const *items, const char *target, GError **error);
void simulate_setup_clear(struct simulate_setup *setup);

/* The counts with the rows of `items`. */
struct schema *simulate_setup_schema(const struct simulate_setup *setup, struct catalog *catalog,
                                     const char *const *items, GError **error);

/* Whether --simulate gives a number for the item. */
bool simulate_can_count(struct catalog *catalog, const char *item);

/* Free with g_strfreev. */
char **simulate_setup_command(const struct simulate_setup *setup, char *const *command,
                              const char *folder, uint64_t interval_ns,
                              const struct live_options *options);
