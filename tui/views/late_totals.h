/* Words for totals that do not count from the start. */
#pragma once

#include "backend/model/history.h"
#include "backend/model/table.h"

/* When the first of the totals in scopes of that kind began. */
uint64_t late_totals_first_start(const struct history *history, enum scope_kind kind);
/* Such as "since 00:12; cs since 00:40". With `always` false, it leaves out the first part if that
 * is the start of the span, and may then be "". Free with g_free. */
char *late_totals_describe(const struct history *history, enum scope_kind kind, bool always);
/* The same for the history's samples: "since 00:12", or "". */
char *late_totals_describe_samples(const struct history *history);
/* For the column total_since of an export. */
struct cell late_totals_cell(const struct history *history, size_t scope, size_t row);
