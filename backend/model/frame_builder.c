#include "backend/model/frame_builder.h"

void frame_builder_init(struct frame_builder *builder)
{
    *builder = (struct frame_builder){.scopes = g_array_new(false, false, sizeof(struct scope)),
                                      .readings =
                                          g_array_sized_new(false, true, sizeof(struct reading), 1),
                                      .spreads = g_array_new(false, true, sizeof(struct spread))};
}

void frame_builder_clear(struct frame_builder *builder)
{
    schema_unref(builder->frame.schema);
    g_array_unref(builder->scopes);
    g_array_unref(builder->readings);
    g_array_unref(builder->spreads);
}

struct reading *frame_builder_reuse_scopes(struct frame_builder *builder,
                                           const struct schema *schema)
{
    if (schema != builder->frame.schema) {
        schema_unref(builder->frame.schema);
        builder->frame.schema = schema_ref(schema);
    }
    builder->width = schema->counters->len;
    g_array_set_size(builder->spreads, 0);
    g_array_set_size(builder->readings, builder->scopes->len * (guint)builder->width);
    return frame_builder_readings(builder, 0);
}

void frame_builder_start(struct frame_builder *builder, const struct schema *schema)
{
    builder->samples = NULL;
    g_array_set_size(builder->scopes, 0);
    frame_builder_reuse_scopes(builder, schema);
    frame_builder_add(builder, &(struct scope){.kind = SCOPE_TOTAL, .id = SCOPE_NO_ID});
}

size_t frame_builder_add(struct frame_builder *builder, const struct scope *scope)
{
    g_array_append_vals(builder->scopes, scope, 1);
    g_array_set_size(builder->readings, builder->scopes->len * (guint)builder->width);
    return builder->scopes->len - 1;
}

struct spread *frame_builder_spreads(struct frame_builder *builder, size_t scope)
{
    g_array_set_size(builder->spreads, builder->readings->len + 1);
    return &g_array_index(builder->spreads, struct spread, scope * builder->width);
}

struct frame *frame_builder_finish(struct frame_builder *builder, uint64_t end)
{
    g_assert(builder->scopes->len > 0);
    for (size_t i = 0; i < builder->width; i++) {
        const bool is_peak = schema_counter(builder->frame.schema, i)->level == LEVEL_PEAK;
        for (size_t scope = 0; is_peak && scope < builder->scopes->len; scope++) {
            frame_builder_readings(builder, scope)[i].is_peak = true;
        }
    }
    builder->frame = (struct frame){.schema = builder->frame.schema,
                                    .start = builder->frame.end,
                                    .end = end,
                                    .phase = "",
                                    .samples = builder->samples,
                                    .scope_count = builder->scopes->len,
                                    .scopes = &g_array_index(builder->scopes, struct scope, 0),
                                    .readings = frame_builder_readings(builder, 0)};
    if (builder->spreads->len > 0) {
        builder->frame.spreads = frame_builder_spreads(builder, 0);
    }
    return &builder->frame;
}
