/* A table as text. */
#pragma once

#include "backend/export/format.h"
#include "backend/model/table.h"

/* Appends the table: aligned for FORMAT_TABLE, with the last column cut to `width` unless that is
 * 0; one object a line for FORMAT_JSON; and as TSV otherwise. */
void table_text_append(GString *out, const struct table *table, enum format format, size_t width);

/* How many rows of a table that has the largest first are shown: on a terminal only so many, and
 * then `notices` gets a struct notice. */
size_t table_text_rows_to_show(size_t count, enum format format, size_t width, GPtrArray *notices);

/* Appends outside text as a TSV field that a spreadsheet or a CSV reader takes as text. */
void table_text_append_field(GString *out, const char *text);

/* Puts the cell in `text`, escaped, and returns that. A fraction has fewer digits than in a file.
 */
const char *table_text_for_people(GString *text, struct cell cell);
/* Ends a text that is wider than `width`, which is at least 3, with "...". */
void table_text_cut(GString *text, size_t width);
