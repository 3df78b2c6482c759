/* The readings of each scope by bucket, and the slices that are summed from them.
 *
 * A row has a sparse vector for each bucket. Its keys are in blocks: one for each scope's serial,
 * with a group of fields for each operand. The total has its readings elsewhere, so its block has
 * the time for which each kind of scope was counted. */
#include "backend/model/history_parts.h"

enum reading_field {
    FIELD_VALUE,
    FIELD_ENABLED,
    FIELD_NOT_RUNNING, /* enabled less running */
    FIELD_SLIP,
    /* Of the first operand: the time of the frames that lacked the scope, before it ended. */
    FIELD_ABSENT,
    /* Plus a status other than STATUS_EXACT: the frames that had it as `missing`. */
    FIELD_MISSING = FIELD_ABSENT,
    FIELD_PEAK = FIELD_MISSING + STATUS_DENIED + 1, /* the value of such a reading; it comes last */
    FIELD_COUNT
};

static uint64_t block_size(const struct row_history *row_history)
{
    return MAX(row_history->operand_count, 1) * FIELD_COUNT;
}

static void write_reading(struct sparse_writer *writer, uint64_t key, const struct reading *reading)
{
    sparse_write(writer, key + FIELD_VALUE, reading->is_peak ? 0 : reading->value);
    sparse_write(writer, key + FIELD_ENABLED, reading->enabled);
    if (reading->enabled != reading->running || reading->slip_us || reading->missing) {
        sparse_write(writer, key + FIELD_NOT_RUNNING, reading->enabled - reading->running);
        sparse_write(writer, key + FIELD_SLIP, reading->slip_us);
        sparse_write(writer, key + FIELD_MISSING + reading->missing,
                     reading->missing != STATUS_EXACT);
    }
    if (reading->is_peak) {
        sparse_write(writer, key + FIELD_PEAK, reading->value);
    }
}

static void add_field(struct reading *reading, enum reading_field field, uint64_t value)
{
    if (field == FIELD_VALUE) {
        reading->value += value;
    } else if (field == FIELD_PEAK) {
        reading_add(reading, &(struct reading){.value = value, .is_peak = true});
    } else if (field == FIELD_ENABLED) {
        reading->enabled += value;
        reading->running += value;
    } else if (field == FIELD_NOT_RUNNING) {
        reading->running -= value;
    } else if (field == FIELD_SLIP) {
        reading_add_slip(reading, (uint32_t)MIN(value, UINT32_MAX));
    } else {
        reading->missing = MAX(reading->missing, (enum status)(field - FIELD_MISSING));
    }
}

void history_keep_scopes(struct history *history, const struct frame *frame)
{
    const uint64_t duration = frame->end - frame->start;
    unsigned kinds = 0;
    g_autoptr(GPtrArray) living = g_ptr_array_sized_new((guint)frame->scope_count);
    for (size_t i = 1; i < history->scopes->len; i++) {
        struct known_scope *known = scope_at(history, i);
        const bool is_in_frame = known->last_frame == history->frame_count;
        if (is_in_frame || !known->scope.ended) {
            known->life.end = frame->end;
            kinds |= is_in_frame ? SCOPE_BIT(known->scope.kind) : 0;
            g_ptr_array_add(living, known);
        }
    }
    for (size_t row = 0; living->len > 0 && row < history->row_histories->len; row++) {
        struct row_history *row_history = row_history_at(history, row);
        struct sparse_writer writer = {0};
        for (unsigned kind = SCOPE_PROCESS; kind <= SCOPE_REGION; kind++) {
            sparse_write(&writer, kind, kinds & SCOPE_BIT(kind) ? duration : 0);
        }
        for (size_t i = 0; i < living->len; i++) {
            const struct known_scope *known = living->pdata[i];
            const uint64_t key = known->serial * block_size(row_history);
            if (known->last_frame != history->frame_count) {
                sparse_write(&writer, key + FIELD_ABSENT, duration);
                continue;
            }
            const struct reading_sum *sum = row_history_sum(row_history, SUMS_LATEST, known->index);
            for (size_t operand = 0; operand < row_history->operand_count; operand++) {
                write_reading(&writer, key + operand * FIELD_COUNT, &sum->operands[operand]);
                row_history->scopes.peak_period |= sum->operands[operand].is_peak ? FIELD_COUNT : 0;
            }
        }
        sparse_list_add(&row_history->scopes, history->buckets->len - 1, sparse_finish(&writer));
    }
}

void history_keep_spreads(struct history *history, const struct frame *frame, size_t row)
{
    const struct row *derived = schema_row(frame->schema, row);
    if (!frame->spreads || derived->operand_count != 1) {
        return;
    }
    g_autoptr(GArray) set = g_array_new(false, false, sizeof(struct region_spread));
    for (size_t i = 1; i < frame->scope_count; i++) {
        const struct region_spread entry = {
            scope_at(history, g_array_index(history->indexes, size_t, i))->serial,
            frame_spreads(frame, i)[derived->operands[0]]};
        g_array_append_vals(set, &entry, entry.spread.calls > 0);
    }
    if (set->len == 0) {
        return;
    }
    spread_set_sort(set);
    struct row_history *row_history = row_history_at(history, row);
    spread_set_add(&row_history->spreads, set);
    if (history->detail_budget) {
        spread_list_add(&row_history->bucket_spreads, history->buckets->len - 1, set);
    }
}

struct call_costs history_call_costs(const struct history *history, size_t scope, size_t row)
{
    const struct spread spread =
        spread_set_find(row_history_at(history, row)->spreads, scope_at(history, scope)->serial);
    return value_call_costs(schema_row(history->schema, row), &spread);
}

static void hand_over_bucket(struct row_history *row_history, size_t bucket,
                             const GArray *handovers)
{
    const uint64_t size = block_size(row_history);
    g_autoptr(GBytes) vector = sparse_list_take(&row_history->scopes, bucket);
    g_autofree uint64_t *blocks = g_new0(uint64_t, (SCOPE_REGION + 1) * size); /* by kind */
    uint64_t serials[SCOPE_REGION + 1] = {0};
    struct sparse_writer writer = {0};
    const struct scope_handover *next = &g_array_index(handovers, struct scope_handover, 0);
    const struct scope_handover *end = next + handovers->len;
    for (struct sparse_reader reader = sparse_reader_of(vector); sparse_read(&reader);) {
        while (next < end && (next->from->serial + 1) * size <= reader.key) {
            next++;
        }
        if (next == end || reader.key < next->from->serial * size) {
            sparse_write(&writer, reader.key, reader.value);
        } else if (reader.key % size != FIELD_ABSENT) {
            uint64_t *field = &blocks[next->to->scope.kind * size + reader.key % size];
            *field = reader.key % FIELD_COUNT == FIELD_PEAK ? MAX(*field, reader.value)
                                                            : *field + reader.value;
            serials[next->to->scope.kind] = next->to->serial;
        }
    }
    sparse_list_add(&row_history->scopes, bucket, sparse_finish(&writer));
    for (size_t kind = 0; kind <= SCOPE_REGION; kind++) {
        for (uint64_t field = 0; field < size; field++) {
            sparse_write(&writer, serials[kind] * size + field, blocks[kind * size + field]);
        }
        sparse_list_add(&row_history->scopes, bucket, sparse_finish(&writer));
    }
}

void history_hand_over_scopes(struct history *history, const GArray *handovers)
{
    struct stretch lives = {UINT64_MAX, 0};
    for (size_t i = 0; i < handovers->len; i++) {
        const struct scope_handover *handover = &g_array_index(handovers, struct scope_handover, i);
        struct stretch *life = &scope_at(history, handover->to->index)->life;
        *life = stretch_join(*life, handover->from->life);
        lives = stretch_join(lives, handover->from->life);
    }
    for (size_t i = 0; history->detail_budget && i < history->buckets->len; i++) {
        const struct bucket *bucket = bucket_at(history, i);
        const bool has_them = bucket->end >= lives.start && bucket->start <= lives.end;
        for (size_t row = 0; has_them && row < history->row_histories->len; row++) {
            hand_over_bucket(row_history_at(history, row), i, handovers);
        }
    }
}

static void add_time(struct row_history *sums, enum scope_kind kind, uint64_t duration,
                     uint64_t bucket_end)
{
    /* Counting, once begun, goes on; so a part of a bucket is its last part. */
    if (sums->kind_durations[kind] == 0) {
        sums->kind_starts[kind] = bucket_end - MIN(duration, bucket_end);
    }
    sums->kind_durations[kind] += duration;
}

/* Leaves in each scope's `duration` the time for which it was absent. */
static void add_vector(const struct history *slice, struct row_history *sums, GBytes *vector,
                       uint64_t bucket_end)
{
    const uint64_t size = block_size(sums);
    size_t scope = 0;
    uint64_t block = 0;
    struct reading_sum *sum = NULL;
    for (struct sparse_reader reader = sparse_reader_of(vector); sparse_read(&reader);) {
        while (reader.key >= block + size && scope + 1 < slice->scopes->len) {
            block = scope_at(slice, ++scope)->serial * size;
            sum = row_history_sum(sums, SUMS_TOTALS, scope);
        }
        const uint64_t field = reader.key - block;
        if (field >= size) {
            continue; /* frames that went back in time hid it from the handover */
        }
        if (!sum) {
            add_time(sums, (enum scope_kind)field, reader.value, bucket_end);
        } else if (field == FIELD_ABSENT) {
            sum->duration += reader.value;
        } else {
            sum->frames = 1;
            add_field(&sum->operands[field / FIELD_COUNT], field % FIELD_COUNT, reader.value);
        }
    }
}

static void sum_row(const struct history *history, struct slot slot, size_t row,
                    struct history *slice)
{
    const struct row_history *kept = row_history_at(history, row);
    struct row_history *sums = row_history_at(slice, row);
    for (size_t i = slot.first; i < slot.first + slot.count; i++) {
        const struct reading_sum *total = row_history_sum(kept, SUMS_BUCKETS, i);
        reading_sum_add(row_history_sum(sums, SUMS_TOTALS, 0), total, sums->operand_count);
        add_time(sums, SCOPE_TOTAL, total->duration, bucket_at(history, i)->end);
        add_vector(slice, sums, sparse_list_at(&kept->scopes, i), bucket_at(history, i)->end);
        spread_set_add(&sums->spreads, spread_list_at(&kept->bucket_spreads, i));
    }
    /* A scope that was there and left no trace counted nothing. */
    for (size_t i = 1; i < slice->scopes->len; i++) {
        struct known_scope *known = scope_at(slice, i);
        struct reading_sum *sum = row_history_sum(sums, SUMS_TOTALS, i);
        const struct stretch counted = {sums->kind_starts[known->scope.kind], slice->span.end};
        sum->frames |= sums->kind_durations[known->scope.kind] > 0 &&
                       stretch_overlap(known->life, counted) > sum->duration;
        known->last_frame = sum->frames ? slice->frame_count : known->last_frame;
    }
    *row_history_sum(sums, SUMS_LATEST, 0) = *row_history_sum(sums, SUMS_TOTALS, 0);
}

struct history *history_slice(const struct history *history, struct stretch stretch)
{
    g_assert(history->detail_budget);
    const struct slot slot = history_slot(history, stretch);
    struct history *slice = history_copy_names(history);
    stretch = slot.count > 0 ? history_slot_stretch(history, slot) : stretch;
    const size_t phase = slot.count > 0 ? bucket_at(history, slot.first + slot.count - 1)->phase
                                        : history->phases->len;
    slice->is_slice = true;
    slice->span = (struct bucket){.start = stretch.start, .end = stretch.end, .phase = phase};
    slice->frame_count = history->frame_count + 1;
    scope_at(slice, 0)->last_frame = slice->frame_count;
    for (size_t i = 1; i < slice->scopes->len; i++) {
        struct known_scope *known = scope_at(slice, i);
        known->scope.ended &= known->life.end <= stretch.end;
    }
    for (size_t row = 0; row < slice->row_histories->len; row++) {
        sum_row(history, slot, row, slice);
    }
    return slice;
}

bool history_has_scope(const struct history *history, size_t scope)
{
    return !history->is_slice || scope_at(history, scope)->last_frame == history->frame_count;
}
