/* What a search runs over: one block of memory without pointers, so that it can be a mapped file.
 */
#pragma once

#include "eventdb/browser/search.h"

struct search_item {
    struct listing listing;
    struct query_subject subject;
};

struct search_builder;

struct search_builder *search_builder_new(void);
/* Adds the core's own items, but none from a source in `left_out`. */
void search_builder_add_core(struct search_builder *builder, const struct core *core,
                             enum search_kind kind, unsigned left_out);
void search_builder_add_event(struct search_builder *builder, const struct core *core,
                              const struct event *event);
/* Frees the builder. `stamp` says what the index was made from. */
GBytes *search_builder_end(struct search_builder *builder, const char *stamp);

/* A view of such a block. */
struct search_index {
    size_t count;
    const uint32_t *offsets; /* for each item, where each of its strings is */
    const char *strings;
};

enum {
    SEARCH_ITEM_STRINGS = sizeof(struct search_item) / sizeof(const char *)
};

/* False for a block that is damaged, or has another stamp. */
bool search_index_open(struct search_index *index, GBytes *block, const char *stamp);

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
