/* The regions of a history, as the lines of a tree. */
#pragma once

#include "backend/model/history.h"

struct region_line {
    size_t scope;
    size_t name_start; /* where its own part of the path begins */
    int depth;
    bool has_children, is_closed;
    double level; /* what it is sorted by */
};

typedef double region_level_getter(const struct history *history, size_t scope, void *context);

struct region_order {
    region_level_getter *level; /* or NULL, to sort by name */
    void *context;
    bool descending;
    GHashTable *closed; /* the paths of the regions whose children are left out */
    const char *query;  /* unless it is "", the lines are the matching paths, with no tree */
};

/* Replaces the lines. Each region comes after the one around it, and those within one are sorted.
 */
void region_tree_build(GArray *lines, const struct history *history, struct region_order order);
