/* A scrolling list or table with a cursor. It holds no rows: its owner draws those on screen. */
#pragma once

#include "tui/terminal/keys.h"
#include "tui/widgets/alike.h"
#include "tui/widgets/columns.h"

enum {
    LIST_MAX_COLUMNS = 48
};

struct list;
/* `line` is the row without the list's margins; list_cell gives its parts. */
typedef void list_row_drawer(const struct list *list, size_t row, struct area line, void *context);

struct list {
    /* Set by the owner. Only draw_row is needed. */
    list_row_drawer *draw_row;
    bool (*is_heading)(size_t row, void *context); /* the cursor passes over such rows */
    void *context;
    const struct column *columns;
    size_t column_count;
    bool untitled;   /* no line of column titles */
    bool cursorless; /* keys scroll it */
    bool sortable;   /* the owner then sorts by the next two fields */
    size_t sort_column;
    bool descending;

    /* Kept by the list. */
    size_t count, cursor, top;
    struct area titles, body;
    struct span spans[LIST_MAX_COLUMNS];
};

enum list_result {
    LIST_IGNORED,
    LIST_MOVED,
    LIST_SORTED, /* the owner must sort again */
};

/* Each keeps the cursor on a row, if there is one. */
void list_set_count(struct list *list, size_t count);
void list_move_to(struct list *list, size_t row);

void list_draw(struct list *list, struct area area);
/* A column's part of a row's line; empty when the column was dropped. */
struct area list_cell(const struct list *list, struct area line, size_t column);
/* Draws text there, aligned as the column says. */
void list_draw_cell(const struct list *list, struct area line, size_t column, enum role role,
                    const char *text);

/* `get` is given the list's context. */
struct alike_names list_names_on_screen(const struct list *list, alike_name_getter *get);
/* Draws a row's name in `area`, cut where it is like those of the other rows on screen. */
void list_draw_name(const struct list *list, struct area area, enum role role, size_t row,
                    alike_name_getter *get);

/* Moving, sorting and the mouse. */
enum list_result list_act(struct list *list, const struct key_input *input);
