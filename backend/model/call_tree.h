/* One count of a profile, with the frames of its stacks merged by a key such as the function. */
#pragma once

#include "backend/model/code_group.h"
#include "backend/model/profile.h"
#include "backend/model/waits.h"

struct profile_query {
    /* A row of ranking_takes_row, whose operands index the profile's events; NULL for the first
     * event. */
    const struct row *row;
    enum profile_key key;
    pid_t pid, tid;   /* only that process or thread, unless 0 */
    const char *name; /* only the threads of that name, unless NULL */
    /* Unless NULL, only this function's frames get groups and nodes, which makes its lines or
     * addresses cheap to list. The root's total stays that of all the entries. */
    const struct place *function;
    /* Or NULL. Its counters are the profile's events, and its first row is what is ranked, as in
     * struct sampling and from ranking_schema_new. A ranking has columns for its further rows. */
    const struct schema *schema;
    struct wait_choice waits; /* other samples of waiting are left out */
    /* Or NULL. It is asked about once a millisecond, and true gives the tree up. */
    bool (*is_interrupted)(void);
};

/* An entry's count of a query's `row`. */
long double profile_row_count(const struct profile *profile, const struct profile_entry *entry,
                              const struct row *row);

/* The node above every stack's root; as a child or a sibling it means none. */
#define CALL_ROOT 0U
#define CALL_NO_NODE UINT32_MAX

struct call_node {
    uint32_t group;                             /* not for CALL_ROOT */
    uint32_t parent, first_child, next_sibling; /* a parent has a lower index than its children */
    long double own, total;
};

struct call_tree {
    struct stacks *stacks; /* one reference, so the tree may outlive the profile */
    GArray *groups;        /* struct code_group */
    GArray *nodes;         /* struct call_node */
    /* For each of the profile's entries, the node that owns it, or CALL_NO_NODE if the query left
     * it out. */
    GArray *entry_nodes;
    uint32_t *last_nodes;     /* with a query of one function: by entry, the last node on its way */
    struct call_graph *graph; /* where totals come from the profile's calls; else NULL */
    enum profile_key key;
    /* Else the profile has only calls, or not even those: each node is below CALL_ROOT, and no
     * flame graph can be made. Totals and call_tree_calls hold all the same. */
    bool has_whole_stacks;
    long double idle;  /* the time of the waits for work that the query left out */
    uint64_t thinning; /* as in struct profile_totals, but at least 1 */
};

/* NULL only if the query was interrupted. */
struct call_tree *call_tree_new(const struct profile *profile, const struct profile_query *query);
void call_tree_free(struct call_tree *tree);

static inline const struct call_node *call_tree_node(const struct call_tree *tree, uint32_t node)
{
    return &g_array_index(tree->nodes, struct call_node, node);
}

static inline const struct code_group *call_tree_group(const struct call_tree *tree, size_t group)
{
    return &g_array_index(tree->groups, struct code_group, group);
}

/* For each node, the part of its total that is waiting; NULL unless the tree has both waiting and
 * running. Free with g_free. */
long double *call_tree_waiting(const struct call_tree *tree);

struct group_sum {
    long double own, total;
};

enum sum_kind {
    SUM_OF_COUNTS,
    SUM_OF_SAMPLES /* only for a profile that keeps them */
};

/* Another event of the profile that the tree was just made from, by group. Free with g_free. */
struct group_sum *call_tree_sum(const struct call_tree *tree, const struct profile *profile,
                                size_t event, enum sum_kind kind);

enum call_direction {
    CALLERS,
    CALLEES
};

struct call {
    const struct code_group *other;
    long double total; /* of the stacks in which the one calls the other directly */
};

/* The struct call of each caller or callee of one of the tree's groups, largest first. */
GArray *call_tree_calls(const struct call_tree *tree, const struct code_group *group,
                        enum call_direction direction);
