/* Reads a top-down tree and says what it shows. */
#pragma once

#include "backend/model/value.h"

/* Below this, the shares come from too little of the run to be compared. */
#define TOPDOWN_LEAST_COVERAGE 0.2

/* One sentence that names the main bottleneck and what to look at next. `values` has one for each
 * row. A tree's top rows have the parent "topdown" and share a heading; a hybrid machine has a
 * tree for each core type. NULL unless `row` is the first of a tree, and NULL where a share is
 * missing or its coverage is too low. Free with g_free. */
char *topdown_verdict(const struct schema *schema, const struct value *values, size_t row);
