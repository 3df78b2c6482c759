/* Hardware groups as a table, for `hwtop list --groups`. */
#pragma once

#include "backend/model/table.h"
#include "eventdb/browser/query.h"
#include "eventdb/machine.h"

/* Those that match, of the machine's cores or of every core. Fails if there are none to match. */
struct table *group_table_new(const struct machine *machine, bool all_cores,
                              const struct query *query, GError **error);
