/* The lines of the Counters view: rows under their headings, and top-down rows as trees. */
#pragma once

#include "backend/schema.h"

#define OUTLINE_NO_ROW SIZE_MAX

enum line_kind {
    LINE_ROW,
    LINE_HEADING,
    LINE_STACK, /* the stacked bar of the tree that starts with `row` */
};

struct outline_line {
    enum line_kind kind;
    size_t row;
    const char *heading; /* the one that it is under */
    size_t color;        /* for role_series */
    int depth;
    bool is_open, can_open;
};

/* Replaces the lines. The first heading gets none: it goes among the column titles. */
void outline_build(GArray *lines, const struct schema *schema, const struct machine *machine,
                   const char *query);
size_t outline_parent(const struct schema *schema, size_t row);
bool outline_is_tree_top(const struct row *row);

/* `items`, changed to count the children of `node` and of its ancestors, and of no other node.
 * With OUTLINE_NO_ROW, only the top level stays. Free with g_strfreev. */
char **outline_items_opening(const struct schema *schema, const char *const *items, size_t node);
