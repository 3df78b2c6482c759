#include "backend/model/call_tree.h"

#include "backend/model/call_graph.h"
#include "backend/model/call_totals.h"
#include "base/hash.h"
#include "base/huge_pages.h"
#include "base/pair_table.h"

#define PREFETCH_DISTANCE ((size_t)8) /* stacks and entries are scattered over memory */

enum {
    ENTRIES_PER_CHECK = 1024 /* for an interruption */
};

/* The node of a stack, as last found below one root. */
struct known_node {
    uint32_t root, node; /* `node` is its index + 1, or 0 until it has been found */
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
    /* The same, by a hash value of the group's names and one of its numbers. */
    struct pair_table groups;
    guint *name_hashes; /* by place; 0 until it is known */
    /* The nodes below CALL_ROOT by their group, which is all that a flat profile needs; and the
     * others by their parent and group, but for the many that directly follow their parent. */
    GArray *roots;
    struct pair_table children;
    struct known_node *known; /* by stack */
    /* With a query of one function: by stack, the innermost of its frames that is taken, or NULL.
     */
    const struct stack **taken;
    /* The frames of one stack that have no node yet, innermost first. */
    const struct stack **unknown;
    size_t unknown_room;
};

static struct code_group empty_group(enum profile_key key)
{
    return (struct code_group){.key = key, .symbol = "", .object = "", .file = "", .name = ""};
}

/* Both give the group's index + 1. */
static uint32_t add_group(struct tree_builder *builder, const struct code_group *group)
{
    return g_array_append_vals(builder->tree->groups, group, 1)->len;
}

/* `names` is equal for equal groups. */
static uint32_t find_group(struct tree_builder *builder, const struct code_group *group,
                           guint names)
{
    const guint numbers = hash_pair(group->address, group->line + (uint64_t)group->tid);
    for (size_t at = pair_table_start(&builder->groups, names, numbers);;) {
        struct pair_slot *slot = pair_table_next(&builder->groups, &at, names, numbers);
        if (!slot->value) {
            *slot = (struct pair_slot){names, numbers, add_group(builder, group)};
            builder->groups.count++;
            return slot->value;
        }
        if (code_group_equal(call_tree_group(builder->tree, slot->value - 1), group)) {
            return slot->value;
        }
    }
}

static guint hash_names(const struct tree_builder *builder, const struct code_group *group)
{
    guint *hash = &builder->name_hashes[group->place->index];
    return *hash ? *hash : (*hash = g_str_hash(group->symbol) + g_str_hash(group->object));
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
        *known = key == KEY_OF_FUNCTION ? add_group(builder, &group)
                                        : find_group(builder, &group, hash_names(builder, &group));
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
        *known = find_group(builder, &group, g_str_hash(group.name));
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
    size_t at = pair_table_start(&builder->children, parent, group);
    struct pair_slot *slot = pair_table_next(&builder->children, &at, parent, group);
    if (!slot->value) {
        const struct call_node *follower = node_at(builder->tree, next);
        if (follower->parent == parent && follower->group == group) {
            return next;
        }
        *slot = (struct pair_slot){parent, group, add_node(builder->tree, parent, group)};
        builder->children.count++;
    }
    return slot->value;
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
    builder->taken = huge_pages_new0(const struct stack *, all->len + 1);
    const GPtrArray *locations = builder->tree->stacks->locations;
    g_autofree bool *is_taken = g_new(bool, locations->len + 1);
    for (guint i = 0; i < locations->len; i++) {
        is_taken[i] = takes_frame(builder->query, locations->pdata[i]);
    }
    for (guint i = 0; i < all->len; i++) {
        const struct stack *stack = all->pdata[i];
        const struct stack *ahead = all->pdata[MIN(i + PREFETCH_DISTANCE, all->len - 1)];
        __builtin_prefetch(ahead->caller);
        if (is_taken[stack->location_index]) {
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

static const struct profile_entry *entry_at(const struct profile *profile, const uint32_t *order,
                                            size_t position)
{
    position = MIN(position, profile_entry_count(profile) - 1);
    return profile_entry(profile, order ? order[position] : position);
}

/* Each step fetches what the one before has told the place of. */
static void prefetch_entries(const struct tree_builder *builder, const struct profile *profile,
                             const uint32_t *order, size_t position)
{
    __builtin_prefetch(entry_at(profile, order, position + 3 * PREFETCH_DISTANCE));
    const struct stack *far = entry_at(profile, order, position + 2 * PREFETCH_DISTANCE)->stack;
    __builtin_prefetch(far);
    const struct stack *near = entry_at(profile, order, position + PREFETCH_DISTANCE)->stack;
    __builtin_prefetch(near->caller);
    __builtin_prefetch(near->location);
    __builtin_prefetch(&builder->known[near->index]);
}

/* False if it was interrupted. */
static bool add_entries(struct tree_builder *builder, const struct profile *profile)
{
    const size_t count = profile_entry_count(profile);
    g_autofree uint32_t *order =
        builder->query->key == KEY_OF_THREAD ? order_by_thread(profile) : NULL;
    GArray *nodes = g_array_set_size(builder->tree->entry_nodes, (guint)count);
    for (size_t i = 0; i < count; i++) {
        prefetch_entries(builder, profile, order, i);
        const size_t number = order ? order[i] : i;
        g_array_index(nodes, uint32_t, number) = add_entry(builder, profile, number);
        if ((i + 1) % ENTRIES_PER_CHECK == 0 && builder->query->is_interrupted &&
            builder->query->is_interrupted()) {
            return false;
        }
    }
    return true;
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

/* An empty array that need not move as it is filled. Room that stays unused is never touched. */
static GArray *new_array(guint element_size, guint room)
{
    GArray *array = g_array_sized_new(false, false, element_size, room + 1);
    huge_pages_prefer(array->data, (size_t)room * element_size);
    return array;
}

struct call_tree *call_tree_new(const struct profile *profile, const struct profile_query *query)
{
    struct stacks *stacks = profile_stacks(profile);
    /* Most trees have nearly a node for each stack, and a group for each place or location. */
    const bool is_small = query->function || query->key == KEY_OF_OBJECT;
    const GPtrArray *grouped = query->key == KEY_OF_LINE || query->key == KEY_OF_ADDRESS
                                   ? stacks->locations
                                   : stacks->places->all;
    struct call_tree *tree = g_new(struct call_tree, 1);
    *tree = (struct call_tree){
        .stacks = stacks_ref(stacks),
        .groups = new_array(sizeof(struct code_group), is_small ? 0 : grouped->len),
        .nodes = new_array(sizeof(struct call_node), is_small ? 0 : stacks->all->len),
        .entry_nodes = g_array_new(false, false, sizeof(uint32_t)),
        .key = query->key,
        .thinning = profile_totals(profile) ? MAX(profile_totals(profile)->thinning, 1) : 1,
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
        .name_hashes = g_new0(guint, stacks->places->all->len + 1),
        .roots = g_array_new(false, true, sizeof(uint32_t)),
        .known = huge_pages_new0(struct known_node, stacks->all->len + 1)};
    tree->last_nodes = query->function ? g_new0(uint32_t, profile_entry_count(profile) + 1) : NULL;
    if (query->function) {
        find_taken_frames(&builder);
    }
    const bool is_whole = add_entries(&builder, profile);
    if (needs_calls(&builder, profile)) {
        add_calls(&builder, profile);
    }
    if (builder.has_sources && builder.frame_key == KEY_OF_FUNCTION) {
        tell_functions_apart(tree);
    }
    g_free(builder.group_of_place);
    g_free(builder.group_of_location);
    g_free(builder.group_of_thread);
    g_free(builder.groups.slots);
    g_free(builder.name_hashes);
    g_array_unref(builder.roots);
    g_free(builder.children.slots);
    g_free(builder.known);
    g_free(builder.taken);
    g_free((void *)builder.unknown);
    if (!is_whole) {
        call_tree_free(tree);
        return NULL;
    }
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
    g_autofree bool *is_wait = g_new(bool, tree->groups->len + 1);
    bool has_waits = false;
    for (guint i = 0; i < tree->groups->len; i++) {
        const struct place *place = call_tree_group(tree, i)->place;
        has_waits |= is_wait[i] = place && place_is_wait(place);
    }
    if (!has_waits) {
        return NULL;
    }
    g_autofree long double *waiting = huge_pages_new0(long double, tree->nodes->len);
    bool has_running = false;
    for (uint32_t i = tree->nodes->len - 1; i > CALL_ROOT; i--) {
        const struct call_node *node = call_tree_node(tree, i);
        if (is_wait[node->group]) {
            waiting[i] += node->own;
        } else {
            has_running |= node->own > 0;
        }
        waiting[node->parent] += waiting[i];
    }
    return has_running && waiting[CALL_ROOT] > 0 ? g_steal_pointer(&waiting) : NULL;
}
