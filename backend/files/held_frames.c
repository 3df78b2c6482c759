#include "backend/files/held_frames.h"

struct span {
    uint64_t start, end;
    const char *phase;
};

static bool read_held(struct reader *reader, const struct frame **frame,
                      GError **error G_GNUC_UNUSED)
{
    struct held_frames *held = (struct held_frames *)reader;
    *frame = NULL;
    if (held->next < held->spans->len) {
        const struct span *span = &g_array_index(held->spans, struct span, held->next);
        const size_t first = held->next++ * reader->schema->counters->len;
        held->frame =
            (struct frame){.schema = reader->schema,
                           .start = span->start,
                           .end = span->end,
                           .phase = span->phase,
                           .scope_count = 1,
                           .scopes = &reader_total_scope,
                           .readings = &g_array_index(held->readings, struct reading, first)};
        *frame = &held->frame;
    }
    return true;
}

static void rewind_held(struct reader *reader)
{
    ((struct held_frames *)reader)->next = 0;
}

static void clear_held(struct reader *reader)
{
    struct held_frames *held = (struct held_frames *)reader;
    g_array_unref(held->spans);
    g_array_unref(held->readings);
    g_string_chunk_free(held->phases);
}

struct held_frames *held_frames_new(struct reader_setup *setup)
{
    static const struct reader_ops ops = {
        .read = read_held, .rewind = rewind_held, .clear = clear_held};
    struct held_frames *held = g_new(struct held_frames, 1);
    *held = (struct held_frames){.reader = {.ops = &ops, .setup = setup},
                                 .spans = g_array_new(false, false, sizeof(struct span)),
                                 .readings = g_array_new(false, true, sizeof(struct reading)),
                                 .phases = g_string_chunk_new(1024)};
    return held;
}

struct reading *held_frames_add(struct held_frames *held, uint64_t length, const char *phase)
{
    const guint count = held->spans->len;
    const uint64_t start = count ? g_array_index(held->spans, struct span, count - 1).end : 0;
    const struct span span = {start, start + MIN(length, UINT64_MAX - start),
                              g_string_chunk_insert_const(held->phases, phase)};
    g_array_append_val(held->spans, span);
    const guint first = held->readings->len;
    g_array_set_size(held->readings, first + held->reader.schema->counters->len);
    return &g_array_index(held->readings, struct reading, first);
}
