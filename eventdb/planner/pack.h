/* Bin packing in which the items overlap: few groups, such that each unit lies within one. */
#pragma once

#include "eventdb/planner/pool.h"

/* `units` and the result hold struct team. Each unit must fit by itself. */
GArray *pack_units(const struct pool *pool, const GArray *units);
