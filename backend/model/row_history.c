#include "backend/model/row_history.h"

#include <math.h>
#include <string.h>

struct track *track_new(size_t operand_count)
{
    struct track *track = g_new0(struct track, 1);
    track->operand_count = operand_count;
    for (size_t list = 0; list < TRACK_LIST_COUNT; list++) {
        track->lists[list] = g_array_new(false, true, (guint)track_tally_size(track));
    }
    return track;
}

struct track *track_copy(const struct track *track)
{
    struct track *copy = track_new(track->operand_count);
    memcpy(copy->broken_down, track->broken_down, sizeof copy->broken_down);
    for (size_t list = 0; list < TRACK_LIST_COUNT; list++) {
        g_array_append_vals(copy->lists[list], track->lists[list]->data, track->lists[list]->len);
    }
    return copy;
}

void track_free(struct track *track)
{
    for (size_t list = 0; list < TRACK_LIST_COUNT; list++) {
        g_array_unref(track->lists[list]);
    }
    g_free(track);
}

void track_resize(struct track *track, enum track_list list, size_t count)
{
    g_array_set_size(track->lists[list], (guint)count);
}

void track_merge(struct track *track, enum track_list list, size_t from, size_t to)
{
    tally_add(track_tally(track, list, to), track_tally(track, list, from), track->operand_count);
}

void track_move(struct track *track, enum track_list list, size_t from, size_t to)
{
    memmove(track_tally(track, list, to), track_tally(track, list, from), track_tally_size(track));
}

struct value track_value(const struct track *track, enum track_list list, size_t first,
                         size_t count, const struct schema *schema, const struct row *row)
{
    struct reading operands[ROW_MAX_OPERANDS];
    memset(operands, 0, track->operand_count * sizeof *operands);
    uint64_t duration = 0;
    uint64_t frames = 0;
    for (size_t index = first; index < first + count; index++) {
        const struct tally *tally = track_tally(track, list, index);
        duration += tally->duration;
        frames += tally->frames;
        for (size_t i = 0; i < track->operand_count; i++) {
            reading_add(&operands[i], &tally->operands[i]);
        }
    }
    if (frames == 0) {
        return (struct value){.rate = NAN,
                              .coverage = NAN,
                              .status = MAX(STATUS_UNDEFINED, schema_row_status(schema, row))};
    }
    return value_of_operands(schema, row, operands, duration);
}
