/* Two summaries, row by row. */
#pragma once

#include "backend/compare/summary.h"
#include "backend/table.h"

struct comparison;

/* Borrows both. With `as_rates`, counts are compared per second. */
struct comparison *comparison_new(const struct summary *a, const struct summary *b, bool as_rates,
                                  GError **error);
void comparison_free(struct comparison *comparison);

/* Free with table_free. */
struct table *comparison_table(const struct comparison *comparison);

/* Both give lines for the user; free them with g_strfreev. The first says what makes the files
 * hard to compare. The second names each count that rose by more than `percent`, or each row with
 * `ratios_too`, and each number that is missing or incomplete. */
char **comparison_warnings(const struct comparison *comparison);
char **comparison_failures(const struct comparison *comparison, double percent, bool ratios_too);
