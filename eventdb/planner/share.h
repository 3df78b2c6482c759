/* Shares out one pool's events among groups. */
#pragma once

#include "eventdb/planner/pool.h"

struct share {
    struct team team; /* its leader first */
    bool pinned;
    bool starved; /* the pool's residents leave it no room */
};

/* The groups, as struct share, in the order of their events. Pinned ones come first, and those that
 * do not starve have become residents of the pool. `alone` is as in struct plan_limits. */
GArray *share_pool(const struct pools *pools, struct pool *pool, const bool *alone);
