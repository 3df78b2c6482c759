/* What a search runs over: one block of memory without pointers, so that it can be a mapped file.
 */
#pragma once

#include "eventdb/browser/search.h"
#include "eventdb/browser/word_index.h"

struct search_item {
    struct listing listing;
    struct query_subject subject;
};

enum item_trait {
    ITEM_IS_PICKABLE =
        1,              /* unlike an event that needs a unit mask, or a preset that a core lacks */
    ITEM_IS_OWN = 2,    /* a built-in file or the user's describes it */
    ITEM_IS_PRESET = 4, /* or the event that a preset stands for */
    ITEM_IS_PARENT = 8, /* it has unit masks */
    ITEM_IS_KERNELS = 16, /* only the running kernel lists it */
};

/* What ranks an item. */
struct standing {
    uint32_t text;          /* its number in the word index */
    uint32_t first_synonym; /* the first item of its core that has the same encoding */
    uint32_t traits;
};

struct search_builder;

struct search_builder *search_builder_new(void);
/* Adds the core's own items, but none from a source in `left_out`. */
void search_builder_add_core(struct search_builder *builder, const struct core *core,
                             enum search_kind kind, unsigned left_out);
void search_builder_add_event(struct search_builder *builder, const struct core *core,
                              const struct event *event);
void search_builder_add_entry(struct search_builder *builder, const struct search_entry *entry);
/* Frees the builder. `stamp` says what the index was made from. */
GBytes *search_builder_end(struct search_builder *builder, const char *stamp);

/* The block for every core, without what only the running kernel lists. */
GBytes *search_index_build_all(struct catalog *catalog, enum search_kind kind, const char *stamp);

/* A view of such a block. */
struct search_index {
    size_t count;
    const uint32_t *offsets; /* for each item, where each of its strings is */
    const char *strings;
    const struct standing *standings;
    struct word_index words;
};

enum {
    SEARCH_ITEM_STRINGS = sizeof(struct search_item) / sizeof(const char *)
};

/* False for a block that is damaged, or has another stamp. The block starts at a multiple of 4. */
bool search_index_open(struct search_index *index, GBytes *block, const char *stamp);

/* A search of the block, which it takes over. NULL if search_index_open refuses that. */
struct search *search_new_of_block(GBytes *block, const char *stamp);

static inline struct search_item search_index_item(const struct search_index *index, size_t number)
{
    union {
        const char *strings[SEARCH_ITEM_STRINGS];
        struct search_item item;
    } both;
    for (size_t i = 0; i < SEARCH_ITEM_STRINGS; i++) {
        both.strings[i] = index->strings + index->offsets[number * SEARCH_ITEM_STRINGS + i];
    }
    return both.item;
}

/* One string of the item, by its offset in struct query_subject. */
static inline const char *search_index_field(const struct search_index *index, size_t number,
                                             size_t field)
{
    const size_t string = (offsetof(struct search_item, subject) + field) / sizeof(const char *);
    return index->strings + index->offsets[number * SEARCH_ITEM_STRINGS + string];
}
