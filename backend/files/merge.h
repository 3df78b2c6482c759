/* Several stored sources as one: side by side, as the ranks of a job, or else one after another. */
#pragma once

#include "backend/files/file_source.h"

/* A SOURCE_STORED source with a scope for each of the file sources, beside their total and
 * the sums of their regions. Its rows are those of the first. It takes over the array and its
 * sources, whatever the result.
 *
 * Recordings are the ranks of one job if each has a rank of its own. Otherwise they are separate
 * runs: each follows the one before it, as a phase that is named after its file. */
struct source *merge_source_new(GPtrArray *files, GError **error);
