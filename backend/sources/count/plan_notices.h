/* Tells the user what will not be counted as asked: one line for each reason. */
#pragma once

#include "backend/sources/count/probed_plan.h"

/* Takes over `line`, and passes it on unless it is in `said`, a set of strings, which it joins. */
void notices_say(struct source *source, GHashTable *said, char *line);

/* For a schema that still has its optional rows. */
void notices_explain(struct source *source, GHashTable *said, const struct probed_plan *probed,
                     const struct prober *prober, const struct live_options *options,
                     const struct schema *schema);
