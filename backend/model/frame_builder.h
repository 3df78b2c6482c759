/* The scopes and readings of the frame that is being made. Its memory is used again. */
#pragma once

#include "backend/model/frame.h"

struct frame_builder {
    size_t width; /* counters */
    GArray *scopes, *readings;
};

void frame_builder_init(struct frame_builder *builder);
void frame_builder_clear(struct frame_builder *builder);

/* Leaves only the total, with readings of 0. */
void frame_builder_start(struct frame_builder *builder, size_t width);
/* Appends a scope with readings of 0, and returns its index. Earlier readings may move. */
size_t frame_builder_add(struct frame_builder *builder, const struct scope *scope);

static inline struct reading *frame_builder_readings(const struct frame_builder *builder,
                                                     size_t scope)
{
    return &g_array_index(builder->readings, struct reading, scope * builder->width);
}

static inline void frame_builder_add_readings(const struct frame_builder *builder, size_t scope,
                                              const struct reading *more)
{
    for (size_t i = 0; i < builder->width; i++) {
        reading_add(&frame_builder_readings(builder, scope)[i], &more[i]);
    }
}
