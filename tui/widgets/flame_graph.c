#include "tui/widgets/flame_graph.h"

#include <math.h>

enum {
    WHEEL_LINES = 3,
    CALLERS_SHOWN = 2, /* above a frame that has just been zoomed, where the graph is too deep */
    CALLEES_SHOWN = 3, /* below the cursor, likewise */
    READABLE_WIDTH = 6
};

static const struct call_node *node_of(const struct flame_graph *graph, uint32_t node)
{
    return call_tree_node(graph->tree, node);
}

static const struct flame_cell *cell_at(const struct flame_graph *graph, size_t index)
{
    return &g_array_index(graph->cells, struct flame_cell, index);
}

/* The nodes from `node` up to the root's child. */
static GArray *path_to_root(const struct call_tree *tree, uint32_t node)
{
    GArray *path = g_array_new(false, false, sizeof(uint32_t));
    for (; node != CALL_ROOT; node = call_tree_node(tree, node)->parent) {
        g_array_append_val(path, node);
    }
    return path;
}

void flame_graph_clear(struct flame_graph *graph)
{
    g_clear_pointer(&graph->cells, g_array_unref);
}

/* By name, not by width, so that frames keep their places as counts come in. */
static int in_order_of_names(gconstpointer first, gconstpointer second, gpointer context)
{
    const struct flame_graph *graph = context;
    return code_group_compare(
        call_tree_group(graph->tree, node_of(graph, *(const uint32_t *)first)->group),
        call_tree_group(graph->tree, node_of(graph, *(const uint32_t *)second)->group));
}

static void add_callees(struct flame_graph *graph, struct flame_cell caller, GArray *wide)
{
    const struct call_node *parent = node_of(graph, caller.node);
    const long double scale = caller.width / parent->total;
    const long double least = (1 - 1e-9L) / scale;
    long double rest = 0;
    g_array_set_size(wide, 0);
    for (uint32_t at = parent->first_child; at; at = node_of(graph, at)->next_sibling) {
        if (node_of(graph, at)->total >= least) {
            g_array_append_val(wide, at);
        } else {
            rest += node_of(graph, at)->total;
        }
    }
    g_array_sort_with_data(wide, in_order_of_names, graph);
    long double sum = 0;
    struct flame_cell cell = {.depth = caller.depth + 1, .x = caller.x, .least = least};
    for (guint i = 0; i <= wide->len; i++) {
        cell.is_rest = i == wide->len;
        cell.node = cell.is_rest ? caller.node : g_array_index(wide, uint32_t, i);
        sum += cell.is_rest ? rest : node_of(graph, cell.node)->total;
        cell.x += cell.width;
        cell.width = caller.x + (int)MIN(lroundl(sum * scale), caller.width) - cell.x;
        if (cell.width > 0) {
            g_array_append_val(graph->cells, cell);
        }
    }
}

static void lay_out(struct flame_graph *graph)
{
    if (!graph->cells) {
        graph->cells = g_array_new(false, false, sizeof(struct flame_cell));
    }
    g_array_set_size(graph->cells, 0);
    g_autoptr(GArray) nodes = path_to_root(graph->tree, graph->zoom);
    const guint zoom_depth = nodes->len;
    for (guint depth = 0; depth <= zoom_depth; depth++) {
        const struct flame_cell cell = {
            .node = depth ? g_array_index(nodes, uint32_t, zoom_depth - depth) : CALL_ROOT,
            .depth = (int)depth,
            .width = MAX(graph->area.width, 1),
            .is_above_zoom = depth < zoom_depth};
        g_array_append_val(graph->cells, cell);
    }
    for (guint i = zoom_depth; i < graph->cells->len; i++) {
        if (!cell_at(graph, i)->is_rest && node_of(graph, cell_at(graph, i)->node)->total > 0) {
            add_callees(graph, *cell_at(graph, i), nodes);
        }
    }
}

static const struct flame_cell *find_cell(const struct flame_graph *graph, uint32_t node)
{
    for (guint i = 0; i < graph->cells->len; i++) {
        if (cell_at(graph, i)->node == node) {
            return cell_at(graph, i);
        }
    }
    return NULL;
}

/* A cursor whose frame does not show goes up to a caller that does. */
static const struct flame_cell *settle_cursor(struct flame_graph *graph)
{
    const struct flame_cell *cell = NULL;
    while (!(cell = find_cell(graph, graph->cursor))) {
        graph->cursor = node_of(graph, graph->cursor)->parent;
    }
    return cell;
}

static uint32_t find_equal(const struct call_tree *old, uint32_t node, const struct call_tree *tree)
{
    g_autoptr(GArray) path = path_to_root(old, node);
    uint32_t found = CALL_ROOT;
    for (guint i = path->len; i > 0; i--) {
        const struct code_group *wanted =
            call_tree_group(old, call_tree_node(old, g_array_index(path, uint32_t, i - 1))->group);
        uint32_t at = call_tree_node(tree, found)->first_child;
        while (at &&
               !code_group_equal(call_tree_group(tree, call_tree_node(tree, at)->group), wanted)) {
            at = call_tree_node(tree, at)->next_sibling;
        }
        if (!at || !(call_tree_node(tree, at)->total > 0)) {
            break;
        }
        found = at;
    }
    return found;
}

void flame_graph_set_tree(struct flame_graph *graph, const struct call_tree *tree)
{
    if (graph->tree) {
        graph->zoom = find_equal(graph->tree, graph->zoom, tree);
        graph->cursor = find_equal(graph->tree, graph->cursor, tree);
    }
    graph->tree = tree;
    lay_out(graph);
}

void flame_graph_zoom(struct flame_graph *graph, uint32_t node)
{
    graph->zoom = node;
    lay_out(graph);
    const struct flame_cell *cell = find_cell(graph, node);
    g_assert(cell);
    graph->top = cell->depth - CALLERS_SHOWN;
}

void flame_graph_move_to(struct flame_graph *graph, uint32_t node)
{
    graph->cursor = node;
    if (find_cell(graph, node)) {
        return;
    }
    flame_graph_zoom(graph, CALL_ROOT);
    if (!find_cell(graph, node)) {
        /* The outermost caller in which it can be read. */
        const long double most = node_of(graph, node)->total * graph->area.width / READABLE_WIDTH;
        while (node != CALL_ROOT && node_of(graph, node_of(graph, node)->parent)->total <= most) {
            node = node_of(graph, node)->parent;
        }
        flame_graph_zoom(graph, node);
    }
}

static int deepest(const struct flame_graph *graph)
{
    return cell_at(graph, graph->cells->len - 1)->depth;
}

void flame_graph_draw(struct flame_graph *graph, struct area area)
{
    const bool is_resized = area.width != graph->area.width;
    graph->area = area;
    if (is_resized) {
        lay_out(graph);
    }
    const int depth = settle_cursor(graph)->depth;
    const int below = MIN(CALLEES_SHOWN, area.height / 3);
    graph->top = MIN(MAX(graph->top, depth + below + 1 - area.height), depth);
    graph->top = MAX(MIN(graph->top, deepest(graph) + 1 - area.height), 0);
    for (guint i = 0; i < graph->cells->len; i++) {
        const struct flame_cell *cell = cell_at(graph, i);
        const struct area place =
            area_columns(area_rows(area, cell->depth - graph->top, 1), cell->x, cell->width);
        if (!area_is_empty(place)) {
            graph->draw_cell(cell, place, graph->context);
        }
    }
    /* In the margin: that there is more above, and below. */
    const struct area margin = {area.x - 1, area.y, area.x > 0, area.height, ROLE_TEXT};
    draw_fill(area_rows(margin, 0, graph->top > 0), ROLE_ACCENT, L'↑');
    draw_fill(area_rows(margin, area.height - 1, deepest(graph) >= graph->top + area.height),
              ROLE_ACCENT, L'↓');
}

/* Down is to the largest callee. */
static void move_by_lines(struct flame_graph *graph, int lines)
{
    for (; lines < 0 && graph->cursor != CALL_ROOT; lines++) {
        graph->cursor = node_of(graph, graph->cursor)->parent;
    }
    const struct flame_cell *end = cell_at(graph, graph->cells->len);
    for (const struct flame_cell *from = settle_cursor(graph); lines > 0; lines--) {
        const struct flame_cell *best = NULL;
        for (const struct flame_cell *at = from + 1; at < end && at->depth <= from->depth + 1;
             at++) {
            const struct call_node *node = node_of(graph, at->node);
            if (!at->is_rest && node->parent == from->node &&
                (!best || node->total > node_of(graph, best->node)->total)) {
                best = at;
            }
        }
        if (!best) {
            return;
        }
        from = best;
        graph->cursor = best->node;
    }
}

static void move_sideways(struct flame_graph *graph, int step)
{
    const struct flame_cell *from = settle_cursor(graph);
    for (size_t i = (size_t)(from - cell_at(graph, 0) + step);
         i < graph->cells->len && cell_at(graph, i)->depth == from->depth; i += (size_t)step) {
        if (!cell_at(graph, i)->is_rest) {
            graph->cursor = cell_at(graph, i)->node;
            return;
        }
    }
}

/* A click on the cursor zooms, and so does one on frames that are too narrow to tell apart. */
static void click(struct flame_graph *graph, int x, int y)
{
    x -= graph->area.x;
    for (guint i = 0; i < graph->cells->len; i++) {
        const struct flame_cell cell = *cell_at(graph, i);
        if (cell.depth - graph->top == y - graph->area.y && x >= cell.x &&
            x < cell.x + cell.width) {
            if (cell.node == graph->cursor || cell.is_rest) {
                flame_graph_zoom(graph, cell.node);
            }
            graph->cursor = cell.node;
            return;
        }
    }
}

/* To the nearest caller that is larger, since any other would look the same. */
static void zoom_out(struct flame_graph *graph)
{
    uint32_t node = graph->zoom;
    while (node != CALL_ROOT && node_of(graph, node)->total <= node_of(graph, graph->zoom)->total) {
        node = node_of(graph, node)->parent;
    }
    flame_graph_zoom(graph, node);
}

bool flame_graph_act(struct flame_graph *graph, const struct key_input *input)
{
    const int page = MAX(graph->area.height - 1, 1);
    const int lines[] = {[ACTION_UP] = -1,
                         [ACTION_DOWN] = 1,
                         [ACTION_PAGE_UP] = -page,
                         [ACTION_PAGE_DOWN] = page,
                         [ACTION_FIRST] = -G_MAXINT,
                         [ACTION_LAST] = G_MAXINT,
                         [ACTION_WHEEL_UP] = -WHEEL_LINES,
                         [ACTION_WHEEL_DOWN] = WHEEL_LINES};
    const enum action action = input->action;
    if (action < G_N_ELEMENTS(lines) && lines[action]) {
        move_by_lines(graph, lines[action]);
    } else if (action == ACTION_LEFT || action == ACTION_RIGHT) {
        move_sideways(graph, action == ACTION_LEFT ? -1 : 1);
    } else if (action == ACTION_ZOOM_IN) {
        flame_graph_zoom(graph, graph->cursor);
    } else if (action == ACTION_ZOOM_OUT) {
        zoom_out(graph);
    } else if (action == ACTION_CLICK && area_contains(graph->area, input->x, input->y)) {
        click(graph, input->x, input->y);
    } else {
        return false;
    }
    return true;
}
