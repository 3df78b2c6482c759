/* The lines of the Events list: hits, and folds that hold an event's unit masks. Pure. */
#pragma once

#include "eventdb/browser/search.h"

struct events_line {
    const char *name;
    uint32_t hit;
    /* A fold's unit masks are `mask_count` elements of `masks`, from `first_mask`. */
    uint32_t first_mask, mask_count;
    bool lacks_event; /* a fold whose event is not listed: `hit` is that of its first unit mask */
    bool is_open;
    bool is_mask; /* of the open fold above it */
};

struct events_lines {
    GArray *lines, *masks; /* struct events_line */
    GStringChunk *stems;
};

/* The length of the event's name in "EVENT.MASK", or the subsystem's in "subsystem:tracepoint". */
size_t events_stem_length(const char *name);

void events_lines_init(struct events_lines *lines);
void events_lines_clear(struct events_lines *lines);

/* Makes a line for each element of `order`, an array of uint32_t that numbers the hits. With
 * `folds`, the hits of one core and stem get one closed line, in the place of the first. */
void events_lines_build(struct events_lines *lines, const struct search *search,
                        const GArray *order, bool folds);

/* Opens or closes the folds among lines `first` to before `end`. Returns the new number of the
 * line `cursor`, or of the fold that now hides it. */
size_t events_lines_open(struct events_lines *lines, size_t first, size_t end, bool opens,
                         size_t cursor);

/* The number of the line of that name, whose fold it opens; 0 if there is none. */
size_t events_lines_reveal(struct events_lines *lines, const char *name);

static inline const struct events_line *events_line_at(const struct events_lines *lines, size_t row)
{
    return &g_array_index(lines->lines, struct events_line, row);
}

static inline const struct events_line *events_mask_at(const struct events_lines *lines,
                                                       const struct events_line *fold, size_t index)
{
    return &g_array_index(lines->masks, struct events_line, fold->first_mask + index);
}
