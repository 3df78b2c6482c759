#include "backend/model/profile_history.h"

#include "backend/model/sparse.h"

#include <string.h>

/* The keys of a bucket's vector. After these come the counts of each entry, as in a profile. */
enum {
    KEY_OF_SAMPLES,
    KEY_OF_LOST,
    KEY_OF_THROTTLED,
    KEY_OF_DURATION,
    FIRST_ENTRY_KEY
};

/* What copies share. It only grows. */
struct entry_numbers {
    struct stacks *stacks;
    struct profile *entries; /* the count of each is its index plus 1 */
};

struct profile_history {
    struct entry_numbers *numbers;
    size_t event_count;
    struct stretch span;
    size_t bucket_count;
    /* By bucket, and then one of the samples that are later than the last bucket. */
    struct sparse_list vectors;
    GArray *whole; /* uint64_t by key: the sum of all vectors */

    /* Of the samples that are being added; otherwise zeroes, and empty. */
    GArray *fresh;         /* uint64_t by key */
    GArray *fresh_entries; /* size_t: their indexes, one for each sample that first met one */
};

static size_t key_of_entry(const struct profile_history *samples, size_t entry)
{
    return FIRST_ENTRY_KEY + entry * 2 * samples->event_count;
}

static GArray *new_sums(void)
{
    return g_array_set_size(g_array_new(false, true, sizeof(uint64_t)), FIRST_ENTRY_KEY);
}

static uint64_t *sums_of(const GArray *array)
{
    return &g_array_index(array, uint64_t, 0);
}

struct profile_history *profile_history_new(const struct frame *frame)
{
    struct entry_numbers *numbers = g_rc_box_new(struct entry_numbers);
    *numbers = (struct entry_numbers){stacks_ref(frame->samples->stacks), profile_new(1)};
    struct profile_history *samples = g_new(struct profile_history, 1);
    *samples = (struct profile_history){.numbers = numbers,
                                        .event_count = frame->samples->event_count,
                                        .span = {frame->start, frame->start},
                                        .whole = new_sums(),
                                        .fresh = new_sums(),
                                        .fresh_entries = g_array_new(false, false, sizeof(size_t))};
    return samples;
}

struct profile_history *profile_history_copy(const struct profile_history *samples)
{
    struct profile_history *copy = g_memdup2(samples, sizeof *samples);
    copy->numbers = g_rc_box_acquire(samples->numbers);
    copy->vectors = sparse_list_copy(&samples->vectors);
    copy->whole = g_array_copy(samples->whole);
    copy->fresh = new_sums();
    copy->fresh_entries = g_array_copy(samples->fresh_entries);
    return copy;
}

static void clear_numbers(void *data)
{
    struct entry_numbers *numbers = data;
    profile_free(numbers->entries);
    stacks_unref(numbers->stacks);
}

void profile_history_free(struct profile_history *samples)
{
    g_rc_box_release_full(samples->numbers, clear_numbers);
    sparse_list_clear(&samples->vectors);
    g_array_unref(samples->whole);
    g_array_unref(samples->fresh);
    g_array_unref(samples->fresh_entries);
    g_free(samples);
}

const struct stacks *profile_history_stacks(const struct profile_history *samples)
{
    return samples->numbers->stacks;
}

bool profile_history_takes(const struct profile_history *samples, const struct sample_batch *batch)
{
    return samples->numbers->stacks == batch->stacks;
}

static void add_fresh(struct profile_history *samples, const struct sample_batch *batch,
                      size_t index)
{
    struct profile *entries = samples->numbers->entries;
    const struct sample *sample = &batch->samples[index];
    uint64_t *number = profile_find(entries, sample->stack, sample->thread)->counts;
    *number = *number ? *number : profile_entry_count(entries);
    const size_t entry = *number - 1;
    if (key_of_entry(samples, entry + 1) > samples->fresh->len) {
        const size_t key_count = key_of_entry(samples, profile_entry_count(entries));
        g_array_set_size(samples->fresh, (guint)key_count);
        g_array_set_size(samples->whole, (guint)key_count);
    }
    uint64_t *counts = sums_of(samples->fresh) + key_of_entry(samples, entry);
    /* A sample has a weight in the first event, or else it is a wait and has one in the last. */
    if (counts[samples->event_count] == 0 && counts[2 * samples->event_count - 1] == 0) {
        g_array_append_val(samples->fresh_entries, entry);
    }
    profile_count_sample(counts, batch, index);
    sums_of(samples->fresh)[KEY_OF_SAMPLES] += sample_is_of_first_event(batch, index);
}

static void write_fresh(struct profile_history *samples, struct sparse_writer *writer, size_t first,
                        size_t end)
{
    uint64_t *fresh = sums_of(samples->fresh);
    for (size_t key = first; key < end; key++) {
        sparse_write(writer, key, fresh[key]);
        sums_of(samples->whole)[key] += fresh[key];
        fresh[key] = 0;
    }
}

static int compare_indexes(const void *left, const void *right)
{
    const size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return (a > b) - (a < b);
}

static void keep_fresh(struct profile_history *samples, size_t bucket)
{
    struct sparse_writer writer = {0};
    write_fresh(samples, &writer, 0, FIRST_ENTRY_KEY);
    g_array_sort(samples->fresh_entries, compare_indexes);
    for (size_t i = 0; i < samples->fresh_entries->len; i++) {
        const size_t entry = g_array_index(samples->fresh_entries, size_t, i);
        write_fresh(samples, &writer, key_of_entry(samples, entry),
                    key_of_entry(samples, entry + 1));
    }
    g_array_set_size(samples->fresh_entries, 0);
    sparse_list_add(&samples->vectors, bucket, sparse_finish(&writer));
}

void profile_history_add(struct profile_history *samples, const struct frame *frame,
                         const GArray *buckets)
{
    const struct sample_batch *batch = frame->samples;
    const size_t last = buckets->len - 1;
    /* What was later than the last bucket is in this one, even if the older were merged since. */
    profile_history_move(samples, samples->bucket_count, last);
    samples->bucket_count = buckets->len;
    if (!batch) {
        return;
    }
    g_assert(profile_history_takes(samples, batch) && samples->event_count == batch->event_count);
    samples->span.end = frame->end;
    size_t left = batch->count;
    for (size_t bucket = last + 1; left > 0 || bucket >= last; bucket--) {
        const uint64_t start =
            bucket > last ? frame->end + 1 : g_array_index(buckets, struct bucket, bucket).start;
        const bool is_oldest = bucket == 0 || (bucket <= last && start <= samples->span.start);
        while (left > 0 && (is_oldest || batch->samples[left - 1].time >= start)) {
            add_fresh(samples, batch, --left);
        }
        if (bucket == last) {
            sums_of(samples->fresh)[KEY_OF_LOST] = batch->lost;
            sums_of(samples->fresh)[KEY_OF_THROTTLED] = batch->throttled;
            sums_of(samples->fresh)[KEY_OF_DURATION] = frame->end - frame->start;
        }
        keep_fresh(samples, bucket);
        if (is_oldest) {
            break;
        }
    }
}

void profile_history_move(struct profile_history *samples, size_t from, size_t to)
{
    sparse_list_move(&samples->vectors, from, to);
}

size_t profile_history_size(const struct profile_history *samples)
{
    return samples->vectors.bytes;
}

struct stretch profile_history_span(const struct profile_history *samples)
{
    return samples->span;
}

static bool is_in(const struct slot *slot, size_t bucket)
{
    return bucket >= slot->first && bucket - slot->first < slot->count;
}

/* Sums the slot's vectors, or takes the others from the whole, whichever reads less. */
static uint64_t *sum_slot(const struct profile_history *samples, const struct slot *slot)
{
    size_t bytes = 0;
    for (size_t i = 0; i < slot->count; i++) {
        GBytes *vector = sparse_list_at(&samples->vectors, slot->first + i);
        bytes += vector ? g_bytes_get_size(vector) : 0;
    }
    const bool subtracts = bytes > samples->vectors.bytes / 2;
    const size_t size = samples->whole->len * sizeof(uint64_t);
    uint64_t *sums = subtracts ? g_memdup2(samples->whole->data, size) : g_malloc0(size);
    for (size_t bucket = 0; bucket <= samples->bucket_count; bucket++) {
        if (is_in(slot, bucket) != subtracts) {
            struct sparse_reader reader =
                sparse_reader_of(sparse_list_at(&samples->vectors, bucket));
            while (sparse_read(&reader)) {
                sums[reader.key] += subtracts ? -reader.value : reader.value;
            }
        }
    }
    return sums;
}

static bool are_zeroes(const uint64_t *sums, size_t count)
{
    while (count > 0 && sums[count - 1] == 0) {
        count--;
    }
    return count == 0;
}

struct profile *profile_history_sum(const struct profile_history *samples, const struct slot *slot)
{
    g_autofree uint64_t *part = slot ? sum_slot(samples, slot) : NULL;
    const uint64_t *sums = slot ? part : sums_of(samples->whole);
    const struct profile_totals totals = {sums[KEY_OF_SAMPLES], sums[KEY_OF_LOST],
                                          sums[KEY_OF_THROTTLED], sums[KEY_OF_DURATION]};
    struct profile *profile =
        profile_new_summed(samples->numbers->stacks, samples->event_count, totals);
    const size_t width = 2 * samples->event_count;
    for (size_t i = 0; key_of_entry(samples, i) < samples->whole->len; i++) {
        const uint64_t *counts = sums + key_of_entry(samples, i);
        if (!are_zeroes(counts, width)) {
            const struct profile_entry *entry = profile_entry(samples->numbers->entries, i);
            memcpy(profile_add(profile, entry->stack, entry->thread)->counts, counts,
                   width * sizeof *counts);
        }
    }
    return profile;
}
