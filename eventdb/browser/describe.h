/* All that is known of an event, a preset or a metric, for `hwtop describe` and the detail pane. */
#pragma once

#include "eventdb/selection/selection.h"

/* A label such as "Code", and one paragraph of outside text, not yet escaped. */
struct fact {
    const char *label;
    char *text;
    char *summary; /* or NULL: what a small pane shows in place of a long text */
};

/* The struct fact about `name` on `core`, starting with "Name" and "Description". `host` is this
 * machine. An unknown name is a usage error with suggestions. Free with g_ptr_array_unref. */
GPtrArray *describe(const struct machine *host, const struct core *core, const char *name,
                    GError **error);

/* Why the machine cannot give what `name` means there, or NULL when it can. Off the host, that asks
 * only whether the core has the events; on it, also whether the kernel has a PMU for them, but not
 * whether this user may open them. Free with g_free. */
char *describe_obstacle(const struct machine *machine, const char *name);
/* The same for a row of a selection. */
char *describe_row_obstacle(const struct selection *selection, const struct row *row);

/* The same for a name of `core`, which need not be one of the host's. */
char *describe_obstacle_here(const struct machine *host, const struct core *core, const char *name);

/* The sources, as "built-in libpfm4". Free with g_free. */
char *describe_origins(unsigned origins);
