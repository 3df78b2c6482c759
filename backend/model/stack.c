#include "backend/model/stack.h"

#include "base/hash.h"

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

static guint hash_stack(gconstpointer key)
{
    const struct stack *stack = key;
    return hash_pair((uintptr_t)stack->caller, (uintptr_t)stack->location);
}

static gboolean same_stack(gconstpointer first, gconstpointer second)
{
    const struct stack *a = first, *b = second;
    return a->caller == b->caller && a->location == b->location;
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

struct stacks *stacks_new(void)
{
    struct stacks *stacks = g_rc_box_new(struct stacks);
    *stacks = (struct stacks){.places = places_new(),
                              .locations = g_ptr_array_new_with_free_func(g_free),
                              .all = g_ptr_array_new_with_free_func(g_free),
                              .threads = g_ptr_array_new_with_free_func(g_free),
                              .location_set = g_hash_table_new(hash_location, same_location),
                              .stack_set = g_hash_table_new(hash_stack, same_stack),
                              .thread_set = g_hash_table_new(hash_thread, same_thread),
                              .by_place = g_ptr_array_new()};
    return stacks;
}

struct stacks *stacks_ref(struct stacks *stacks)
{
    return g_rc_box_acquire(stacks);
}

static void clear_stacks(gpointer data)
{
    struct stacks *stacks = data;
    g_hash_table_unref(stacks->location_set);
    g_hash_table_unref(stacks->stack_set);
    g_hash_table_unref(stacks->thread_set);
    g_ptr_array_unref(stacks->by_place);
    g_ptr_array_unref(stacks->locations);
    g_ptr_array_unref(stacks->all);
    g_ptr_array_unref(stacks->threads);
    places_free(stacks->places);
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
    struct location *location = g_memdup2(&wanted, sizeof wanted);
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
    struct stack *stack = g_memdup2(&wanted, sizeof wanted);
    g_ptr_array_add(stacks->all, stack);
    return stack;
}

const struct stack *stacks_look_up(const struct stacks *stacks, const struct stack *caller,
                                   const struct location *location)
{
    return g_hash_table_lookup(stacks->stack_set,
                               &(struct stack){.caller = caller, .location = location});
}

const struct stack *stacks_find(struct stacks *stacks, const struct stack *caller,
                                const struct location *location)
{
    const struct stack wanted = {.caller = caller, .location = location};
    struct stack *stack = g_hash_table_lookup(stacks->stack_set, &wanted);
    if (!stack) {
        stack = add_stack(stacks, wanted);
        g_hash_table_add(stacks->stack_set, stack);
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

const struct stack *stacks_copy(struct stacks *stacks, const struct stack *foreign)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (; foreign; foreign = foreign->caller) {
        g_ptr_array_add(frames, (gpointer)foreign->location);
    }
    const struct stack *stack = NULL;
    for (guint i = frames->len; i-- > 0;) {
        struct location frame = *(const struct location *)frames->pdata[i];
        frame.place = places_find(stacks->places, frame.place->symbol, frame.place->object);
        stack = stacks_find(stacks, stack, stacks_find_location(stacks, frame));
    }
    return stack;
}
