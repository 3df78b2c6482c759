/* Two summaries, row by row. */
#pragma once

#include "backend/compare/summary.h"
#include "backend/model/table.h"

struct comparison;

struct comparison_options {
    bool as_rates; /* counts are compared per second, or those of regions per call */
    double risk;   /* for each row; see change_between */
};

/* Borrows both. */
struct comparison *comparison_new(const struct summary *a, const struct summary *b,
                                  struct comparison_options options, GError **error);
void comparison_free(struct comparison *comparison);

/* Free with table_free. */
struct table *comparison_table(const struct comparison *comparison);

/* The same in stat's units, within `width` columns; 80 if that is 0. */
void comparison_append_for_people(GString *out, const struct comparison *comparison, size_t width);

/* What makes the files hard to compare. These and the lines below are freed with g_strfreev. */
char **comparison_warnings(const struct comparison *comparison);
/* Why the check that nothing rose by more than `percent` fails; `remarks` gets what it let pass.
 * Ratios are checked, and rows that neither file could count fail, only if `rows_are_named`. */
char **comparison_failures(const struct comparison *comparison, double percent, bool rows_are_named,
                           char ***remarks);
