#include "base/arena.h"

#include <stdint.h>

enum {
    FIRST_BLOCK_SIZE = 1 << 10,
    MAX_BLOCK_SIZE = 1 << 20
};

void *arena_alloc(struct arena *arena, size_t size)
{
    size = (size + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
    if (size > arena->room) {
        arena->block_size = CLAMP(2 * arena->block_size, FIRST_BLOCK_SIZE, MAX_BLOCK_SIZE);
        arena->room = MAX(arena->block_size, size);
        arena->next = g_malloc0(arena->room);
        arena->blocks = g_slist_prepend(arena->blocks, arena->next);
    }
    void *memory = arena->next;
    arena->next += size;
    arena->room -= size;
    return memory;
}

void arena_clear(struct arena *arena)
{
    g_slist_free_full(arena->blocks, g_free);
    *arena = (struct arena){0};
}
