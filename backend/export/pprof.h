/* A profile as pprof reads it: profile.proto, gzipped. */
#pragma once

#include "backend/export/profile_export.h"

/* `tree` is that of the export's query, and says which entries are left out. Its key does not
 * matter, as pprof groups by itself. */
void pprof_append(GString *out, const struct profile_export *export, const struct call_tree *tree);
