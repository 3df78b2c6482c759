/* The runs of a counter log as a table: Binary, Args, and a column for each row of the source. */
#pragma once

#include "backend/model/table.h"
#include "backend/session/source.h"
#include "base/error.h"

/* Reads the source to its end. With `described`, a column is headed by its description where it
 * has one. The table borrows from the source. */
struct table *benchmark_table_new(struct source *source, bool described, GError **error);
void benchmark_table_free(struct table *table);
