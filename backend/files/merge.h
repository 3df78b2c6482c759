/* Several stored sources side by side, such as the ranks of one job. */
#pragma once

#include "backend/files/file_source.h"

/* A SOURCE_STORED source with a scope for each of the file sources, beside their total. Its rows
 * are those of the first. It takes over the array and its sources, whatever the result. */
struct source *merge_source_new(GPtrArray *files, GError **error);
