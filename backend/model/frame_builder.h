/* Makes one frame after another in the same memory. Every source builds its frames with it. */
#pragma once

#include "backend/model/frame.h"

struct frame_builder {
    struct frame frame; /* holds a reference to its schema */
    size_t width;       /* the number of that schema's counters */
    GArray *scopes, *readings, *spreads;
    const struct sample_batch *samples; /* or NULL; a loan from whoever sets it, after the start */
};

void frame_builder_init(struct frame_builder *builder);
void frame_builder_clear(struct frame_builder *builder);

/* Begins a frame that has only the total, with readings of 0. The last frame is no longer valid. */
void frame_builder_start(struct frame_builder *builder, const struct schema *schema);
/* Begins a frame with what `scopes` holds, and returns its readings. The caller sets them all. */
struct reading *frame_builder_reuse_scopes(struct frame_builder *builder,
                                           const struct schema *schema);
/* Appends a scope with readings of 0, and returns its index. Earlier readings may move. */
size_t frame_builder_add(struct frame_builder *builder, const struct scope *scope);
/* A scope's spreads, one for each counter, which are empty at first. Earlier ones may move. */
struct spread *frame_builder_spreads(struct frame_builder *builder, size_t scope);
/* The frame, from where the last one ended to `end`, with no phase and no count of threads. The
 * caller may set those, and another start. */
struct frame *frame_builder_finish(struct frame_builder *builder, uint64_t end);

static inline struct reading *frame_builder_readings(const struct frame_builder *builder,
                                                     size_t scope)
{
    return &g_array_index(builder->readings, struct reading, scope * builder->width);
}

/* Adds `more`, which has a reading for each counter, to those of a scope. */
static inline void frame_builder_add_readings(const struct frame_builder *builder, size_t scope,
                                              const struct reading *more)
{
    for (size_t i = 0; i < builder->width; i++) {
        reading_add(&frame_builder_readings(builder, scope)[i], &more[i]);
    }
}

static inline void frame_builder_mark_incomplete(const struct frame_builder *builder, size_t scope)
{
    for (size_t i = 0; i < builder->width; i++) {
        reading_add(&frame_builder_readings(builder, scope)[i],
                    &(struct reading){.missing = STATUS_INCOMPLETE});
    }
}
