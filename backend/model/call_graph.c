/* A total is the own count and that of the calls, but recursion would count the same events at each
 * level. So only a function's outermost frames count, where the profile tells them from the others.
 * Otherwise a total is at most that of its whole cycle, which is known exactly. */
#include "backend/model/call_graph.h"

#define NO_VERTEX UINT32_MAX

enum {
    BITS = 64,
    MAX_OBJECTS = 64 * BITS /* the totals of any further ones are only their own counts */
};

/* What an edge is to the objects at its ends. A function is below another if calls lead to it. */
enum object_role {
    NEVER_RETURNS = 1, /* nothing of the caller's object is below the call */
    ENTERS_FIRST = 2,  /* nothing of the callee's object is above it */
    IS_FROM_ROOT = 4
};

struct call_graph {
    GArray *edges;
    size_t vertex_count;
    /* By vertex: its strongly connected component. A caller's is never higher than its callee's. */
    uint32_t *cycles;
    uint8_t *roles; /* by edge, in a tree of objects; else NULL */
    bool has_all_groups;
};

static const struct call_edge *edge_at(const struct call_graph *graph, size_t index)
{
    return &g_array_index(graph->edges, struct call_edge, index);
}

/* A search in depth, which takes each edge once. */
struct depth_search {
    const struct call_graph *graph;
    bool is_backward;
    uint32_t *first, *next; /* the edges of each vertex as lists of index + 1 */
    uint32_t *starts; /* by vertex: the number of the start that it was found from, or NO_VERTEX */
    GArray *path, *finished;
};

static struct depth_search search_new(const struct call_graph *graph, bool is_backward)
{
    const struct depth_search search = {graph,
                                        is_backward,
                                        g_new0(uint32_t, graph->vertex_count + 1),
                                        g_new0(uint32_t, graph->edges->len + 1),
                                        g_new(uint32_t, graph->vertex_count + 1),
                                        g_array_new(false, false, sizeof(uint32_t)),
                                        g_array_new(false, false, sizeof(uint32_t))};
    for (size_t i = 0; i < graph->vertex_count; i++) {
        search.starts[i] = NO_VERTEX;
    }
    for (guint i = 0; i < graph->edges->len; i++) {
        const struct call_edge *edge = edge_at(graph, i);
        uint32_t *first = &search.first[is_backward ? edge->to_vertex : edge->from_vertex];
        search.next[i] = *first;
        *first = i + 1;
    }
    return search;
}

static void search_clear(const struct depth_search *search)
{
    g_free(search->first);
    g_free(search->next);
    g_free(search->starts);
    g_array_unref(search->path);
    g_array_unref(search->finished);
}

static void search_enter(const struct depth_search *search, uint32_t vertex, uint32_t start)
{
    if (search->starts[vertex] == NO_VERTEX) {
        search->starts[vertex] = start;
        g_array_append_val(search->path, vertex);
    }
}

static void search_from(const struct depth_search *search, uint32_t first, uint32_t start)
{
    search_enter(search, first, start);
    while (search->path->len > 0) {
        const uint32_t vertex = g_array_index(search->path, uint32_t, search->path->len - 1);
        const uint32_t link = search->first[vertex];
        if (link) {
            const struct call_edge *edge = edge_at(search->graph, link - 1);
            search->first[vertex] = search->next[link - 1];
            search_enter(search, search->is_backward ? edge->from_vertex : edge->to_vertex, start);
        } else {
            g_array_append_val(search->finished, vertex);
            g_array_set_size(search->path, search->path->len - 1);
        }
    }
}

/* Kosaraju's algorithm. */
static uint32_t *find_cycles(const struct call_graph *graph)
{
    struct depth_search forward = search_new(graph, false), backward = search_new(graph, true);
    for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
        search_from(&forward, vertex, vertex);
    }
    for (guint i = forward.finished->len; i-- > 0;) {
        search_from(&backward, g_array_index(forward.finished, uint32_t, i),
                    forward.finished->len - 1 - i);
    }
    uint32_t *cycles = g_steal_pointer(&backward.starts);
    search_clear(&forward);
    search_clear(&backward);
    return cycles;
}

static int callers_first(gconstpointer first, gconstpointer second, gpointer context)
{
    const struct call_graph *graph = context;
    const uint32_t a = graph->cycles[edge_at(graph, *(const uint32_t *)first)->from_vertex],
                   b = graph->cycles[edge_at(graph, *(const uint32_t *)second)->from_vertex];
    return (a > b) - (a < b);
}

static uint64_t bit_of(uint32_t object, uint32_t first)
{
    return object >= first && object - first < BITS ? 1ULL << (object - first) : 0;
}

/* For the BITS objects from `first` on. `order` has the edges of callers before their callees'. */
static void find_some_roles(const struct call_graph *graph, const uint32_t *order, uint32_t first)
{
    g_autofree uint64_t *above = g_new0(uint64_t, graph->vertex_count + 1);
    g_autofree uint64_t *below = g_new0(uint64_t, graph->vertex_count + 1);
    const guint count = graph->edges->len;
    for (guint i = 0; i < count; i++) {
        const struct call_edge *edge = edge_at(graph, i);
        const uint32_t from = graph->cycles[edge->from_vertex], to = graph->cycles[edge->to_vertex];
        above[from] |= bit_of(edge->from, first);
        below[to] |= bit_of(edge->to, first);
    }
    for (guint i = 0; i < count; i++) {
        const struct call_edge *down = edge_at(graph, order[i]),
                               *up = edge_at(graph, order[count - 1 - i]);
        above[graph->cycles[down->to_vertex]] |= above[graph->cycles[down->from_vertex]];
        below[graph->cycles[up->from_vertex]] |= below[graph->cycles[up->to_vertex]];
    }
    for (guint i = 0; i < count; i++) {
        const struct call_edge *edge = edge_at(graph, i);
        if (!edge->is_own_code) {
            const uint64_t stays_out =
                bit_of(edge->from, first) & ~below[graph->cycles[edge->to_vertex]];
            const uint64_t is_first =
                bit_of(edge->to, first) & ~above[graph->cycles[edge->from_vertex]];
            graph->roles[i] |= (stays_out ? NEVER_RETURNS : 0) | (is_first ? ENTERS_FIRST : 0);
        }
    }
}

static void find_roles(struct call_graph *graph)
{
    const guint count = graph->edges->len;
    graph->roles = g_new0(uint8_t, count + 1);
    g_autofree uint32_t *order = g_new(uint32_t, count + 1);
    g_autofree bool *is_called = g_new0(bool, graph->vertex_count + 1);
    uint32_t object_count = 0;
    for (guint i = 0; i < count; i++) {
        const struct call_edge *edge = edge_at(graph, i);
        order[i] = i;
        is_called[edge->to_vertex] = true;
        object_count = MAX(object_count, MAX(edge->from + 1, edge->to + 1));
    }
    g_qsort_with_data(order, (int)count, sizeof *order, callers_first, graph);
    for (guint i = 0; i < count; i++) {
        graph->roles[i] = is_called[edge_at(graph, i)->from_vertex] ? 0 : IS_FROM_ROOT;
    }
    for (uint32_t first = 0; first < MIN(object_count, MAX_OBJECTS); first += BITS) {
        find_some_roles(graph, order, first);
    }
}

struct call_graph *call_graph_new(GArray *edges, size_t vertex_count,
                                  const struct profile_query *query)
{
    struct call_graph *graph = g_new(struct call_graph, 1);
    *graph = (struct call_graph){
        .edges = edges, .vertex_count = vertex_count, .has_all_groups = !query->function};
    graph->cycles = find_cycles(graph);
    if (query->key == KEY_OF_OBJECT) {
        find_roles(graph);
    }
    return graph;
}

void call_graph_free(struct call_graph *graph)
{
    g_array_unref(graph->edges);
    g_free(graph->cycles);
    g_free(graph->roles);
    g_free(graph);
}

/* NO_VERTEX for a thread. */
static uint32_t cycle_of(const struct call_graph *graph, const struct call_tree *tree, size_t group)
{
    const struct place *place = call_tree_group(tree, group)->place;
    return !place ? NO_VERTEX : graph->cycles[place->index];
}

/* Two totals that are too small at worst, if the profile tells of recursion. */
struct call_sums {
    long double outermost; /* the calls of the outermost frames, less the others' own code */
    long double leaving;   /* the calls that leave the cycle, which cannot be within each other */
};

/* Objects call back and forth, so here too it is the larger of two totals that may be too small. */
static void sum_objects(const struct call_graph *graph, const struct call_tree *tree,
                        const long double *counts, struct group_sum *sums)
{
    g_autofree long double *entering = g_new0(long double, tree->groups->len + 1);
    for (guint i = 0; i < tree->groups->len; i++) {
        sums[i].total = sums[i].own;
    }
    for (guint i = 0; i < graph->edges->len; i++) {
        const struct call_edge *edge = edge_at(graph, i);
        const long double count = counts ? counts[i] : edge->count;
        if (graph->roles[i] & NEVER_RETURNS) {
            sums[edge->from].total += count;
        }
        if (graph->roles[i] & ENTERS_FIRST) {
            entering[edge->to] += count;
        }
        if (graph->roles[i] & IS_FROM_ROOT && edge->from != NO_GROUP) {
            entering[edge->from] += count;
        }
    }
    for (guint i = 0; i < tree->groups->len; i++) {
        sums[i].total = MAX(sums[i].total, entering[i]);
    }
}

static void sum_frames(const struct call_graph *graph, const struct call_tree *tree,
                       const long double *counts, struct group_sum *sums)
{
    g_autofree struct call_sums *calls = g_new0(struct call_sums, tree->groups->len + 1);
    g_autofree long double *of_cycles = g_new0(long double, graph->vertex_count + 1);
    for (guint i = 0; i < graph->edges->len; i++) {
        const struct call_edge *edge = edge_at(graph, i);
        const long double count = counts ? counts[i] : edge->count;
        if (edge->from == NO_GROUP) {
            continue;
        }
        if (edge->is_own_code) {
            calls[edge->from].outermost -= edge->is_from_recursion ? count : 0;
        } else if (!edge->is_from_recursion &&
                   (edge->from_vertex != edge->to_vertex || edge->is_recursion)) {
            calls[edge->from].outermost += count;
        }
        if (graph->cycles[edge->from_vertex] != graph->cycles[edge->to_vertex]) {
            calls[edge->from].leaving += count;
            of_cycles[graph->cycles[edge->from_vertex]] += count;
        }
    }
    long double all = 0;
    for (guint i = 0; i < tree->groups->len; i++) {
        if (cycle_of(graph, tree, i) != NO_VERTEX) {
            of_cycles[cycle_of(graph, tree, i)] += sums[i].own;
            all += sums[i].own;
        }
    }
    for (guint i = 0; i < tree->groups->len; i++) {
        const uint32_t cycle = cycle_of(graph, tree, i);
        if (cycle != NO_VERTEX) {
            const long double total = sums[i].own + MAX(calls[i].outermost, calls[i].leaving);
            sums[i].total = graph->has_all_groups ? MIN(total, MIN(of_cycles[cycle], all)) : total;
        }
    }
}

void call_graph_sum(const struct call_graph *graph, const struct call_tree *tree,
                    const long double *counts, struct group_sum *sums)
{
    (graph->roles ? sum_objects : sum_frames)(graph, tree, counts, sums);
}

/* An object's total is no more than all that enters it, nor than its own code and all its calls. */
static void widen_objects(const struct call_graph *graph, const struct call_tree *tree,
                          struct total_range *ranges)
{
    g_autofree long double *entering = g_new0(long double, tree->groups->len + 1);
    g_autofree long double *leaving = g_new0(long double, tree->groups->len + 1);
    g_autofree bool *has_root = g_new0(bool, tree->groups->len + 1);
    for (guint i = 0; i < graph->edges->len; i++) {
        const struct call_edge *edge = edge_at(graph, i);
        if (edge->from != NO_GROUP && edge->to != NO_GROUP) {
            has_root[edge->from] |= graph->roles[i] & IS_FROM_ROOT;
            entering[edge->to] += edge->from != edge->to ? edge->count : 0;
            leaving[edge->from] += edge->from != edge->to ? edge->count : 0;
        }
    }
    for (guint i = 0; i < tree->groups->len; i++) {
        const long double most = call_tree_group(tree, i)->own + leaving[i];
        ranges[i].most = has_root[i] ? most : MIN(most, entering[i]);
    }
}

/* The cost of a group's calls, or of a function's. */
struct cycle_calls {
    long double leaving, within; /* the cycle */
    long double outer_within;    /* the part of `within` that outermost frames make */
    long double outer, inner;    /* all of theirs; and of recursive frames, with their own code */
    long double inner_own;
};

static void add_cycle_call(struct cycle_calls *calls, const struct call_graph *graph,
                           const struct call_edge *edge)
{
    *(edge->is_from_recursion ? &calls->inner : &calls->outer) += edge->count;
    if (edge->is_own_code) {
        calls->inner_own += edge->count;
    } else if (graph->cycles[edge->from_vertex] != graph->cycles[edge->to_vertex]) {
        calls->leaving += edge->count;
    } else {
        calls->within += edge->count;
        calls->outer_within += edge->is_from_recursion ? 0 : edge->count;
    }
}

/* Only calls that stay within a cycle are in doubt. Where the profile tells of recursion, what a
 * line's total lacks is its recursive frames below the function's other lines. */
static void widen_frames(const struct call_graph *graph, const struct call_tree *tree,
                         struct total_range *ranges)
{
    g_autofree struct cycle_calls *of_groups = g_new0(struct cycle_calls, tree->groups->len + 1);
    g_autofree struct cycle_calls *of_vertices =
        g_new0(struct cycle_calls, graph->vertex_count + 1);
    g_autofree long double *of_cycles = g_new0(long double, graph->vertex_count + 1);
    bool tells_recursion = false;
    for (guint i = 0; i < graph->edges->len; i++) {
        const struct call_edge *edge = edge_at(graph, i);
        tells_recursion |= edge->is_recursion;
        add_cycle_call(&of_vertices[edge->from_vertex], graph, edge);
        if (edge->from != NO_GROUP) {
            add_cycle_call(&of_groups[edge->from], graph, edge);
        }
    }
    for (guint i = 0; i < tree->groups->len; i++) {
        if (cycle_of(graph, tree, i) != NO_VERTEX) {
            of_cycles[cycle_of(graph, tree, i)] +=
                call_tree_group(tree, i)->own + of_groups[i].leaving;
        }
    }
    for (guint i = 0; i < tree->groups->len; i++) {
        const struct code_group *group = call_tree_group(tree, i);
        const struct cycle_calls *calls = &of_groups[i];
        if (!(calls->within > 0)) {
            continue;
        }
        const long double elsewhere =
            of_vertices[group->place->index].outer_within - calls->outer_within;
        const long double least = group->own + calls->leaving;
        ranges[i] =
            tells_recursion
                ? (struct total_range){group->total, group->own - calls->inner_own + calls->outer +
                                                         MIN(elsewhere, calls->inner)}
                : (struct total_range){least, least + calls->within};
        if (graph->has_all_groups) {
            ranges[i].most = MIN(ranges[i].most, of_cycles[cycle_of(graph, tree, i)]);
        }
    }
}

struct total_range *call_graph_ranges(const struct call_graph *graph, const struct call_tree *tree)
{
    struct total_range *ranges = g_new0(struct total_range, tree->groups->len + 1);
    for (guint i = 0; i < tree->groups->len; i++) {
        ranges[i].least = ranges[i].most = call_tree_group(tree, i)->total;
    }
    (graph->roles ? widen_objects : widen_frames)(graph, tree, ranges);
    for (guint i = 0; i < tree->groups->len; i++) {
        const long double most = MIN(ranges[i].most, call_tree_node(tree, CALL_ROOT)->total);
        ranges[i].most = MAX(most, call_tree_group(tree, i)->total);
    }
    return ranges;
}

long double *call_graph_calls(const struct call_graph *graph, const struct call_tree *tree,
                              uint32_t subject, enum call_direction direction)
{
    long double *sums = g_new0(long double, tree->groups->len + 1);
    /* Only a call from one recursive frame to another can be within a call between the same two. */
    g_autofree long double *inner = g_new0(long double, tree->groups->len + 1);
    for (guint i = 0; i < graph->edges->len; i++) {
        const struct call_edge *edge = edge_at(graph, i);
        const uint32_t other = direction == CALLERS ? edge->from : edge->to;
        if ((direction == CALLERS ? edge->to : edge->from) == subject && other != NO_GROUP &&
            (tree->key != KEY_OF_OBJECT || other != subject)) {
            (edge->is_from_recursion && edge->is_recursion ? inner : sums)[other] += edge->count;
        }
    }
    for (guint i = 0; i < tree->groups->len; i++) {
        const long double most = call_tree_group(tree, direction == CALLERS ? i : subject)->total;
        sums[i] = MIN(sums[i] > 0 ? sums[i] : inner[i], most);
    }
    return sums;
}
