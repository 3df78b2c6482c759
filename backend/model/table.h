/* What a view shows and an export writes. Cells are made on demand, so a view pays only for the
 * rows on screen. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum cell_kind {
    CELL_EMPTY,
    CELL_TEXT,
    CELL_NUMBER
};

struct cell {
    enum cell_kind kind;
    const char *text; /* outside text, not yet escaped; valid until the next cell is made */
    long double number;
};

/* Embed it as the first member of a struct that has what `cell` needs. */
struct table {
    size_t column_count, row_count;
    const char *const *columns; /* their names */
    struct cell (*cell)(const struct table *table, size_t row, size_t column);
};

/* Empty for NULL, and for NaN. */
struct cell cell_text(const char *text);
struct cell cell_number(long double number);

/* A table that holds its cells, filled row by row. `columns` ends with NULL and is copied. */
struct table *table_new(const char *const *columns);
void table_add(struct table *table, struct cell cell);
void table_free(struct table *table);
/* A table as from table_new, with the cells that `table` gives now. */
struct table *table_copy(const struct table *table);
