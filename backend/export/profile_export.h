/* A profile in any of the formats, for hot, convert and the screen's export. */
#pragma once

#include "backend/export/format.h"
#include "backend/model/call_tree.h"
#include "backend/session/source.h"

/* It borrows everything. */
struct profile_export {
    const struct profile *profile;
    struct profile_query query;      /* it must have a schema */
    bool with_stacks;                /* a table gets totals, and callers if it is for people */
    const struct sampling *sampling; /* NULL for the profile of a tool that takes no samples */
};

/* For a terminal, whose `width` is not 0, the table for people has only the largest rows. `notices`
 * gets a struct notice for whatever the result lacks. */
void profile_export_append(GString *out, const struct profile_export *export, enum format format,
                           size_t width, GPtrArray *notices);

/* What its shares are of. */
static inline const struct row *profile_export_row(const struct profile_export *export)
{
    return export->query.row ? export->query.row : schema_row(export->query.schema, 0);
}
