/* Call stacks and the threads that had them. Each is held once, so a pointer identifies it. */
#pragma once

#include "backend/model/place.h"

#include <sys/types.h>

/* The symbol at the root of a stack whose outer frames are not known. */
#define CUT_STACK_NAME "[cut stack]"

/* One frame of a stack. */
struct location {
    const struct place *place;
    uint64_t address;    /* in the object, as objdump numbers it; 0 when it is not known */
    const char *file;    /* the source file, as outside text; "" when it is not known */
    unsigned line;       /* or 0 */
    bool is_inlined : 1; /* into the next frame towards the root, which has the same address */
    unsigned index : 31;
};

/* A frame and all of its callers. Without call stacks, it has only the code that was running. */
struct stack {
    const struct stack *caller; /* NULL at the root; it has a lower index */
    const struct location *location;
    uint32_t index;
    uint32_t location_index; /* so that a pass over many stacks need not fetch their locations */
};

/* A thread under one name: an exec or a rename makes another. */
struct sampled_thread {
    pid_t pid, tid;
    const char *name; /* outside text */
    size_t index;
};

/* What it holds is numbered from 0 in the order of its arrays, never moves, and lasts as long as a
 * reference does. */
struct stacks {
    struct places *places;
    GPtrArray *locations, *all, *threads;
    GHashTable *location_set, *thread_set;
    /* The set of stacks, by open addressing. It is searched for each frame of each sample, and may
     * hold millions, which a GHashTable does more slowly and in more memory. It leaves out the many
     * that directly follow their caller in `all`, and so lie beside it in memory. */
    const struct stack **slots;
    size_t slot_count, used_slots; /* the first is a power of two */
    struct arena stack_memory, location_memory;
    GPtrArray *by_place; /* the results of stacks_of_place, or NULL */
};

struct stacks *stacks_new(void);
struct stacks *stacks_ref(struct stacks *stacks);
void stacks_unref(struct stacks *stacks);
/* Empty stacks with the same places, for a source that has too many to keep. Whoever still needs
 * some of the old ones copies them. */
struct stacks *stacks_renew(const struct stacks *old);

/* Whether both are from one run of sampling: the same, or related by stacks_renew. */
static inline bool stacks_are_related(const struct stacks *a, const struct stacks *b)
{
    return a->places == b->places;
}

/* These add what is new, and copy its strings. The index of `wanted` is ignored. */
const struct location *stacks_find_location(struct stacks *stacks, struct location wanted);
const struct stack *stacks_find(struct stacks *stacks, const struct stack *caller,
                                const struct location *location);
/* As stacks_find, but NULL for a stack that is new. */
const struct stack *stacks_look_up(const struct stacks *stacks, const struct stack *caller,
                                   const struct location *location);
/* For a frame of which only the function is known. */
const struct stack *stacks_find_call(struct stacks *stacks, const struct stack *caller,
                                     const struct place *place);
const struct sampled_thread *stacks_find_thread(struct stacks *stacks, pid_t pid, pid_t tid,
                                                const char *name);
/* The stack of just that function, for a file that knows no more. It needs no search, and is not
 * the equal stack that stacks_find would give. */
const struct stack *stacks_of_place(struct stacks *stacks, const struct place *place);
/* The equal of what another struct stacks holds. */
const struct location *stacks_copy_location(struct stacks *stacks, const struct location *foreign);
const struct stack *stacks_copy(struct stacks *stacks, const struct stack *foreign);
/* NULL for NULL. */
const struct sampled_thread *stacks_copy_thread(struct stacks *stacks,
                                                const struct sampled_thread *foreign);

/* As stacks_copy, for many of one struct stacks: it copies each caller only once. Where both are
 * the same, it gives what it is given. */
struct stack_copier {
    struct stacks *to;
    const struct stack **stacks;       /* the copies, by the index of the original; or NULL */
    const struct location **locations; /* the same */
    GPtrArray *frames;
};

struct stack_copier stack_copier_make(struct stacks *to, const struct stacks *from);
void stack_copier_clear(struct stack_copier *copier);
const struct stack *stack_copier_copy(struct stack_copier *copier, const struct stack *foreign);
