#include "backend/model/call_tree.h"

#include "backend/model/call_graph.h"
#include "backend/model/call_totals.h"
#include "base/hash.h"

#define PREFETCH_DISTANCE ((size_t)8) /* stacks and entries are scattered over memory */

/* The node of a stack, as last found below one root. */
struct known_node {
    uint32_t root, node; /* `node` is its index + 1, or 0 until it has been found */
};

struct child_node {
    uint32_t parent, group, node; /* `node` is CALL_ROOT in an empty slot */
};

struct tree_builder {
    struct call_tree *tree;
    const struct profile_query *query;
    enum profile_key frame_key;
    bool has_sources;     /* a place has one */
    bool has_waits;       /* the profile may have samples of waiting */
    bool ignores_callers; /* only some of the stacks have them */
    /* Each holds a group's index + 1, or 0 until that is known. */
    uint32_t *group_of_place, *group_of_location, *group_of_thread;
    GHashTable *groups; /* from a struct code_group to the same */
    struct arena keys;  /* of that table */
    /* The nodes below CALL_ROOT by their group, which is all that a flat profile needs; and the
     * others in a hash table with linear probing, whose size is a power of two. It lacks the many
     * nodes that directly follow their parent. */
    GArray *roots;
    struct child_node *children;
    size_t child_count, child_mask;
    struct known_node *known; /* by stack */
    /* With a query of one function: by stack, the innermost of its frames that is taken, or NULL.
     */
    const struct stack **taken;
    /* The frames of one stack that have no node yet, innermost first. */
    const struct stack **unknown;
    size_t unknown_room;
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

int code_group_compare(const struct code_group *a, const struct code_group *b)
{
    int order = strcmp(a->symbol, b->symbol);
    order = order ? order : strcmp(a->object, b->object);
    order = order ? order : strcmp(a->name, b->name);
    order = order ? order : strcmp(a->file, b->file);
    order = order ? order : (a->line > b->line) - (a->line < b->line);
    order = order ? order : (a->address > b->address) - (a->address < b->address);
    return order ? order : a->tid - b->tid;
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
        g_hash_table_insert(
            builder->groups,
            memcpy(arena_alloc(&builder->keys, sizeof *group), group, sizeof *group),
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
        builder->has_sources |= *place->source != '\0';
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

static uint32_t group_of_stack(struct tree_builder *builder, const struct stack *stack)
{
    uint32_t *known = &builder->group_of_location[stack->location_index];
    if (!*known) {
        *known = group_of_frame(builder, stack->location) + 1;
    }
    return *known - 1;
}

static size_t thread_number(const struct sampled_thread *thread)
{
    return thread ? thread->index + 1 : 0;
}

static uint32_t group_of_thread(struct tree_builder *builder, const struct sampled_thread *thread)
{
    uint32_t *known = &builder->group_of_thread[thread_number(thread)];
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

/* The slot that has that child, or where it belongs. */
static struct child_node *find_slot(const struct tree_builder *builder, uint32_t parent,
                                    uint32_t group)
{
    for (size_t at = hash_pair(parent, group);; at++) {
        struct child_node *slot = &builder->children[at & builder->child_mask];
        if (slot->node == CALL_ROOT || (slot->parent == parent && slot->group == group)) {
            return slot;
        }
    }
}

/* Keeps the table at most half full. */
static void make_room_for_child(struct tree_builder *builder)
{
    const size_t size = builder->child_mask + 1;
    if (builder->children && 2 * builder->child_count < size) {
        return;
    }
    g_autofree struct child_node *old = builder->children;
    builder->child_mask = 4 * size - 1;
    builder->children = g_new0(struct child_node, builder->child_mask + 1);
    for (size_t i = 0; old && i < size; i++) {
        if (old[i].node != CALL_ROOT) {
            *find_slot(builder, old[i].parent, old[i].group) = old[i];
        }
    }
}

static uint32_t find_child(struct tree_builder *builder, uint32_t parent, uint32_t group)
{
    if (parent == CALL_ROOT) {
        if (group >= builder->roots->len) {
            g_array_set_size(builder->roots, 2 * builder->tree->groups->len);
        }
        uint32_t *root = &g_array_index(builder->roots, uint32_t, group);
        return *root ? *root : (*root = add_node(builder->tree, parent, group));
    }
    if (builder->frame_key == KEY_OF_OBJECT && node_at(builder->tree, parent)->group == group) {
        return parent;
    }
    const uint32_t next = parent + 1;
    if (next == builder->tree->nodes->len) {
        return add_node(builder->tree, parent, group);
    }
    make_room_for_child(builder);
    struct child_node *slot = find_slot(builder, parent, group);
    if (slot->node == CALL_ROOT) {
        const struct call_node *follower = node_at(builder->tree, next);
        if (follower->parent == parent && follower->group == group) {
            return next;
        }
        *slot = (struct child_node){parent, group, add_node(builder->tree, parent, group)};
        builder->child_count++;
    }
    return slot->node;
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

/* Reading the stacks in the order of memory is much faster than following each to its root. */
static void find_taken_frames(struct tree_builder *builder)
{
    const GPtrArray *all = builder->tree->stacks->all;
    builder->taken = g_new0(const struct stack *, all->len + 1);
    for (guint i = 0; i < all->len; i++) {
        const struct stack *stack = all->pdata[i];
        const struct stack *ahead = all->pdata[MIN(i + PREFETCH_DISTANCE, all->len - 1)];
        __builtin_prefetch(ahead->caller);
        if (takes_frame(builder->query, stack->location)) {
            builder->taken[i] = stack;
        } else if (stack->caller && !builder->ignores_callers) {
            builder->taken[i] = builder->taken[stack->caller->index];
        }
    }
}

static const struct stack *first_taken(const struct tree_builder *builder,
                                       const struct stack *stack)
{
    return stack && builder->taken ? builder->taken[stack->index] : stack;
}

static uint32_t find_node(struct tree_builder *builder, const struct profile_entry *entry)
{
    const uint32_t root =
        builder->frame_key == builder->query->key
            ? CALL_ROOT
            : find_child(builder, CALL_ROOT, group_of_thread(builder, entry->thread));
    uint32_t node = root;
    size_t count = 0;
    for (const struct stack *stack = first_taken(builder, entry->stack); stack;
         stack = builder->ignores_callers ? NULL : first_taken(builder, stack->caller)) {
        const struct known_node known = builder->known[stack->index];
        if (known.node && known.root == root) {
            node = known.node - 1;
            break;
        }
        if (count == builder->unknown_room) {
            builder->unknown_room = 2 * count + 1;
            builder->unknown =
                g_renew(const struct stack *, builder->unknown, builder->unknown_room);
        }
        builder->unknown[count++] = stack;
    }
    while (count > 0) {
        const struct stack *stack = builder->unknown[--count];
        node = find_child(builder, node, group_of_stack(builder, stack));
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

static bool takes_time(const struct tree_builder *builder, const struct profile *profile,
                       const struct profile_entry *entry)
{
    const struct profile_query *query = builder->query;
    const struct wait_choice choice = query->waits;
    const struct place *last = entry->stack->location->place;
    if (!place_is_wait(last)) {
        return !choice.kinds || choice.with_running;
    }
    if (!wait_choice_has_kind(choice, last)) {
        return false;
    }
    if (choice.with_idle || !place_is_idle(last)) {
        return true;
    }
    builder->tree->idle += profile_row_count(profile, entry, query->row);
    return false;
}

static uint32_t add_entry(struct tree_builder *builder, const struct profile *profile,
                          size_t number)
{
    const struct profile_entry *entry = profile_entry(profile, number);
    const struct profile_query *query = builder->query;
    if (!takes_thread(query, entry->thread) ||
        (builder->has_waits && !takes_time(builder, profile, entry))) {
        return CALL_NO_NODE;
    }
    const uint32_t index = find_node(builder, entry);
    if (builder->tree->last_nodes) {
        builder->tree->last_nodes[number] = index;
    }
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

/* The numbers of the entries, with those of each thread together. A stack's known node is below one
 * root, so threads that take turns would each follow their stacks all the way. Free with g_free. */
static uint32_t *order_by_thread(const struct profile *profile)
{
    const size_t count = profile_entry_count(profile);
    const size_t thread_count = profile_stacks(profile)->threads->len + 1;
    g_autofree uint32_t *starts = g_new0(uint32_t, thread_count + 1);
    for (size_t i = 0; i < count; i++) {
        starts[thread_number(profile_entry(profile, i)->thread) + 1]++;
    }
    for (size_t i = 1; i < thread_count; i++) {
        starts[i] += starts[i - 1];
    }
    uint32_t *order = g_new0(uint32_t, count + 1);
    for (size_t i = 0; i < count; i++) {
        order[starts[thread_number(profile_entry(profile, i)->thread)]++] = (uint32_t)i;
    }
    return order;
}

static void add_entries(struct tree_builder *builder, const struct profile *profile)
{
    const size_t count = profile_entry_count(profile);
    g_autofree uint32_t *order =
        builder->query->key == KEY_OF_THREAD ? order_by_thread(profile) : NULL;
    GArray *nodes = g_array_set_size(builder->tree->entry_nodes, (guint)count);
    for (size_t i = 0; i < count; i++) {
        const size_t near = MIN(i + PREFETCH_DISTANCE, count - 1),
                     far = MIN(near + PREFETCH_DISTANCE, count - 1);
        __builtin_prefetch(profile_entry(profile, order ? order[far] : far));
        __builtin_prefetch(profile_entry(profile, order ? order[near] : near)->stack);
        const size_t number = order ? order[i] : i;
        g_array_index(nodes, uint32_t, number) = add_entry(builder, profile, number);
    }
}

static long double count_of_call(const struct profile_call *call, const struct row *row)
{
    long double operands[ROW_MAX_OPERANDS];
    operands[0] = (long double)call->counts[0];
    for (size_t i = 0; row && i < row->operand_count; i++) {
        operands[i] = (long double)call->counts[row->operands[i]];
    }
    const long double count =
        row ? formula_evaluate(row->formula, operands, 0) * row->scale : operands[0];
    return count > 0 ? count : 0;
}

static struct call_edge edge_of(struct tree_builder *builder, const struct profile_call *call)
{
    const struct location *from = call->site.from, *to = call->site.to;
    const struct profile_query *query = builder->query;
    return (struct call_edge){
        .from = takes_frame(query, from) ? group_of_frame(builder, from) : NO_GROUP,
        .to = to && takes_frame(query, to) ? group_of_frame(builder, to) : NO_GROUP,
        .from_vertex = from->place->index,
        .to_vertex = (to ? to : from)->place->index,
        .is_own_code = !to,
        .is_from_recursion = call->site.is_from_recursion,
        .is_recursion = call->site.is_recursion,
        .count = count_of_call(call, query->row)};
}

/* The stacks of a profile with calls do not have the callers' lines, and may be cut. */
static bool needs_calls(const struct tree_builder *builder, const struct profile *profile)
{
    if (profile_call_count(profile) == 0 || !takes_thread(builder->query, NULL)) {
        return false;
    }
    bool is_needed = !builder->tree->has_whole_stacks || builder->frame_key == KEY_OF_LINE ||
                     builder->frame_key == KEY_OF_ADDRESS;
    const GPtrArray *places = builder->tree->stacks->places->all;
    for (guint i = 0; i < places->len && !is_needed; i++) {
        is_needed = g_str_equal(((const struct place *)places->pdata[i])->symbol, CUT_STACK_NAME);
    }
    return is_needed;
}

static void add_calls(struct tree_builder *builder, const struct profile *profile)
{
    GArray *edges = g_array_new(false, false, sizeof(struct call_edge));
    for (size_t i = 0; i < profile_call_count(profile); i++) {
        const struct call_edge edge = edge_of(builder, profile_call(profile, i));
        g_array_append_val(edges, edge);
    }
    builder->tree->graph =
        call_graph_new(edges, builder->tree->stacks->places->all->len, builder->query);
}

/* Only functions that would look alike get their file, so that the others match those of a profile
 * from another folder or tool. */
static void tell_functions_apart(const struct call_tree *tree)
{
    g_autoptr(GHashTable) seen = code_group_table_new(NULL);
    g_autoptr(GPtrArray) alike = g_ptr_array_new();
    for (guint i = 0; i < tree->groups->len; i++) {
        struct code_group *group = &g_array_index(tree->groups, struct code_group, i);
        struct code_group *other = g_hash_table_lookup(seen, group);
        if (other) {
            g_ptr_array_add(alike, other);
            g_ptr_array_add(alike, group);
        } else {
            g_hash_table_add(seen, group);
        }
    }
    for (guint i = 0; i < alike->len; i++) {
        struct code_group *group = alike->pdata[i];
        group->file = group->place->source;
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
        .has_waits = query->schema && waits_are_sampled(query->schema),
        .ignores_callers = profile_call_count(profile) > 0 && !tree->has_whole_stacks,
        .group_of_place = g_new0(uint32_t, stacks->places->all->len + 1),
        .group_of_location = g_new0(uint32_t, stacks->locations->len + 1),
        .group_of_thread = g_new0(uint32_t, stacks->threads->len + 1),
        .groups = code_group_table_new(NULL),
        .roots = g_array_new(false, true, sizeof(uint32_t)),
        .known = g_new0(struct known_node, stacks->all->len + 1)};
    tree->last_nodes = query->function ? g_new0(uint32_t, profile_entry_count(profile) + 1) : NULL;
    if (query->function) {
        find_taken_frames(&builder);
    }
    add_entries(&builder, profile);
    if (needs_calls(&builder, profile)) {
        add_calls(&builder, profile);
    }
    if (builder.has_sources && builder.frame_key == KEY_OF_FUNCTION) {
        tell_functions_apart(tree);
    }
    g_free(builder.group_of_place);
    g_free(builder.group_of_location);
    g_free(builder.group_of_thread);
    g_hash_table_unref(builder.groups);
    g_array_unref(builder.roots);
    g_free(builder.children);
    g_free(builder.known);
    g_free(builder.taken);
    g_free((void *)builder.unknown);
    arena_clear(&builder.keys);
    call_totals_sum(tree);
    return tree;
}

void call_tree_free(struct call_tree *tree)
{
    stacks_unref(tree->stacks);
    g_array_unref(tree->groups);
    g_array_unref(tree->nodes);
    g_array_unref(tree->entry_nodes);
    g_free(tree->last_nodes);
    g_clear_pointer(&tree->graph, call_graph_free);
    g_free(tree);
}

long double *call_tree_waiting(const struct call_tree *tree)
{
    g_autofree long double *waiting = g_new0(long double, tree->nodes->len);
    bool has_running = false;
    for (uint32_t i = tree->nodes->len - 1; i > CALL_ROOT; i--) {
        const struct call_node *node = call_tree_node(tree, i);
        const struct place *place = call_tree_group(tree, node->group)->place;
        if (place && place_is_wait(place)) {
            waiting[i] += node->own;
        } else {
            has_running |= node->own > 0;
        }
        waiting[node->parent] += waiting[i];
    }
    return has_running && waiting[CALL_ROOT] > 0 ? g_steal_pointer(&waiting) : NULL;
}
