#include "backend/model/stack.h"

#include "base/hash.h"

enum {
    FIRST_SLOTS = 256
};

static guint hash_location(gconstpointer key)
{
    const struct location *location = key;
    return hash_pair(location->address + location->line, location->place->index);
}

static gboolean same_location(gconstpointer first, gconstpointer second)
{
    const struct location *a = first, *b = second;
    return a->place == b->place && a->address == b->address && a->line == b->line &&
           a->is_inlined == b->is_inlined && g_str_equal(a->file, b->file);
}

static guint hash_thread(gconstpointer key)
{
    return (guint)((const struct sampled_thread *)key)->tid;
}

static gboolean same_thread(gconstpointer first, gconstpointer second)
{
    const struct sampled_thread *a = first, *b = second;
    return a->pid == b->pid && a->tid == b->tid && g_str_equal(a->name, b->name);
}

static struct stacks *new_with(struct places *places)
{
    struct stacks *stacks = g_rc_box_new(struct stacks);
    *stacks = (struct stacks){.places = places,
                              .locations = g_ptr_array_new(),
                              .all = g_ptr_array_new(),
                              .threads = g_ptr_array_new_with_free_func(g_free),
                              .location_set = g_hash_table_new(hash_location, same_location),
                              .slots = g_new0(const struct stack *, FIRST_SLOTS),
                              .slot_count = FIRST_SLOTS,
                              .thread_set = g_hash_table_new(hash_thread, same_thread),
                              .by_place = g_ptr_array_new()};
    return stacks;
}

struct stacks *stacks_new(void)
{
    return new_with(places_new());
}

struct stacks *stacks_renew(const struct stacks *old)
{
    return new_with(places_ref(old->places));
}

struct stacks *stacks_ref(struct stacks *stacks)
{
    return g_rc_box_acquire(stacks);
}

static void clear_stacks(gpointer data)
{
    struct stacks *stacks = data;
    g_hash_table_unref(stacks->location_set);
    g_free((void *)stacks->slots);
    g_hash_table_unref(stacks->thread_set);
    g_ptr_array_unref(stacks->by_place);
    g_ptr_array_unref(stacks->locations);
    g_ptr_array_unref(stacks->all);
    g_ptr_array_unref(stacks->threads);
    arena_clear(&stacks->stack_memory);
    arena_clear(&stacks->location_memory);
    places_unref(stacks->places);
}

void stacks_unref(struct stacks *stacks)
{
    g_rc_box_release_full(stacks, clear_stacks);
}

static struct location *add_location(struct stacks *stacks, struct location wanted)
{
    wanted.file =
        *wanted.file ? g_string_chunk_insert_const(stacks->places->names, wanted.file) : "";
    wanted.index = stacks->locations->len;
    struct location *location = arena_alloc(&stacks->location_memory, sizeof wanted);
    *location = wanted;
    g_ptr_array_add(stacks->locations, location);
    return location;
}

const struct location *stacks_find_location(struct stacks *stacks, struct location wanted)
{
    struct location *location = g_hash_table_lookup(stacks->location_set, &wanted);
    if (!location) {
        location = add_location(stacks, wanted);
        g_hash_table_add(stacks->location_set, location);
    }
    return location;
}

static struct stack *add_stack(struct stacks *stacks, struct stack wanted)
{
    wanted.index = stacks->all->len;
    wanted.location_index = wanted.location->index;
    struct stack *stack = arena_alloc(&stacks->stack_memory, sizeof wanted);
    *stack = wanted;
    g_ptr_array_add(stacks->all, stack);
    return stack;
}

/* The slot that has the stack, or else the empty one where it belongs. */
static const struct stack **find_slot(const struct stacks *stacks, const struct stack *caller,
                                      const struct location *location)
{
    for (size_t i = hash_pair((uintptr_t)caller, (uintptr_t)location);; i++) {
        const struct stack **slot = &stacks->slots[i & (stacks->slot_count - 1)];
        if (!*slot || ((*slot)->caller == caller && (*slot)->location == location)) {
            return slot;
        }
    }
}

static void double_slots(struct stacks *stacks)
{
    g_autofree const struct stack **old = stacks->slots;
    const size_t old_count = stacks->slot_count;
    stacks->slot_count *= 2;
    stacks->slots = g_new0(const struct stack *, stacks->slot_count);
    for (size_t i = 0; i < old_count; i++) {
        if (old[i]) {
            *find_slot(stacks, old[i]->caller, old[i]->location) = old[i];
        }
    }
}

/* The stack, if it directly follows its caller; else NULL. */
static const struct stack *find_follower(const struct stacks *stacks, const struct stack *caller,
                                         const struct location *location)
{
    const struct stack *next = caller && caller->index + 1 < stacks->all->len
                                   ? stacks->all->pdata[caller->index + 1]
                                   : NULL;
    return next && next->caller == caller && next->location == location ? next : NULL;
}

const struct stack *stacks_look_up(const struct stacks *stacks, const struct stack *caller,
                                   const struct location *location)
{
    const struct stack *follower = find_follower(stacks, caller, location);
    return follower ? follower : *find_slot(stacks, caller, location);
}

const struct stack *stacks_find(struct stacks *stacks, const struct stack *caller,
                                const struct location *location)
{
    const struct stack wanted = {.caller = caller, .location = location};
    if (caller && caller->index + 1 == stacks->all->len) {
        return add_stack(stacks, wanted);
    }
    const struct stack *stack = find_follower(stacks, caller, location);
    const struct stack **slot = stack ? &stack : find_slot(stacks, caller, location);
    if (*slot) {
        return *slot;
    }
    stack = *slot = add_stack(stacks, wanted);
    if (++stacks->used_slots > stacks->slot_count / 2) {
        double_slots(stacks);
    }
    return stack;
}

const struct stack *stacks_find_call(struct stacks *stacks, const struct stack *caller,
                                     const struct place *place)
{
    return stacks_find(stacks, caller,
                       stacks_find_location(stacks, (struct location){.place = place, .file = ""}));
}

const struct sampled_thread *stacks_find_thread(struct stacks *stacks, pid_t pid, pid_t tid,
                                                const char *name)
{
    struct sampled_thread wanted = {pid, tid, name, stacks->threads->len};
    struct sampled_thread *thread = g_hash_table_lookup(stacks->thread_set, &wanted);
    if (!thread) {
        wanted.name = g_string_chunk_insert_const(stacks->places->names, name);
        thread = g_memdup2(&wanted, sizeof wanted);
        g_ptr_array_add(stacks->threads, thread);
        g_hash_table_add(stacks->thread_set, thread);
    }
    return thread;
}

const struct stack *stacks_of_place(struct stacks *stacks, const struct place *place)
{
    if (place->index >= stacks->by_place->len) {
        g_ptr_array_set_size(stacks->by_place, (gint)place->index + 1);
    }
    gpointer *stack = &stacks->by_place->pdata[place->index];
    if (!*stack) {
        const struct location *location =
            add_location(stacks, (struct location){.place = place, .file = ""});
        *stack = add_stack(stacks, (struct stack){.location = location});
    }
    return *stack;
}

const struct location *stacks_copy_location(struct stacks *stacks, const struct location *foreign)
{
    struct location location = *foreign;
    const struct place *place = foreign->place;
    const GPtrArray *own = stacks->places->all;
    if (place->index >= own->len || own->pdata[place->index] != place) {
        location.place =
            places_find_in_source(stacks->places, place->symbol, place->object, place->source);
    }
    return stacks_find_location(stacks, location);
}

const struct stack *stacks_copy(struct stacks *stacks, const struct stack *foreign)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (; foreign; foreign = foreign->caller) {
        g_ptr_array_add(frames, (gpointer)foreign->location);
    }
    const struct stack *stack = NULL;
    for (guint i = frames->len; i-- > 0;) {
        stack = stacks_find(stacks, stack, stacks_copy_location(stacks, frames->pdata[i]));
    }
    return stack;
}

const struct sampled_thread *stacks_copy_thread(struct stacks *stacks,
                                                const struct sampled_thread *foreign)
{
    return foreign ? stacks_find_thread(stacks, foreign->pid, foreign->tid, foreign->name) : NULL;
}

struct stack_copier stack_copier_make(struct stacks *to, const struct stacks *from)
{
    return to == from
               ? (struct stack_copier){.to = to}
               : (struct stack_copier){to, g_new0(const struct stack *, from->all->len + 1),
                                       g_new0(const struct location *, from->locations->len + 1),
                                       g_ptr_array_new()};
}

void stack_copier_clear(struct stack_copier *copier)
{
    g_free((void *)copier->stacks);
    g_free((void *)copier->locations);
    g_clear_pointer(&copier->frames, g_ptr_array_unref);
}

const struct stack *stack_copier_copy(struct stack_copier *copier, const struct stack *foreign)
{
    if (!copier->stacks) {
        return foreign;
    }
    const struct stack *copy = NULL;
    for (; foreign && !(copy = copier->stacks[foreign->index]); foreign = foreign->caller) {
        g_ptr_array_add(copier->frames, (gpointer)foreign);
    }
    while (copier->frames->len > 0) {
        foreign = g_ptr_array_steal_index_fast(copier->frames, copier->frames->len - 1);
        const struct location **location = &copier->locations[foreign->location_index];
        if (!*location) {
            *location = stacks_copy_location(copier->to, foreign->location);
        }
        copy = copier->stacks[foreign->index] = stacks_find(copier->to, copy, *location);
    }
    return copy;
}
