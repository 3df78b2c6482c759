#include "backend/model/call_tree.h"

#include "base/hash.h"

#define NO_GROUP UINT32_MAX

/* The node of a stack, as last found below one root. */
struct known_node {
    uint32_t root, node; /* `node` is its index + 1, or 0 until it has been found */
};

struct child_node {
    uint32_t parent, group, node;
};

struct tree_builder {
    struct call_tree *tree;
    const struct profile_query *query;
    enum profile_key frame_key;
    /* Each holds a group's index + 1, or 0 until that is known. */
    uint32_t *group_of_place, *group_of_location, *group_of_thread;
    GHashTable *groups; /* from a struct code_group to the same */
    /* The nodes below CALL_ROOT by their group, which is all that a flat profile needs; and the
     * set of the others, as struct child_node. */
    GArray *roots;
    GHashTable *children;
    struct known_node *known; /* by stack */
    GPtrArray *unknown;       /* the frames of one stack that have no node yet, innermost first */
};

const char *profile_key_name(enum profile_key key)
{
    static const char *const names[PROFILE_KEY_COUNT] = {"function", "line",   "address",
                                                         "object",   "thread", "name"};
    return names[key];
}

bool code_group_equal(const struct code_group *a, const struct code_group *b)
{
    return a->key == b->key && a->line == b->line && a->address == b->address && a->pid == b->pid &&
           a->tid == b->tid && g_str_equal(a->symbol, b->symbol) &&
           g_str_equal(a->object, b->object) && g_str_equal(a->file, b->file) &&
           g_str_equal(a->name, b->name);
}

static gboolean same_group(gconstpointer first, gconstpointer second)
{
    return code_group_equal(first, second);
}

static guint hash_group(gconstpointer key)
{
    const struct code_group *group = key;
    return hash_pair(g_str_hash(group->symbol) + g_str_hash(group->object) +
                         g_str_hash(group->name),
                     group->address + group->line + (uint64_t)group->tid);
}

GHashTable *code_group_table_new(GDestroyNotify free_key)
{
    return g_hash_table_new_full(hash_group, same_group, free_key, NULL);
}

static struct code_group empty_group(enum profile_key key)
{
    return (struct code_group){.key = key, .symbol = "", .object = "", .file = "", .name = ""};
}

/* Both give the group's index + 1. */
static uint32_t add_group(struct tree_builder *builder, const struct code_group *group)
{
    return g_array_append_vals(builder->tree->groups, group, 1)->len;
}

static uint32_t find_group(struct tree_builder *builder, const struct code_group *group)
{
    uint32_t found = GPOINTER_TO_UINT(g_hash_table_lookup(builder->groups, group));
    if (!found) {
        found = add_group(builder, group);
        g_hash_table_insert(builder->groups, g_memdup2(group, sizeof *group),
                            GUINT_TO_POINTER(found));
    }
    return found;
}

static uint32_t group_of_frame(struct tree_builder *builder, const struct location *location)
{
    const enum profile_key key = builder->frame_key;
    const struct place *place = location->place->canonical;
    uint32_t *known = key == KEY_OF_FUNCTION || key == KEY_OF_OBJECT
                          ? &builder->group_of_place[place->index]
                          : &builder->group_of_location[location->index];
    if (!*known) {
        struct code_group group = empty_group(key);
        group.place = place;
        group.object = place->object;
        group.symbol = key == KEY_OF_OBJECT ? "" : place->symbol;
        if (key == KEY_OF_LINE || key == KEY_OF_ADDRESS) {
            group.file = location->file;
            group.line = location->line;
            group.address = key == KEY_OF_ADDRESS ? location->address : 0;
        }
        *known = (key == KEY_OF_FUNCTION ? add_group : find_group)(builder, &group);
    }
    return *known - 1;
}

static uint32_t group_of_thread(struct tree_builder *builder, const struct sampled_thread *thread)
{
    uint32_t *known = &builder->group_of_thread[thread ? thread->index + 1 : 0];
    if (!*known) {
        struct code_group group = empty_group(builder->query->key);
        group.name = thread ? thread->name : UNKNOWN_NAME;
        if (thread && group.key == KEY_OF_THREAD) {
            group.pid = thread->pid;
            group.tid = thread->tid;
        }
        *known = find_group(builder, &group);
    }
    return *known - 1;
}

static struct call_node *node_at(const struct call_tree *tree, uint32_t node)
{
    return &g_array_index(tree->nodes, struct call_node, node);
}

static uint32_t add_node(struct call_tree *tree, uint32_t parent, uint32_t group)
{
    const struct call_node node = {
        .group = group, .parent = parent, .next_sibling = node_at(tree, parent)->first_child};
    node_at(tree, parent)->first_child = tree->nodes->len;
    return g_array_append_val(tree->nodes, node)->len - 1;
}

static guint hash_child(gconstpointer key)
{
    const struct child_node *child = key;
    return hash_pair(child->parent, child->group);
}

static gboolean same_child(gconstpointer first, gconstpointer second)
{
    const struct child_node *a = first, *b = second;
    return a->parent == b->parent && a->group == b->group;
}

static uint32_t find_child(struct tree_builder *builder, uint32_t parent, uint32_t group)
{
    if (parent == CALL_ROOT) {
        g_array_set_size(builder->roots, builder->tree->groups->len);
        uint32_t *root = &g_array_index(builder->roots, uint32_t, group);
        return *root ? *root : (*root = add_node(builder->tree, parent, group));
    }
    if (builder->frame_key == KEY_OF_OBJECT && node_at(builder->tree, parent)->group == group) {
        return parent;
    }
    struct child_node wanted = {.parent = parent, .group = group};
    const struct child_node *child = g_hash_table_lookup(builder->children, &wanted);
    if (child) {
        return child->node;
    }
    wanted.node = add_node(builder->tree, parent, group);
    g_hash_table_add(builder->children, g_memdup2(&wanted, sizeof wanted));
    return wanted.node;
}

static bool takes_frame(const struct profile_query *query, const struct location *location)
{
    return !query->function || location->place->canonical == query->function->canonical;
}

/* Whether the code that ran is in a frame that the query takes. An address is also that of the
 * functions that were inlined there. */
static bool takes_innermost(const struct profile_query *query, const struct stack *stack)
{
    while (!takes_frame(query, stack->location) && query->key == KEY_OF_ADDRESS &&
           stack->location->is_inlined && stack->caller) {
        stack = stack->caller;
    }
    return takes_frame(query, stack->location);
}

static uint32_t find_node(struct tree_builder *builder, const struct profile_entry *entry)
{
    const uint32_t root =
        builder->frame_key == builder->query->key
            ? CALL_ROOT
            : find_child(builder, CALL_ROOT, group_of_thread(builder, entry->thread));
    uint32_t node = root;
    for (const struct stack *stack = entry->stack; stack; stack = stack->caller) {
        const struct known_node known = builder->known[stack->index];
        if (known.node && known.root == root) {
            node = known.node - 1;
            break;
        }
        g_ptr_array_add(builder->unknown, (gpointer)stack);
    }
    while (builder->unknown->len > 0) {
        const struct stack *stack =
            g_ptr_array_steal_index(builder->unknown, builder->unknown->len - 1);
        if (takes_frame(builder->query, stack->location)) {
            node = find_child(builder, node, group_of_frame(builder, stack->location));
        }
        builder->known[stack->index] = (struct known_node){root, node + 1};
    }
    return node;
}

long double profile_row_count(const struct profile *profile, const struct profile_entry *entry,
                              const struct row *row)
{
    if (!row) {
        return (long double)profile_count(profile, entry, 0);
    }
    long double operands[ROW_MAX_OPERANDS];
    operands[0] = 0;
    for (size_t i = 0; i < row->operand_count; i++) {
        operands[i] = (long double)profile_count(profile, entry, row->operands[i]);
    }
    return formula_evaluate(row->formula, operands, 0) * row->scale;
}

static long double samples_of(const struct profile *profile, const struct profile_entry *entry,
                              const struct row *row, long double count)
{
    if (!profile_keeps_samples(profile)) {
        return count;
    }
    long double samples = row ? 0 : profile_samples(profile, entry, 0);
    for (size_t i = 0; row && i < row->operand_count; i++) {
        samples += profile_samples(profile, entry, row->operands[i]);
    }
    return samples;
}

static bool takes_thread(const struct profile_query *query, const struct sampled_thread *thread)
{
    return (!query->pid || (thread && thread->pid == query->pid)) &&
           (!query->tid || (thread && thread->tid == query->tid)) &&
           (!query->name || g_str_equal(thread ? thread->name : UNKNOWN_NAME, query->name));
}

static uint32_t add_entry(struct tree_builder *builder, const struct profile *profile,
                          const struct profile_entry *entry)
{
    const struct profile_query *query = builder->query;
    if (!takes_thread(query, entry->thread)) {
        return CALL_NO_NODE;
    }
    const uint32_t index = find_node(builder, entry);
    const long double count = profile_row_count(profile, entry, query->row);
    if (!takes_innermost(query, entry->stack)) {
        node_at(builder->tree, index)->total += count > 0 ? count : 0;
        return CALL_NO_NODE;
    }
    if (!(count > 0)) {
        return index;
    }
    struct call_node *node = node_at(builder->tree, index);
    const uint32_t owner =
        builder->frame_key == query->key ? node->group : group_of_thread(builder, entry->thread);
    struct code_group *group = &g_array_index(builder->tree->groups, struct code_group, owner);
    node->own += count;
    node->total += count;
    group->own += count;
    group->samples += samples_of(profile, entry, query->row, count);
    return index;
}

/* Gives the group to which a node's total goes, or NO_GROUP. */
typedef uint32_t node_sorter(const struct call_tree *tree, const struct call_node *node,
                             uint32_t subject);

/* The sum of the nodes' totals for each group. A node below another of the same sum is in that
 * one's total already, and is left out. `totals`, unless NULL, stand for those of the nodes. Free
 * it with g_free. */
static long double *sum_outermost(const struct call_tree *tree, const long double *totals,
                                  node_sorter *sort, uint32_t subject)
{
    long double *sums = g_new0(long double, tree->groups->len + 1);
    g_autofree uint32_t *depths = g_new0(uint32_t, tree->groups->len + 1);
    uint32_t at = node_at(tree, CALL_ROOT)->first_child;
    bool is_entering = true;
    while (at != CALL_ROOT) {
        const struct call_node *node = node_at(tree, at);
        const uint32_t group = sort(tree, node, subject);
        if (is_entering && group != NO_GROUP && depths[group]++ == 0) {
            sums[group] += totals ? totals[at] : node->total;
        }
        if (is_entering && node->first_child) {
            at = node->first_child;
            continue;
        }
        if (group != NO_GROUP) {
            depths[group]--;
        }
        is_entering = node->next_sibling != CALL_ROOT;
        at = is_entering ? node->next_sibling : node->parent;
    }
    return sums;
}

static uint32_t by_own_group(const struct call_tree *tree G_GNUC_UNUSED,
                             const struct call_node *node, uint32_t subject G_GNUC_UNUSED)
{
    return node->group;
}

static uint32_t by_caller(const struct call_tree *tree, const struct call_node *node,
                          uint32_t callee)
{
    return node->group == callee ? node_at(tree, node->parent)->group : NO_GROUP;
}

static uint32_t by_callee(const struct call_tree *tree, const struct call_node *node,
                          uint32_t caller)
{
    return node_at(tree, node->parent)->group == caller ? node->group : NO_GROUP;
}

static void sum_totals(struct call_tree *tree)
{
    for (uint32_t i = tree->nodes->len - 1; i != CALL_ROOT; i--) {
        node_at(tree, node_at(tree, i)->parent)->total += node_at(tree, i)->total;
    }
    g_autofree long double *totals = sum_outermost(tree, NULL, by_own_group, NO_GROUP);
    for (guint i = 0; i < tree->groups->len; i++) {
        g_array_index(tree->groups, struct code_group, i).total = totals[i];
    }
}

struct call_tree *call_tree_new(const struct profile *profile, const struct profile_query *query)
{
    struct stacks *stacks = profile_stacks(profile);
    struct call_tree *tree = g_new(struct call_tree, 1);
    *tree = (struct call_tree){.stacks = stacks_ref(stacks),
                               .groups = g_array_new(false, false, sizeof(struct code_group)),
                               .nodes = g_array_new(false, false, sizeof(struct call_node)),
                               .entry_nodes = g_array_new(false, false, sizeof(uint32_t)),
                               .key = query->key,
                               .has_whole_stacks = profile_has_whole_stacks(profile)};
    g_array_append_vals(tree->nodes, &(struct call_node){.group = NO_GROUP}, 1);
    const bool is_by_thread = query->key == KEY_OF_THREAD || query->key == KEY_OF_NAME;
    struct tree_builder builder = {
        .tree = tree,
        .query = query,
        .frame_key = is_by_thread ? KEY_OF_FUNCTION : query->key,
        .group_of_place = g_new0(uint32_t, stacks->places->all->len + 1),
        .group_of_location = g_new0(uint32_t, stacks->locations->len + 1),
        .group_of_thread = g_new0(uint32_t, stacks->threads->len + 1),
        .groups = code_group_table_new(g_free),
        .roots = g_array_new(false, true, sizeof(uint32_t)),
        .children = g_hash_table_new_full(hash_child, same_child, g_free, NULL),
        .known = g_new0(struct known_node, stacks->all->len + 1),
        .unknown = g_ptr_array_new()};
    for (size_t i = 0; i < profile_entry_count(profile); i++) {
        const uint32_t node = add_entry(&builder, profile, profile_entry(profile, i));
        g_array_append_val(tree->entry_nodes, node);
    }
    g_free(builder.group_of_place);
    g_free(builder.group_of_location);
    g_free(builder.group_of_thread);
    g_hash_table_unref(builder.groups);
    g_array_unref(builder.roots);
    g_hash_table_unref(builder.children);
    g_free(builder.known);
    g_ptr_array_unref(builder.unknown);
    sum_totals(tree);
    return tree;
}

void call_tree_free(struct call_tree *tree)
{
    stacks_unref(tree->stacks);
    g_array_unref(tree->groups);
    g_array_unref(tree->nodes);
    g_array_unref(tree->entry_nodes);
    g_free(tree);
}

struct group_sum *call_tree_sum(const struct call_tree *tree, const struct profile *profile,
                                size_t event, enum sum_kind kind)
{
    struct group_sum *sums = g_new0(struct group_sum, tree->groups->len + 1);
    g_autofree long double *of_nodes = g_new0(long double, tree->nodes->len);
    for (guint i = 0; i < tree->entry_nodes->len; i++) {
        const uint32_t node = g_array_index(tree->entry_nodes, uint32_t, i);
        if (node != CALL_NO_NODE) {
            const uint64_t count = (kind == SUM_OF_COUNTS ? profile_count : profile_samples)(
                profile, profile_entry(profile, i), event);
            of_nodes[node] += count;
            sums[node_at(tree, node)->group].own += count;
        }
    }
    for (uint32_t i = tree->nodes->len - 1; i != CALL_ROOT; i--) {
        of_nodes[node_at(tree, i)->parent] += of_nodes[i];
    }
    g_autofree long double *totals = sum_outermost(tree, of_nodes, by_own_group, NO_GROUP);
    for (guint i = 0; i < tree->groups->len; i++) {
        const enum profile_key key = call_tree_group(tree, i)->key;
        sums[i].total = totals[i];
        sums[i].own = key == KEY_OF_THREAD || key == KEY_OF_NAME ? totals[i] : sums[i].own;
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
    g_autofree long double *totals =
        sum_outermost(tree, NULL, direction == CALLERS ? by_caller : by_callee, subject);
    GArray *calls = g_array_new(false, false, sizeof(struct call));
    for (guint i = 0; i < tree->groups->len; i++) {
        if (totals[i] > 0) {
            g_array_append_vals(calls, &(struct call){call_tree_group(tree, i), totals[i]}, 1);
        }
    }
    g_array_sort(calls, largest_call_first);
    return calls;
}
