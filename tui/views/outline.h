/* The lines of the Counters view: rows under their headings, and top-down rows as trees. */
#pragma once

#include "backend/model/schema.h"

struct picks;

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

/* Replaces the lines. The first heading gets no line, as it is drawn among the column titles. */
void outline_build(GArray *lines, const struct schema *schema, const struct machine *machine,
                   const char *query);
bool outline_is_tree_top(const struct row *row);

/* The picks' items once a node is closed or opened. Opening closes the other branches, to keep
 * coverage high. Free with g_strfreev. */
char **outline_items_toggling(const struct schema *schema, const struct picks *picks,
                              const struct outline_line *node);
