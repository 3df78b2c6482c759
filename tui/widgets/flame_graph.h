/* A call tree as a flame graph with its root on top: each frame is as wide as its total, and lies
 * below its caller. It has a cursor and a zoom; its owner draws each frame. */
#pragma once

#include "backend/model/call_tree.h"
#include "tui/terminal/draw.h"
#include "tui/terminal/keys.h"

/* A frame that is wide enough to show. */
struct flame_cell {
    uint32_t node;
    int depth, x, width; /* from the root, and from the graph's left edge */
    bool is_above_zoom;  /* a caller of the zoomed frame, so its width tells nothing */
    /* Callees of `node` that are each too narrow to show, all together. The cursor skips it. */
    bool is_rest;
    long double least; /* for those, the total from which a callee does show */
};

typedef void flame_cell_drawer(const struct flame_cell *cell, struct area area, void *context);

struct flame_graph {
    /* Set by the owner. */
    flame_cell_drawer *draw_cell;
    void *context;

    /* Kept by the graph. */
    const struct call_tree *tree;
    uint32_t zoom, cursor; /* nodes */
    int top;               /* the depth of the first line */
    struct area area;
    GArray *cells; /* by depth, and then from the left */
};

void flame_graph_clear(struct flame_graph *graph);
/* Borrows the tree. The zoom and the cursor go to the same calls in it, or as near as it has them,
 * so the tree before must still exist. */
void flame_graph_set_tree(struct flame_graph *graph, const struct call_tree *tree);
/* Puts the cursor there, and zooms if the node would not show otherwise. */
void flame_graph_move_to(struct flame_graph *graph, uint32_t node);
/* Gives a node the whole width. */
void flame_graph_zoom(struct flame_graph *graph, uint32_t node);

void flame_graph_draw(struct flame_graph *graph, struct area area);
/* Moving, zooming and the mouse. False for any other input. */
bool flame_graph_act(struct flame_graph *graph, const struct key_input *input);
