/* Why events cannot be counted together. */
#pragma once

#include "eventdb/planner/pmu_counters.h"

/* A smallest part of `demands`, a list from pools_demands that does not fit, that does not fit. */
struct candidate_group explain_smallest(const struct pmu_counters *pmu, const GArray *constraints);

/* A sentence without a final stop that names such a team's events and the cause. Free with
 * g_free. */
char *explain_in_words(const struct pmu_counters *pmu, const struct candidate_group *candidate);
