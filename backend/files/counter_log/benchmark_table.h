/* The runs of a counter log as a table: Binary, Args, and a column for each row of the source. */
#pragma once

#include "backend/model/table.h"
#include "backend/session/source.h"
#include "base/error.h"

/* Reads the source to its end. With a catalog of `labels`, a column is headed by its short label
 * where it has one, and else by its name. */
struct table *benchmark_table_new(struct source *source, struct catalog *labels, GError **error);
void benchmark_table_free(struct table *table);
