/* Values as a table to export, with the columns of hwtop's own rows. */
#pragma once

#include "backend/model/history.h"
#include "backend/model/table.h"

/* `more` names further columns and ends with NULL; the caller adds their cells after each row. */
struct table *value_table_new(const char *const *more);
void value_table_add(struct table *table, const struct history *history, struct bucket when,
                     size_t scope, size_t row, const struct value *value);

/* The same with each row's latest value, and then its total. */
struct table *value_table_new_latest(const char *const *more);
void value_table_add_latest(struct table *table, const struct history *history, size_t scope,
                            size_t row);

/* The totals of each phase. As in `hwtop stat`, a phase's time is how long it lasted. */
struct table *value_table_of_phases(const struct history *history);

/* A position on the history's axis, as rows give it. */
struct cell value_table_position(const struct history *history, uint64_t position);
