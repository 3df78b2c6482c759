#include "backend/files/window.h"

#include "base/number.h"

void window_filter_clear(struct window_filter *filter)
{
    g_clear_pointer(&filter->samples, g_array_unref);
    g_clear_pointer(&filter->weights, g_array_unref);
    *filter = (struct window_filter){.window = filter->window};
}

static uint64_t end_of(struct time_window window)
{
    return window.to ? window.to : TIME_NEVER;
}

static bool holds(uint64_t start, uint64_t end, uint64_t time)
{
    return start <= time && time < end;
}

static const struct sample_batch *cut_samples(struct window_filter *filter,
                                              const struct sample_batch *all)
{
    if (!filter->samples) {
        filter->samples = g_array_sized_new(false, false, sizeof(struct sample), 1);
        filter->weights = g_array_sized_new(false, false, sizeof(uint64_t), 1);
    }
    g_array_set_size(filter->samples, 0);
    g_array_set_size(filter->weights, 0);
    for (size_t i = 0; i < all->count; i++) {
        if (holds(filter->window.from, end_of(filter->window), all->samples[i].time)) {
            g_array_append_vals(filter->samples, &all->samples[i], 1);
            g_array_append_vals(filter->weights, sample_weights(all, i), (guint)all->event_count);
        }
    }
    filter->batch = *all;
    filter->batch.samples = &g_array_index(filter->samples, struct sample, 0);
    filter->batch.weights = &g_array_index(filter->weights, uint64_t, 0);
    filter->batch.count = filter->samples->len;
    return &filter->batch;
}

bool window_filter_take(struct window_filter *filter, struct frame *frame)
{
    const uint64_t from = filter->window.from, to = end_of(filter->window);
    filter->first = filter->has_seen ? filter->first : frame->start;
    filter->last = frame->end;
    filter->has_seen = true;
    uint64_t start = frame->start, end = frame->end;
    bool is_in = false;
    if (filter->window.cuts_samples) {
        frame->samples = frame->samples ? cut_samples(filter, frame->samples) : NULL;
        is_in = (start < to && end > from) || (frame->samples && frame->samples->count > 0);
        start = CLAMP(start, from, to);
        end = CLAMP(end, from, to);
    } else {
        /* By its middle, so that a reading that came a moment late does not add an interval. A
         * window that is too short to hold any middle gets the interval around its own. */
        is_in = holds(from, to, start + (end - start) / 2) ||
                (!filter->has_taken && holds(start, end, from + (to - from) / 2));
    }
    if (is_in) {
        filter->start = filter->has_taken ? filter->start : start;
        filter->end = end;
        filter->has_taken = true;
    }
    return is_in;
}

char *window_filter_describe(const struct window_filter *filter, const char *name)
{
    char start[NUMBER_SIZE], end[NUMBER_SIZE];
    number_print_seconds(start, filter->has_taken ? filter->start : filter->first, 3);
    number_print_seconds(end, filter->has_taken ? filter->end : filter->last, 3);
    if (!filter->has_taken) {
        return g_strdup_printf("%s has nothing in that window; it runs from %s s to %s s", name,
                               start, end);
    }
    return g_strdup_printf("%s: the %s from %s s to %s s", name,
                           filter->window.cuts_samples ? "samples" : "whole intervals", start, end);
}
