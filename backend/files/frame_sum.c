#include "backend/files/frame_sum.h"

void frame_sum_flush(struct frame_sum *sum)
{
    if (sum->frame.schema) {
        history_add(sum->history, &sum->frame);
        schema_unref(g_steal_pointer(&sum->frame.schema));
        g_clear_pointer(&sum->readings, g_free);
        g_clear_pointer(&sum->phase, g_free);
    }
}

static bool is_past_limit(const struct history *history, const char *phase)
{
    bool is_past = history_phase_count(history) >= HISTORY_MAX_PHASES;
    for (size_t i = 0; is_past && i < HISTORY_MAX_PHASES; i++) {
        is_past = !g_str_equal(history_phase_name(history, i), phase);
    }
    return is_past;
}

/* The phases past the history's limit are one. */
static bool is_same_phase(const struct frame_sum *sum, const char *phase)
{
    return !sum->by_phase || g_str_equal(phase, sum->phase) ||
           (is_past_limit(sum->history, phase) && is_past_limit(sum->history, sum->phase));
}

void frame_sum_add(struct frame_sum *sum, const struct frame *frame)
{
    const size_t width = frame->schema->counters->len;
    if (frame->scope_count == 1 && frame->schema == sum->frame.schema &&
        frame->start == sum->frame.end && is_same_phase(sum, frame->phase)) {
        for (size_t i = 0; i < width; i++) {
            reading_add(&sum->readings[i], &frame->readings[i]);
        }
        sum->frame.end = frame->end;
        return;
    }
    frame_sum_flush(sum);
    if (frame->scope_count > 1) {
        history_add(sum->history, frame);
        return;
    }
    sum->scope = frame->scopes[0];
    sum->readings = g_memdup2(frame->readings, width * sizeof *frame->readings);
    sum->phase = g_strdup(frame->phase);
    sum->frame = (struct frame){.schema = schema_ref(frame->schema),
                                .start = frame->start,
                                .end = frame->end,
                                .phase = sum->phase,
                                .scope_count = 1,
                                .scopes = &sum->scope,
                                .readings = sum->readings};
}
