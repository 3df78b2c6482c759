/* The profiles that hot and convert print, and that diff compares. */
#pragma once

#include "backend/export/profile_export.h"
#include "cli/output.h"

/* What the options ask to be sampled. */
struct sample_request profiles_request(const struct options *options);
/* The source's profile as the options would have it written. `row` is as in struct profile_query.
 */
struct profile_export profiles_export(const struct options *options, const struct source *source,
                                      const struct profile *profile, const struct row *row);
/* Writes it, and says what it rests on and what skews it. */
bool profiles_write(struct output *output, const struct profile_export *export, GError **error);
