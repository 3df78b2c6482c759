/* Samples an event on a target, and keeps a profile of the functions that cause it. */
#pragma once

#include "backend/sources/sample/records.h"
#include "backend/sources/sample/sample_event.h"
#include "backend/target/launch.h"
#include "backend/target/target.h"

struct sampler;

/* Begins to sample; see sample_event_new for `item` and `period`. A command has yet to be started,
 * with launch_start. The target is a loan that outlives the sampler. */
struct sampler *sampler_new(const struct machine *host, const struct target *request,
                            const char *item, uint64_t period, GError **error);
void sampler_free(struct sampler *sampler);

/* Call sampler_read whenever this is readable, which it is twice a second at least. It is -1
 * after the end. */
int sampler_fd(const struct sampler *sampler);
/* Adds the waiting samples to the profile. False once the target has ended. */
bool sampler_read(struct sampler *sampler);
/* Stops, and adds the last samples. */
void sampler_finish(struct sampler *sampler);
/* Forgets the samples so far. */
void sampler_reset(struct sampler *sampler);

/* The target's command, or NULL. */
struct launch *sampler_launch(const struct sampler *sampler);
const struct sample_event *sampler_event(const struct sampler *sampler);
const struct profile *sampler_profile(const struct sampler *sampler);
struct sample_counts sampler_counts(const struct sampler *sampler);
/* A line for each thing that the profile leaves out, the gravest first. Free with g_strfreev. */
char **sampler_caveats(const struct sampler *sampler);
