#include "backend/model/call_totals.h"

#include "backend/model/call_graph.h"
#include "base/huge_pages.h"

/* A node in the order of a walk that visits each before its children. */
struct walked_node {
    uint32_t node, group;
    uint32_t end; /* the position after its last descendant */
};

/* Following the links would wait for memory at each node. These passes read the nodes in the order
 * of memory. Free it with g_free. */
static struct walked_node *walk_nodes(const struct call_tree *tree)
{
    const uint32_t count = tree->nodes->len;
    /* First the number of each node's descendants, and then the position of its next child. */
    g_autofree uint32_t *numbers = huge_pages_new0(uint32_t, count);
    for (uint32_t i = count - 1; i != CALL_ROOT; i--) {
        numbers[call_tree_node(tree, i)->parent] += numbers[i] + 1;
    }
    numbers[CALL_ROOT] = 1;
    struct walked_node *walk = huge_pages_new0(struct walked_node, count);
    for (uint32_t i = CALL_ROOT + 1; i < count; i++) {
        const struct call_node *node = call_tree_node(tree, i);
        const uint32_t position = numbers[node->parent], end = position + numbers[i] + 1;
        walk[position] = (struct walked_node){i, node->group, end};
        numbers[node->parent] = end;
        numbers[i] = position + 1;
    }
    return walk;
}

/* The sum of the nodes' totals for each group. A node below another of the same group is in that
 * one's total already, and is left out. `totals`, unless NULL, stand for those of the nodes. Free
 * it with g_free. */
static long double *sum_outermost(const struct call_tree *tree, const long double *totals)
{
    g_autofree struct walked_node *walk = walk_nodes(tree);
    g_autofree uint32_t *ends = g_new0(uint32_t, tree->groups->len + 1);
    g_autofree bool *is_outermost = g_new0(bool, tree->nodes->len);
    for (uint32_t position = 1; position < tree->nodes->len; position++) {
        const struct walked_node *at = &walk[position];
        is_outermost[at->node] = position >= ends[at->group];
        ends[at->group] = MAX(ends[at->group], at->end);
    }
    long double *sums = g_new0(long double, tree->groups->len + 1);
    for (uint32_t i = CALL_ROOT + 1; i < tree->nodes->len; i++) {
        const struct call_node *node = call_tree_node(tree, i);
        if (is_outermost[i]) {
            sums[node->group] += totals ? totals[i] : node->total;
        }
    }
    return sums;
}

/* The caller or the callee in the call that leads to a node; NO_GROUP for a caller of a root. */
static uint32_t other_end(const struct call_tree *tree, const struct call_node *node,
                          enum call_direction direction)
{
    return (direction == CALLERS ? call_tree_node(tree, node->parent) : node)->group;
}

/* As sum_outermost, for the calls to or from one group. Few nodes have those, and reading all in
 * the order of memory is much faster than following the tree. */
static long double *sum_calls(const struct call_tree *tree, uint32_t subject,
                              enum call_direction direction)
{
    long double *sums = g_new0(long double, tree->groups->len + 1);
    /* For each node, the nearest such call at or above it, or CALL_ROOT. */
    g_autofree uint32_t *nearest = huge_pages_new0(uint32_t, tree->nodes->len);
    g_autofree bool *is_subject = g_new0(bool, tree->nodes->len);
    for (uint32_t i = CALL_ROOT + 1; i < tree->nodes->len; i++) {
        const struct call_node *node = call_tree_node(tree, i);
        is_subject[i] = node->group == subject;
        uint32_t above = nearest[i] = nearest[node->parent];
        const uint32_t other = is_subject[direction == CALLERS ? i : node->parent]
                                   ? other_end(tree, node, direction)
                                   : NO_GROUP;
        if (other == NO_GROUP) {
            continue;
        }
        nearest[i] = i;
        while (above && other_end(tree, call_tree_node(tree, above), direction) != other) {
            above = nearest[call_tree_node(tree, above)->parent];
        }
        sums[other] += above ? 0 : node->total;
    }
    return sums;
}

/* Sets the totals of `sums` from those of the nodes, or from the calls if the tree has those. */
static void sum_groups(const struct call_tree *tree, const long double *of_nodes,
                       const long double *of_calls, struct group_sum *sums)
{
    g_autofree long double *totals = sum_outermost(tree, of_nodes);
    for (guint i = 0; i < tree->groups->len; i++) {
        sums[i].total = totals[i];
    }
    if (tree->graph) {
        call_graph_sum(tree->graph, tree, of_calls, sums);
    }
}

void call_totals_sum(struct call_tree *tree)
{
    struct call_node *nodes = (struct call_node *)tree->nodes->data;
    bool is_flat = !tree->graph;
    for (uint32_t i = tree->nodes->len - 1; i != CALL_ROOT; i--) {
        nodes[nodes[i].parent].total += nodes[i].total;
        is_flat &= nodes[i].parent == CALL_ROOT;
    }
    if (is_flat) {
        for (uint32_t i = CALL_ROOT + 1; i < tree->nodes->len; i++) {
            g_array_index(tree->groups, struct code_group, nodes[i].group).total = nodes[i].total;
        }
        return;
    }
    g_autofree struct group_sum *sums = g_new0(struct group_sum, tree->groups->len + 1);
    for (uint32_t i = CALL_ROOT + 1; tree->graph && i < tree->nodes->len; i++) {
        sums[nodes[i].group].own += nodes[i].own;
    }
    sum_groups(tree, NULL, NULL, sums);
    for (guint i = 0; i < tree->groups->len; i++) {
        g_array_index(tree->groups, struct code_group, i).total = sums[i].total;
    }
}

struct group_sum *call_tree_sum(const struct call_tree *tree, const struct profile *profile,
                                size_t event, enum sum_kind kind)
{
    struct group_sum *sums = g_new0(struct group_sum, tree->groups->len + 1);
    g_autofree long double *of_nodes = g_new0(long double, tree->nodes->len);
    for (guint i = 0; i < tree->entry_nodes->len; i++) {
        const uint32_t owner = g_array_index(tree->entry_nodes, uint32_t, i);
        const uint32_t node = tree->last_nodes ? tree->last_nodes[i] : owner;
        const uint64_t count = (kind == SUM_OF_COUNTS ? profile_count : profile_samples)(
            profile, profile_entry(profile, i), event);
        if (node != CALL_NO_NODE) {
            of_nodes[node] += count;
        }
        if (owner != CALL_NO_NODE) {
            sums[call_tree_node(tree, owner)->group].own += count;
        }
    }
    for (uint32_t i = tree->nodes->len - 1; i != CALL_ROOT; i--) {
        of_nodes[call_tree_node(tree, i)->parent] += of_nodes[i];
    }
    g_autofree long double *of_calls = g_new0(long double, profile_call_count(profile) + 1);
    for (size_t i = 0; i < profile_call_count(profile); i++) {
        of_calls[i] = profile_call(profile, i)->counts[event];
    }
    sum_groups(tree, of_nodes, of_calls, sums);
    for (guint i = 0; i < tree->groups->len; i++) {
        sums[i].own = call_tree_group(tree, i)->place ? sums[i].own : sums[i].total;
    }
    return sums;
}

static int largest_call_first(gconstpointer first, gconstpointer second)
{
    const struct call *a = first, *b = second;
    return (a->total < b->total) - (a->total > b->total);
}

GArray *call_tree_calls(const struct call_tree *tree, const struct code_group *group,
                        enum call_direction direction)
{
    const uint32_t subject = (uint32_t)(group - call_tree_group(tree, 0));
    g_assert(subject < tree->groups->len);
    g_autofree long double *totals = tree->graph
                                         ? call_graph_calls(tree->graph, tree, subject, direction)
                                         : sum_calls(tree, subject, direction);
    GArray *calls = g_array_new(false, false, sizeof(struct call));
    for (guint i = 0; i < tree->groups->len; i++) {
        if (totals[i] > 0) {
            g_array_append_vals(calls, &(struct call){call_tree_group(tree, i), totals[i]}, 1);
        }
    }
    g_array_sort(calls, largest_call_first);
    return calls;
}
