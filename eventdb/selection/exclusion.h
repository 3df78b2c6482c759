/* Groups of a simulated core that cannot be on in one run. Unlike hardware, they take no turns. */
#pragma once

#include "eventdb/selection/selection.h"

/* Fails with a usage error that names two such events, if the selection has any. */
bool exclusion_check(const struct selection *selection, GError **error);
