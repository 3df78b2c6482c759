/* Whether a target is sampled by events on its threads, or on whole CPUs. */
#pragma once

#include "backend/sources/sample/sample_event.h"

/* Sets the event's `is_on_cpus`, for groups of about `group_size` events. It fails where neither
 * way is open. */
bool sample_site_choose(struct sample_event *event, const struct prober *prober, size_t group_size,
                        GError **error);
