/* A profile in any of the formats, for hot, convert and the screen's export. */
#pragma once

#include "backend/export/format.h"
#include "backend/model/call_tree.h"
#include "backend/session/source.h"

/* It borrows everything. */
struct profile_export {
    const struct profile *profile;
    struct profile_query query;
    bool with_stacks; /* a table gets totals, and callers if it is for people */
    const struct schema *schema;
    const struct sampling *sampling; /* NULL if the profile's events are the schema's counters */
};

/* Appends it. For a terminal, whose `width` is not 0, the table for people has only the largest
 * rows. Returns how many were left out. */
size_t profile_export_append(GString *out, const struct profile_export *export, enum format format,
                             size_t width);
