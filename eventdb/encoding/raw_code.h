/* A core's events as the raw values that its PMU takes, worked out without the kernel. */
#pragma once

#include "eventdb/core.h"
#include "eventdb/encoding/terms.h"

/* Where the core's PMU has its terms. */
struct term_layout raw_code_layout(const struct core *core);

/* The event's code, unit mask and terms as one list of terms. Free with g_free. */
char *raw_code_terms(const struct core *core, const struct event *event);

/* False for an event of another PMU, without a code, or with a term that the layout lacks. */
bool raw_code_of(const struct core *core, const struct event *event, struct config *config);

/* Sets the code, unit mask and terms of `event`, which borrows the text of `terms`. */
void raw_code_split(const struct core *core, struct config config, struct event *event,
                    GString *terms);

/* The first event that the core names for these values, or NULL. */
const struct event *raw_code_find(const struct core *core, struct config config);
