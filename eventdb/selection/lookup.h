/* What a name means on one core type. */
#pragma once

#include "eventdb/machine.h"

/* The name, after "pmu/" and before "/", of the time spent on that core type. */
#define LOOKUP_CORE_TIME "core_time"

/* At most one is not NULL. */
struct meaning {
    const struct event *event;
    const struct metric *metric;
};

enum lookup_effort {
    LOOKUP_LOADED,    /* in what the catalog has read so far */
    LOOKUP_EVERYWHERE /* loads the core fully if the name is missing */
};

/* Tries the core's events, the kernel's generic events, presets and metrics, and then spelled-out
 * forms. Fails only for a spelling that is wrong. `name` has no modifiers. */
bool lookup_name(const struct machine *machine, size_t type, const char *name,
                 enum lookup_effort effort, struct meaning *meaning, GError **error);

/* For "pmu/NAME/" on a hybrid machine, where NAME is a plain name: sets *type and returns NAME.
 * Else NULL. Free with g_free. */
char *lookup_typed_name(const struct machine *machine, const char *name, size_t *type);

/* Appends the struct metric whose parent is `node`. Imported ones count only where the core has no
 * others, so that a level is never listed twice. */
void lookup_children(const struct machine *machine, size_t type, const char *node,
                     GPtrArray *children);

/* Sets a usage error that suggests the nearest names, and is false. */
bool lookup_refuse(const struct machine *machine, const char *name, const char *const *more_names,
                   GError **error);
