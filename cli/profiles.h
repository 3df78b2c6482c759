/* The profiles that hot and convert print, and that diff compares. */
#pragma once

#include "backend/compare/profile_report.h"
#include "backend/export/profile_export.h"
#include "cli/output.h"

/* What the options ask to be sampled. */
struct sample_request profiles_request(const struct options *options);
/* The items in one list, if they are waits alone or with cpu-clock; else NULL. Free with g_free. */
char *profiles_name_waits(const struct options *options);

/* A source's profile, as the options ask for it. */
struct source_profile {
    struct profile_export export; /* with one reference to its schema */
    struct profile *samples;      /* the profile, unless that is the source's own */
};

/* Takes over `samples`; NULL means the source's own profile. The source must outlive the result.
 * Call profiles_clear whatever happened. */
bool profiles_take(struct source_profile *result, const struct options *options,
                   const struct source *source, struct profile *samples, GError **error);
/* The same for a stored source, which it reads if the profile is in its frames. */
bool profiles_read(struct source_profile *result, const struct options *options,
                   struct source *source, const char *name, GError **error);
/* Refuses --idle unless the profile is of waits. */
bool profiles_check_idle(const struct options *options, struct wait_choice waits, GError **error);
void profiles_clear(struct source_profile *profile);

/* Writes it, and says what it rests on and what skews it. */
bool profiles_write(struct output *output, const struct profile_export *export, GError **error);
bool profiles_write_changes(struct output *output, const struct profile_report *report,
                            GError **error);
