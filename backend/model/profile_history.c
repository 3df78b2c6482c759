#include "backend/model/profile_history.h"

#include "backend/model/sparse.h"
#include "backend/model/thinning.h"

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
    GArray *whole;     /* uint64_t by key: the sum of all vectors */
    GArray *thinnings; /* uint64_t by vector, as in struct profile_totals; 0 past the end */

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

static struct profile_history *new_for(const struct sample_batch *batch, struct stretch span)
{
    struct entry_numbers *numbers = g_rc_box_new(struct entry_numbers);
    *numbers = (struct entry_numbers){stacks_ref(batch->stacks), profile_new(1)};
    struct profile_history *samples = g_new(struct profile_history, 1);
    *samples = (struct profile_history){.numbers = numbers,
                                        .event_count = batch->event_count,
                                        .span = span,
                                        .whole = new_sums(),
                                        .thinnings = g_array_new(false, true, sizeof(uint64_t)),
                                        .fresh = new_sums(),
                                        .fresh_entries = g_array_new(false, false, sizeof(size_t))};
    return samples;
}

struct profile_history *profile_history_new(const struct frame *frame)
{
    return new_for(frame->samples, (struct stretch){frame->start, frame->start});
}

struct profile_history *profile_history_copy(const struct profile_history *samples)
{
    struct profile_history *copy = g_memdup2(samples, sizeof *samples);
    copy->numbers = g_rc_box_acquire(samples->numbers);
    copy->vectors = sparse_list_copy(&samples->vectors);
    copy->whole = g_array_copy(samples->whole);
    copy->thinnings = g_array_copy(samples->thinnings);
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
    g_array_unref(samples->thinnings);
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
    return stacks_are_related(samples->numbers->stacks, batch->stacks);
}

/* The entry's counts in `fresh`, to which the caller must add a sample. */
static uint64_t *find_fresh(struct profile_history *samples, const struct stack *stack,
                            const struct sampled_thread *thread)
{
    struct profile *entries = samples->numbers->entries;
    uint64_t *number = profile_find(entries, stack, thread)->counts;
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
    return counts;
}

static void add_fresh(struct profile_history *samples, const struct sample_batch *batch,
                      size_t index)
{
    const struct sample *sample = &batch->samples[index];
    profile_count_sample(find_fresh(samples, sample->stack, sample->thread), batch, index);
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

static uint64_t thinning_of(const struct profile_history *samples, size_t bucket)
{
    return bucket < samples->thinnings->len ? sums_of(samples->thinnings)[bucket] : 0;
}

static void set_thinning(struct profile_history *samples, size_t bucket, uint64_t thinning)
{
    g_array_set_size(samples->thinnings, MAX(samples->thinnings->len, (guint)bucket + 1));
    sums_of(samples->thinnings)[bucket] = thinning;
}

/* The entries with their counts in that bucket, which are allocated in `memory`. */
static struct entry_list list_entries(const struct profile_history *samples, size_t bucket,
                                      struct arena *memory)
{
    const struct entry_list list = {g_ptr_array_new(), thinning_of(samples, bucket)};
    const size_t width = 2 * samples->event_count;
    struct sparse_reader reader = sparse_reader_of(sparse_list_at(&samples->vectors, bucket));
    struct profile_entry *entry = NULL;
    for (size_t first_key = 0; sparse_read(&reader);) {
        if (reader.key >= FIRST_ENTRY_KEY && (!entry || reader.key >= first_key + width)) {
            const size_t number = (reader.key - FIRST_ENTRY_KEY) / width;
            first_key = key_of_entry(samples, number);
            entry = arena_alloc(memory, sizeof *entry + width * sizeof *entry->counts);
            *entry = *profile_entry(samples->numbers->entries, number);
            g_ptr_array_add(list.entries, entry);
        }
        if (entry) {
            entry->counts[reader.key - first_key] = reader.value;
        }
    }
    return list;
}

static void copy_bucket(struct profile_history *to, const struct profile_history *from,
                        size_t bucket, struct entry_list list, struct stack_copier *copier)
{
    struct sparse_reader reader = sparse_reader_of(sparse_list_at(&from->vectors, bucket));
    while (sparse_read(&reader) && reader.key < FIRST_ENTRY_KEY) {
        sums_of(to->fresh)[reader.key] = reader.value;
    }
    for (guint i = 0; i < list.entries->len; i++) {
        const struct profile_entry *entry = list.entries->pdata[i];
        uint64_t *counts = find_fresh(to, stack_copier_copy(copier, entry->stack),
                                      stacks_copy_thread(copier->to, entry->thread));
        for (size_t slot = 0; slot < 2 * to->event_count; slot++) {
            counts[slot] += entry->counts[slot];
        }
    }
    keep_fresh(to, bucket);
    set_thinning(to, bucket, list.thinning);
}

/* It gets new numbers, so copies of it keep what they have. */
static void thin_out(struct profile_history *samples, const struct sample_batch *batch)
{
    const size_t count = samples->bucket_count + 1;
    struct arena memory = {0};
    g_autofree struct entry_list *lists = g_new(struct entry_list, count);
    for (size_t bucket = 0; bucket < count; bucket++) {
        lists[bucket] = list_entries(samples, bucket, &memory);
    }
    thinning_apply(batch, samples->numbers->stacks, profile_entry_count(samples->numbers->entries),
                   lists, count);
    struct profile_history *other = new_for(batch, samples->span);
    struct stack_copier copier = stack_copier_make(batch->stacks, samples->numbers->stacks);
    other->bucket_count = samples->bucket_count;
    for (size_t bucket = 0; bucket < count; bucket++) {
        copy_bucket(other, samples, bucket, lists[bucket], &copier);
        g_ptr_array_unref(lists[bucket].entries);
    }
    stack_copier_clear(&copier);
    arena_clear(&memory);
    const struct profile_history old = *samples;
    *samples = *other;
    *other = old;
    profile_history_free(other);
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
    if (thinning_is_due(batch, samples->numbers->stacks,
                        profile_entry_count(samples->numbers->entries))) {
        thin_out(samples, batch);
    }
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
    const uint64_t thinning = thinning_of(samples, from);
    if (thinning) {
        set_thinning(samples, from, 0);
        set_thinning(samples, to, MAX(thinning, thinning_of(samples, to)));
    }
}

size_t profile_history_size(const struct profile_history *samples)
{
    return samples->vectors.bytes;
}

struct stretch profile_history_span(const struct profile_history *samples)
{
    return samples->span;
}

/* The buckets of a slot, or all others. */
struct bucket_choice {
    struct slot slot;
    bool is_outside;
};

static bool is_chosen(struct bucket_choice choice, size_t bucket)
{
    return (bucket >= choice.slot.first && bucket - choice.slot.first < choice.slot.count) !=
           choice.is_outside;
}

/* Sums the chosen vectors, or takes the others from the whole, whichever reads less. */
static uint64_t *sum_vectors(const struct profile_history *samples, struct bucket_choice choice)
{
    size_t bytes = 0;
    for (size_t bucket = 0; bucket <= samples->bucket_count; bucket++) {
        GBytes *vector = sparse_list_at(&samples->vectors, bucket);
        bytes += vector && is_chosen(choice, bucket) ? g_bytes_get_size(vector) : 0;
    }
    const bool subtracts = bytes > samples->vectors.bytes / 2;
    const size_t size = samples->whole->len * sizeof(uint64_t);
    uint64_t *sums = subtracts ? g_memdup2(samples->whole->data, size) : g_malloc0(size);
    for (size_t bucket = 0; bucket <= samples->bucket_count; bucket++) {
        if (is_chosen(choice, bucket) != subtracts) {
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

static struct profile *sum_buckets(const struct profile_history *samples,
                                   struct bucket_choice choice)
{
    const bool has_all = choice.is_outside && choice.slot.count == 0;
    g_autofree uint64_t *part = has_all ? NULL : sum_vectors(samples, choice);
    const uint64_t *sums = has_all ? sums_of(samples->whole) : part;
    struct profile_totals totals = {.samples = sums[KEY_OF_SAMPLES],
                                    .lost = sums[KEY_OF_LOST],
                                    .throttled = sums[KEY_OF_THROTTLED],
                                    .duration = sums[KEY_OF_DURATION]};
    for (size_t bucket = 0; bucket < samples->thinnings->len; bucket++) {
        if (is_chosen(choice, bucket)) {
            totals.thinning = MAX(totals.thinning, thinning_of(samples, bucket));
        }
    }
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

struct profile *profile_history_sum(const struct profile_history *samples, struct slot slot)
{
    return sum_buckets(samples, (struct bucket_choice){slot, false});
}

struct profile *profile_history_sum_outside(const struct profile_history *samples, struct slot slot)
{
    return sum_buckets(samples, (struct bucket_choice){slot, true});
}
