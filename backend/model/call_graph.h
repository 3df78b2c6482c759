/* Totals and callers from a profile's calls, for a call tree whose stacks cannot give them. */
#pragma once

#include "backend/model/call_tree.h"

#define NO_GROUP UINT32_MAX

/* One of the profile's calls. A vertex is the index of a function's place. */
struct call_edge {
    uint32_t from, to;               /* groups, or NO_GROUP for those that the query leaves out */
    uint32_t from_vertex, to_vertex; /* the same for the own code of a recursive frame */
    bool is_own_code, is_from_recursion, is_recursion;
    long double count; /* of the query's row */
};

struct call_graph;

/* Takes over `edges`, which are in the order of the profile's calls. */
struct call_graph *call_graph_new(GArray *edges, size_t vertex_count,
                                  const struct profile_query *query);
void call_graph_free(struct call_graph *graph);

/* Sets the total of each group of frames from its own count. `counts` has one for each edge, or is
 * NULL for those of the query's row. */
void call_graph_sum(const struct call_graph *graph, const struct call_tree *tree,
                    const long double *counts, struct group_sum *sums);

/* Calls do not tell which of them were within each other, so they may leave a total open. */
struct total_range {
    long double least, most;
};

/* By group, where its true total lies. Free it with g_free. */
struct total_range *call_graph_ranges(const struct call_graph *graph, const struct call_tree *tree);
/* By group, the cost of its calls to or from `subject`. Free it with g_free. */
long double *call_graph_calls(const struct call_graph *graph, const struct call_tree *tree,
                              uint32_t subject, enum call_direction direction);
