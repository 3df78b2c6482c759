/* A ranking as a table for people. */
#pragma once

#include "backend/model/ranking.h"

/* Appends its first `count` rows, cut to `width` unless that is 0. `with_stacks` adds totals, and
 * lines with the main callers below the largest rows. */
void ranking_people_append(GString *out, const struct ranking *ranking, bool with_stacks,
                           size_t count, size_t width);
