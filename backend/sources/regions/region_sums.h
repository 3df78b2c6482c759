/* The tree of regions over all threads, with what each has counted since the last frame. */
#pragma once

#include "backend/model/frame_builder.h"
#include "backend/session/source.h"
#include "backend/sources/regions/layout.h"

enum {
    REGION_SUMS_MAX_REGIONS = 4096
};

struct region_sum {
    struct scope scope;
    struct region_sum *parent; /* or NULL */
    size_t place;              /* among the scopes of the frame that is being made */
    uint64_t calls;
    /* By counter: */
    struct reading *own; /* without the regions within it */
    struct spread *spreads;
};

struct region_sums;

/* Borrows the source, for notices, and the number that gives scopes their keys. */
struct region_sums *region_sums_new(struct source *source, uint64_t *next_key);
void region_sums_free(struct region_sums *sums);
/* Counter i from now on was matches[i] until now, or is new if that is SIZE_MAX. Without `matches`
 * all are new. */
void region_sums_set_counters(struct region_sums *sums, size_t width, const size_t *matches);

/* Adds the region if it is new. `parent` may be NULL. Past a limit, it says so and gives NULL. */
struct region_sum *region_sums_find(struct region_sums *sums, struct region_sum *parent,
                                    const char *name);
/* Adds a reading that holds only a status to each of the region's counters. */
void region_sums_mark(const struct region_sums *sums, struct region_sum *region,
                      enum status status);
/* Tells the user of a marker that was out of place. */
void region_sums_report(struct region_sums *sums, enum hwtop_fault fault, const char *name);
bool region_sums_are_empty(const struct region_sums *sums);

/* Moves the sums into a frame: the calls to the total, and a scope for each region if `has_rows`.
 * Each of those starts with `common`, which has a reading for each counter, or is NULL. */
void region_sums_take(struct region_sums *sums, struct frame_builder *builder, size_t calls_counter,
                      const struct reading *common, bool has_rows);
