/* Keeps a stored source's frames to a stretch of time. Counts are never apportioned: an interval is
 * taken whole or not at all. */
#pragma once

#include "backend/model/frame.h"

struct time_window {
    uint64_t from, to; /* nanoseconds from the start of counting; a `to` of 0 means the end */
    /* Only samples are wanted, so each is taken by its own time, and frames' counts mean nothing.
     */
    bool cuts_samples;
};

/* Zeroes, but for `window`, at first. */
struct window_filter {
    struct time_window window;
    bool has_seen, has_taken;
    uint64_t first, last; /* of all frames so far */
    uint64_t start, end;  /* of those taken */
    GArray *samples, *weights;
    struct sample_batch batch;
};

static inline bool window_is_set(struct time_window window)
{
    return window.from > 0 || window.to > 0;
}

/* It is then as at first. */
void window_filter_clear(struct window_filter *filter);
/* Whether the frame is in the window. It may get other samples, which last until the next call. */
bool window_filter_take(struct window_filter *filter, struct frame *frame);
/* After the last frame: which window was used, or that it was empty. Free with g_free. */
char *window_filter_describe(const struct window_filter *filter, const char *name);
