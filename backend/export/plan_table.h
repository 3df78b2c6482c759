/* A plan as a table, for `hwtop plan` and the export of the picker's panel. */
#pragma once

#include "backend/model/table.h"
#include "eventdb/planner/plan.h"

/* A row for each placement that has a group. Free with table_free. */
struct table *plan_table_new(const struct selection *selection, const struct plan *plan);
