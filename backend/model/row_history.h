/* One row's sums of readings, for history. */
#pragma once

#include "backend/model/value.h"

/* The row's operands over some frames. */
struct tally {
    uint64_t duration, frames;
    struct reading operands[];
};

enum track_list {
    TRACK_LATEST, /* by scope */
    TRACK_TOTALS, /* by scope */
    TRACK_BUCKETS,
    TRACK_PHASES,
    TRACK_LIST_COUNT
};

struct track {
    size_t operand_count;
    uint64_t broken_down[SCOPE_CPU + 1]; /* by kind: how long the frames have had such scopes */
    GArray *lists[TRACK_LIST_COUNT];     /* struct tally, with its operands */
};

struct track *track_new(size_t operand_count);
struct track *track_copy(const struct track *track);
void track_free(struct track *track);

/* New tallies are empty. */
void track_resize(struct track *track, enum track_list list, size_t count);
/* Adds the tally at `from` to the one at `to`, or replaces that one. */
void track_merge(struct track *track, enum track_list list, size_t from, size_t to);
void track_move(struct track *track, enum track_list list, size_t from, size_t to);

/* The value over `count` tallies. If they hold no frame, it is STATUS_UNDEFINED at best. */
struct value track_value(const struct track *track, enum track_list list, size_t first,
                         size_t count, const struct schema *schema, const struct row *row);

static inline size_t track_tally_size(const struct track *track)
{
    return sizeof(struct tally) + track->operand_count * sizeof(struct reading);
}

static inline struct tally *track_tally(const struct track *track, enum track_list list,
                                        size_t index)
{
    return (void *)(track->lists[list]->data + index * track_tally_size(track));
}

static inline void tally_add(struct tally *sum, const struct tally *more, size_t operand_count)
{
    sum->duration += more->duration;
    sum->frames += more->frames;
    for (size_t i = 0; i < operand_count; i++) {
        reading_add(&sum->operands[i], &more->operands[i]);
    }
}
