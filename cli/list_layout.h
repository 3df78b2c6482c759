/* The tables of hwtop list, fitted to a terminal. */
#pragma once

#include "backend/model/table.h"

/* Appends the table, which has a column "name", with no line wider than `width`. The least useful
 * columns are left out, and the last one is cut. A long name pushes the rest of its line aside, so
 * that it can be copied; only one that the line cannot hold is cut, where it is like others. */
void list_layout_append(GString *out, const struct table *table, size_t width);
