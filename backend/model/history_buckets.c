/* Which frames share a bucket. The latest `recent_count` have one each. Older ones lie on a grid
 * whose width doubles, so that they stay alike in length; towards the focus, that grid gets finer
 * again. While the details take too much memory, `recent_count` falls, and all widths grow. */
#include "backend/model/history_parts.h"

enum {
    LEAST_RECENT_BUCKETS = 8,
    /* The buckets whose distance from the focus is between d and 2 d, as a part of the recent. */
    FOCUS_SHARE = 8,
    DISTANCE_DOUBLINGS = 64
};

static bool is_edge(struct stretch stretch, uint64_t position)
{
    return stretch.start < stretch.end && (position == stretch.start || position == stretch.end);
}

/* The log2 of how wide a merged bucket may be there, for the focus's sake. */
static unsigned shift_near_focus(const struct history *history, struct bucket bucket)
{
    const struct stretch focus = history->focus;
    const uint64_t distance = bucket.start >= focus.end   ? bucket.start - focus.end
                              : bucket.end <= focus.start ? focus.start - bucket.end
                                                          : 0;
    const uint64_t width = MAX((focus.end - focus.start) / history->recent_count,
                               distance / (history->recent_count / FOCUS_SHARE));
    return g_bit_storage(width) - 1;
}

static void move_bucket(struct history *history, size_t from, size_t to, bool joins)
{
    for (size_t row = 0; from != to && row < history->row_histories->len; row++) {
        struct row_history *row_history = row_history_at(history, row);
        (joins ? row_history_merge : row_history_move)(row_history, SUMS_BUCKETS, from, to);
        sparse_list_move(&row_history->scopes, from, to);
        spread_list_move(&row_history->bucket_spreads, from, to);
    }
    if (history->samples) {
        profile_history_move(history->samples, from, to);
    }
}

static void coarsen(struct history *history)
{
    const size_t old_count = history->buckets->len - history->recent_count;
    const size_t grid_count = history->recent_count * 3 / 4;
    const bool has_focus = history->focus.start < history->focus.end;
    const size_t most =
        grid_count + (has_focus ? DISTANCE_DOUBLINGS * history->recent_count / FOCUS_SHARE : 0);
    const uint64_t origin = bucket_at(history, 0)->start;
    const uint64_t span = bucket_at(history, old_count - 1)->start - origin;
    const unsigned grid_shift = g_bit_storage(span / grid_count);
    size_t kept = 0;
    uint64_t margin = 0; /* the time in the merged bucket's phase, less that in other phases */
    for (size_t i = 0; i < history->buckets->len; i++) {
        const struct bucket bucket = *bucket_at(history, i);
        const uint64_t length = bucket.end - bucket.start;
        struct bucket *last = bucket_at(history, kept > 0 ? kept - 1 : 0);
        const unsigned shift =
            has_focus ? MIN(grid_shift, shift_near_focus(history, bucket)) : grid_shift;
        const bool shares_cell =
            (bucket.start - origin) >> shift == (last->start - origin) >> shift &&
            !is_edge(history->focus, bucket.start) && !is_edge(history->kept, bucket.start) &&
            !is_edge(history->baseline, bucket.start) &&
            (!history->parts_phases || last->phase == bucket.phase);
        /* Frames that go back in time fit no grid, so past the limit all old buckets join. */
        const bool joins = kept > 0 && i < old_count && (shares_cell || kept > most);
        if (joins) {
            const bool agrees = last->phase == bucket.phase;
            last->end = bucket.end;
            last->is_merged = true;
            last->phase = length > margin ? bucket.phase : last->phase;
            margin = agrees ? margin + length : MAX(margin, length) - MIN(margin, length);
        } else {
            *bucket_at(history, kept++) = bucket;
            margin = length;
        }
        move_bucket(history, i, kept - 1, joins);
    }
    g_array_set_size(history->buckets, (guint)kept);
    history_resize_rows(history);
    history->bucket_limit =
        MAX(2 * history->recent_count, has_focus ? kept + history->recent_count / 4 : 0);
}

size_t history_detail_size(const struct history *history)
{
    size_t size = history->samples ? profile_history_size(history->samples) : 0;
    for (size_t row = 0; row < history->row_histories->len; row++) {
        const struct row_history *row_history = row_history_at(history, row);
        size += row_history->scopes.bytes + row_history->bucket_spreads.bytes;
    }
    return size;
}

void history_make_room(struct history *history)
{
    if (history->buckets->len >= history->bucket_limit &&
        history->buckets->len > history->recent_count) {
        coarsen(history);
    }
    const size_t budget = history->detail_budget;
    if (budget && history->recent_count < HISTORY_RECENT_BUCKETS &&
        history_detail_size(history) < budget / 2) {
        history->recent_count++;
    }
    while (budget && history_detail_size(history) > budget &&
           history->recent_count > LEAST_RECENT_BUCKETS) {
        history->recent_count = MAX(history->recent_count * 7 / 8, LEAST_RECENT_BUCKETS);
        if (history->buckets->len > history->recent_count) {
            coarsen(history);
        }
    }
}

void history_set_focus(struct history *history, struct stretch focus, struct stretch kept)
{
    history->focus = focus;
    history->kept = kept;
}

void history_set_baseline(struct history *history, struct stretch baseline)
{
    history->baseline = baseline;
}

void history_part_phases(struct history *history)
{
    history->parts_phases = true;
}

size_t history_bucket_count(const struct history *history)
{
    return history->buckets->len;
}

struct bucket history_bucket(const struct history *history, size_t bucket)
{
    return *bucket_at(history, bucket);
}

struct slot history_slot(const struct history *history, struct stretch stretch)
{
    struct slot slot = {0, 0};
    for (size_t i = 0; i < history->buckets->len; i++) {
        const struct bucket *bucket = bucket_at(history, i);
        /* A bucket of no length belongs with the next, unless it is at the end. */
        const bool is_at_end = bucket->start == stretch.end && stretch.end == history->span.end;
        if (stretch_overlap(bucket_stretch(*bucket), stretch) > 0 ||
            stretch_holds(stretch, bucket->start) || is_at_end) {
            slot.first = slot.count > 0 ? slot.first : i;
            slot.count = i + 1 - slot.first;
        }
    }
    return slot;
}

struct stretch history_slot_stretch(const struct history *history, struct slot slot)
{
    g_assert(slot.count > 0);
    return stretch_join(bucket_stretch(*bucket_at(history, slot.first)),
                        bucket_stretch(*bucket_at(history, slot.first + slot.count - 1)));
}
