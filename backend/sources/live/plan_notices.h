/* Tells the user what will not be counted as asked: one notice for each reason. */
#pragma once

#include "backend/sources/live/probed_plan.h"

/* For a schema that still has its optional rows. */
void plan_notices_add(struct source *source, const struct probed_plan *probed,
                      const struct prober *prober, const struct live_options *options,
                      const struct schema *schema);
