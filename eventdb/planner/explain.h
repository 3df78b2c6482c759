/* Why events cannot be counted together. */
#pragma once

#include "eventdb/planner/pool.h"

/* A smallest part of `demands`, a list from pools_demands that does not fit, that does not fit. */
struct team explain_smallest(const struct pool *pool, const GArray *demands);

/* A sentence without a final stop that names such a team's events and the cause. Free with
 * g_free. */
char *explain_in_words(const struct pools *pools, const struct pool *pool, const struct team *team);
