/* Memory for many small things that never move and are freed together. */
#pragma once

#include <glib.h>

/* It starts as zeroes. */
struct arena {
    GSList *blocks;
    char *next;
    size_t room, block_size;
};

/* Zeroed, and aligned for pointers and 64-bit integers. */
void *arena_alloc(struct arena *arena, size_t size);
void arena_clear(struct arena *arena);
