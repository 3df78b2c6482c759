/* Why events cannot be counted together. */
#pragma once

#include "eventdb/planner/pmu_counters.h"

/* `constraints` is a list from pmu_constraints_of that does not fit. Gives a smallest part of it
 * that still does not. */
struct candidate_group explain_smallest(const struct pmu_counters *pmu, const GArray *constraints);

/* A sentence without a final stop that names those events and the cause. Free with g_free. */
char *explain_in_words(const struct pmu_counters *pmu, const struct candidate_group *candidate);

/* The same for some events of the selection that a plan has put in different groups. */
char *explain_apart(const struct selection_pmus *pmus, const size_t *events, size_t count);
