/* A ranking as a table for people. */
#pragma once

#include "backend/model/ranking.h"

/* Its first `count` rows. `with_stacks` adds totals, and the main callers below the largest rows.
 * Free it with table_free. */
struct table *ranking_people_table(const struct ranking *ranking, bool with_stacks, size_t count);
