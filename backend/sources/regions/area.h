/* The memory in which one thread of the target adds up its regions. The target can write all of it,
 * so each value is read once, and checked before it is used as an index or a text. */
#pragma once

#include "backend/sources/regions/region_sums.h"

/* What an area's slots hold. */
struct area_layout {
    uint32_t group_count, slot_count;
    struct hwtop_group groups[HWTOP_MAX_GROUPS];
    bool is_multiplexed[HWTOP_MAX_GROUPS];
    size_t counters[HWTOP_MAX_SLOTS]; /* in the schema, for the slots of events */
    bool lacks_groups;                /* they could not be opened for this thread */
};

struct region_area;

/* *fd is for the thread, and the caller closes it. NULL with errno set. `saw_start` says that the
 * thread can have passed no marker unseen. */
struct region_area *area_new(const struct area_layout *layout, bool saw_start, int *fd);
void area_free(struct region_area *area);

/* Has the thread add to the other half, unless the last one has yet to be taken. */
void area_switch_halves(struct region_area *area);
/* Has the thread give the area up at its next marker. */
void area_close(struct region_area *area);
/* After either, whether the thread has left the marker that it was in. */
bool area_is_settled(const struct region_area *area);

/* Adds the half that the thread has left to `sums`, and returns its calls. */
uint64_t area_take_half(struct region_area *area, struct region_sums *sums);
/* Whether the thread is within a region. Call it before the counters are read for the next one. */
bool area_look_at_open_region(struct region_area *area);
/* Gives that region what it has counted since the last marker, to be taken off when the thread adds
 * it. `now` has a value for each slot. */
void area_take_open_region(struct region_area *area, const uint64_t *now);
/* Adds both halves, as the thread will add no more, and returns their calls. */
uint64_t area_take_all(struct region_area *area, struct region_sums *sums, bool has_thread_ended);

/* Whether the thread has found its descriptors closed, or had no room for them. */
bool area_has_lost_counters(const struct region_area *area);
bool area_is_uncounted(const struct region_area *area);
