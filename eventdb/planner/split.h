/* Rows whose events no one group can hold. Their groups take turns, so such a row sets counts from
 * different stretches of time against each other. */
#pragma once

#include "eventdb/planner/plan.h"

/* The most groups that the row is read from in turns on one PMU. More than 1 means a split row. */
size_t split_group_count(const struct selection *selection, const struct plan *plan, size_t row);

/* These give a sentence without a final stop, to free with g_free; or NULL if nothing is split. */

/* What follows the row's name: "is split over 2 groups...", with the cause. That takes a search. */
char *split_explain(const struct selection *selection, const struct plan *plan, size_t row);
/* The same after "it", for the first row, in a plan of the selection's own. */
char *split_explain_alone(const struct selection *selection);
/* Names the split rows, without causes. */
char *split_summarize(const struct selection *selection, const struct plan *plan);
