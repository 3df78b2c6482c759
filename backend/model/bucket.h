/* Ranges of time, or of position. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* From `start` up to, and without, `end`. */
struct stretch {
    uint64_t start, end;
};

/* A stretch that holds one or more frames. */
struct bucket {
    uint64_t start, end;
    size_t phase;   /* the phase that most of the stretch was in */
    bool is_merged; /* it holds several frames */
};

/* Neighbouring buckets of a history. */
struct slot {
    size_t first, count; /* a count of 0 where there are none */
};

static inline struct stretch bucket_stretch(struct bucket bucket)
{
    return (struct stretch){bucket.start, bucket.end};
}

static inline uint64_t bucket_middle(struct bucket bucket)
{
    return bucket.start + (bucket.end - bucket.start) / 2;
}

static inline bool stretch_equal(struct stretch a, struct stretch b)
{
    return a.start == b.start && a.end == b.end;
}

static inline bool stretch_holds(struct stretch stretch, uint64_t position)
{
    return stretch.start <= position && position < stretch.end;
}

/* The least that holds both. */
static inline struct stretch stretch_join(struct stretch a, struct stretch b)
{
    return (struct stretch){MIN(a.start, b.start), MAX(a.end, b.end)};
}

/* The length of what they share. */
static inline uint64_t stretch_overlap(struct stretch a, struct stretch b)
{
    const uint64_t start = MAX(a.start, b.start), end = MIN(a.end, b.end);
    return end > start ? end - start : 0;
}
