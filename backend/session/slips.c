#include "backend/session/slips.h"

#include <math.h>

struct slips {
    struct frame empty; /* holds a reference to its schema */
    struct scope total;
    /* The readings of `empty`. Their slip_us is what the next phase may have lost. */
    GArray *owed;
    GArray *readings;
    bool had_marks_after;
};

struct slips *slips_new(void)
{
    struct slips *slips = g_new(struct slips, 1);
    *slips = (struct slips){.owed = g_array_new(false, true, sizeof(struct reading)),
                            .readings = g_array_new(false, false, sizeof(struct reading))};
    return slips;
}

void slips_free(struct slips *slips)
{
    schema_unref(slips->empty.schema);
    g_array_unref(slips->owed);
    g_array_unref(slips->readings);
    g_free(slips);
}

static struct reading *owed_at(const struct slips *slips, size_t counter)
{
    return &g_array_index(slips->owed, struct reading, counter);
}

/* In a new schema the counters are others, so each takes on the worst. */
static void follow_schema(struct slips *slips, const struct schema *schema)
{
    uint32_t worst = 0;
    for (size_t i = 0; i < slips->owed->len; i++) {
        worst = MAX(worst, owed_at(slips, i)->slip_us);
    }
    g_array_set_size(slips->owed, schema->counters->len);
    for (size_t i = 0; i < slips->owed->len; i++) {
        *owed_at(slips, i) = (struct reading){.slip_us = worst};
    }
    schema_unref(slips->empty.schema);
    slips->empty.schema = schema_ref(schema);
}

/* The running time that may lie past the mark: all of the delay, or more with several threads. */
static uint32_t own_slip_us(const struct frame *frame, const struct reading *reading,
                            uint64_t delay_ns)
{
    if (delay_ns == 0 || (reading->value == 0 && reading->running >= reading->enabled)) {
        return 0;
    }
    const double enabled = (double)reading->enabled;
    const double threads = fmax(enabled / (double)MAX(frame->end - frame->start, 1), 1);
    const double us = ceil(fmin(enabled, (double)delay_ns * threads) / READING_NS_PER_US);
    return (uint32_t)CLAMP(us, 1, UINT32_MAX);
}

const struct reading *slips_apply(struct slips *slips, const struct frame *frame,
                                  struct mark_timing timing)
{
    if (frame->schema != slips->empty.schema) {
        follow_schema(slips, frame->schema);
    }
    const size_t width = slips->owed->len;
    g_array_set_size(slips->readings, 0);
    g_array_append_vals(slips->readings, frame->readings, (guint)(frame->scope_count * width));
    for (size_t i = 0; i < slips->readings->len; i++) {
        struct reading *reading = &g_array_index(slips->readings, struct reading, i);
        reading->slip_us = own_slip_us(frame, reading, timing.delay_ns);
        reading_add_slip(reading, owed_at(slips, i % width)->slip_us);
    }
    const bool keeps_debt = slips->had_marks_after && timing.delay_ns > 0;
    for (size_t i = 0; i < width; i++) {
        struct reading *owed = owed_at(slips, i);
        *owed = (struct reading){.missing = frame->readings[i].missing,
                                 .slip_us = keeps_debt ? owed->slip_us : 0};
        reading_add_slip(owed, own_slip_us(frame, &frame->readings[i], timing.delay_ns));
    }
    slips->had_marks_after = timing.has_marks_after;
    slips->total = frame->scopes[0];
    slips->empty.start = slips->empty.end = frame->end;
    slips->empty.threads = frame->threads;
    return (const struct reading *)(const void *)slips->readings->data;
}

struct frame slips_empty_frame(const struct slips *slips)
{
    g_assert(slips->empty.schema);
    struct frame frame = slips->empty;
    frame.scope_count = 1;
    frame.scopes = &slips->total;
    frame.readings = owed_at(slips, 0);
    return frame;
}
