/* The back end that samples an event, and puts the samples into a live source's frames. */
#pragma once

#include "backend/sources/live/backend.h"

/* Begins to sample, and describes that in the source's `sampling`. */
struct backend *sampler_new(struct live *live, const struct sample_request *request,
                            GError **error);
/* The next frame has the last samples. */
void sampler_stop(struct backend *backend);
