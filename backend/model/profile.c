#include "backend/model/profile.h"

#include "backend/model/notice.h"

#include <inttypes.h>
#include <string.h>

/* The samples at one place, and the entry that holds them. */
struct place_sum {
    struct profile_entry *entry; /* NULL until the first */
    const char *symbol;          /* the place's, when that entry was found */
    uint64_t events, samples;
};

struct profile {
    size_t event_count, slot_count;
    size_t *slots; /* or NULL, where each event has its own */
    bool keeps_samples;

    GPtrArray *entries;
    GHashTable *by_name; /* a set of the entries, as of the last search */
    GStringChunk *objects;

    /* Of a sampled profile. */
    GArray *by_place; /* struct place_sum; NULL in other profiles */
    uint64_t rename_count;
    struct profile_totals totals;
};

static guint hash_entry(gconstpointer key)
{
    const struct profile_entry *entry = key;
    return g_str_hash(entry->symbol) * 31 + g_str_hash(entry->object);
}

static gboolean same_entry(gconstpointer first, gconstpointer second)
{
    const struct profile_entry *a = first, *b = second;
    return g_str_equal(a->symbol, b->symbol) && g_str_equal(a->object, b->object);
}

struct profile *profile_new(size_t event_count)
{
    struct profile *profile = g_new(struct profile, 1);
    *profile = (struct profile){.event_count = event_count,
                                .slot_count = event_count,
                                .entries = g_ptr_array_new_with_free_func(g_free),
                                .by_name = g_hash_table_new(hash_entry, same_entry),
                                .objects = g_string_chunk_new(4096)};
    return profile;
}

struct profile *profile_new_packed(size_t event_count, size_t *slots)
{
    struct profile *profile = profile_new(event_count);
    profile->slots = slots;
    profile->slot_count = 0;
    for (size_t i = 0; i < event_count; i++) {
        profile->slot_count = MAX(profile->slot_count, slots[i] + 1);
    }
    return profile;
}

void profile_keep_samples(struct profile *profile)
{
    g_assert(profile->entries->len == 0 && !profile->keeps_samples);
    profile->keeps_samples = true;
    profile->slot_count *= 2;
}

bool profile_keeps_samples(const struct profile *profile)
{
    return profile->keeps_samples;
}

struct profile *profile_new_sampled(void)
{
    struct profile *profile = profile_new(SAMPLED_COUNTS);
    profile->by_place = g_array_new(false, true, sizeof(struct place_sum));
    return profile;
}

void profile_free(struct profile *profile)
{
    g_hash_table_unref(profile->by_name);
    g_ptr_array_unref(profile->entries);
    g_string_chunk_free(profile->objects);
    g_clear_pointer(&profile->by_place, g_array_unref);
    g_free(profile->slots);
    g_free(profile);
}

struct profile_entry *profile_add(struct profile *profile, const char *symbol, const char *object)
{
    GPtrArray *entries = profile->entries;
    const char *last = entries->len > 0 ? profile_entry(profile, entries->len - 1)->object : NULL;
    const size_t size = sizeof(struct profile_entry) + profile->slot_count * sizeof(uint64_t);
    const size_t symbol_size = strlen(symbol) + 1;
    struct profile_entry *entry = g_malloc0(size + symbol_size);
    entry->symbol = memcpy((char *)entry + size, symbol, symbol_size);
    entry->object =
        g_strcmp0(last, object) == 0 ? last : g_string_chunk_insert_const(profile->objects, object);
    g_ptr_array_add(entries, entry);
    return entry;
}

struct profile_entry *profile_find(struct profile *profile, const char *symbol, const char *object)
{
    for (size_t i = g_hash_table_size(profile->by_name); i < profile->entries->len; i++) {
        g_hash_table_add(profile->by_name, g_ptr_array_index(profile->entries, i));
    }
    const struct profile_entry wanted = {symbol, object};
    struct profile_entry *entry = g_hash_table_lookup(profile->by_name, &wanted);
    return entry ? entry : profile_add(profile, symbol, object);
}

/* Moves a place's samples to the entry of the name that the place has now. */
static void follow_name(struct profile *profile, struct place_sum *sum, const struct place *place)
{
    if (sum->entry) {
        sum->entry->counts[SAMPLED_EVENTS] -= sum->events;
        sum->entry->counts[SAMPLED_SAMPLES] -= sum->samples;
    }
    sum->symbol = place->symbol;
    sum->entry = profile_find(profile, place->symbol, place->object);
    sum->entry->counts[SAMPLED_EVENTS] += sum->events;
    sum->entry->counts[SAMPLED_SAMPLES] += sum->samples;
}

void profile_add_frame(struct profile *profile, const struct frame *frame)
{
    const struct sample_batch *batch = frame->samples;
    if (!batch) {
        return;
    }
    const GPtrArray *places = batch->places->all;
    g_assert(profile->by_place && profile->by_place->len <= places->len);
    g_array_set_size(profile->by_place, places->len);
    for (size_t i = 0; profile->rename_count != batch->places->rename_count && i < places->len;
         i++) {
        struct place_sum *sum = &g_array_index(profile->by_place, struct place_sum, i);
        const struct place *place = places->pdata[i];
        if (sum->entry && sum->symbol != place->symbol) {
            follow_name(profile, sum, place);
        }
    }
    profile->rename_count = batch->places->rename_count;
    for (const struct sample *sample = batch->samples; sample < batch->samples + batch->count;
         sample++) {
        struct place_sum *sum =
            &g_array_index(profile->by_place, struct place_sum, sample->place->index);
        if (!sum->entry) {
            follow_name(profile, sum, sample->place);
        }
        sum->events += sample->weight;
        sum->samples++;
        sum->entry->counts[SAMPLED_EVENTS] += sample->weight;
        sum->entry->counts[SAMPLED_SAMPLES]++;
    }
    profile->totals.samples += batch->count;
    profile->totals.lost += batch->lost;
    profile->totals.throttled += batch->throttled;
}

const struct profile_totals *profile_totals(const struct profile *profile)
{
    return profile->by_place ? &profile->totals : NULL;
}

void profile_add_notices(const struct profile *profile, GPtrArray *notices)
{
    if (profile->totals.lost) {
        g_ptr_array_add(
            notices, notice_new(NOTICE_SAMPLING, NULL,
                                g_strdup_printf("%" PRIu64 " samples were lost, so shares may be "
                                                "off; take fewer with hwtop hot --period N",
                                                profile->totals.lost)));
    }
    if (profile->totals.throttled) {
        g_ptr_array_add(
            notices,
            notice_new(NOTICE_SAMPLING, NULL,
                       g_strdup_printf("the kernel throttled sampling %" PRIu64 " times, so "
                                       "shares may be off; take fewer samples with hwtop "
                                       "hot --period N",
                                       profile->totals.throttled)));
    }
}

size_t profile_event_count(const struct profile *profile)
{
    return profile->event_count;
}

size_t profile_entry_count(const struct profile *profile)
{
    return profile->entries->len;
}

const struct profile_entry *profile_entry(const struct profile *profile, size_t index)
{
    return g_ptr_array_index(profile->entries, index);
}

uint64_t profile_count(const struct profile *profile, const struct profile_entry *entry,
                       size_t event)
{
    return entry->counts[profile->slots ? profile->slots[event] : event];
}

uint64_t profile_samples(const struct profile *profile, const struct profile_entry *entry,
                         size_t event)
{
    g_assert(profile->keeps_samples);
    return entry
        ->counts[profile->slot_count / 2 + (profile->slots ? profile->slots[event] : event)];
}

const char *profile_short_object(const struct profile_entry *entry)
{
    const char *slash = strrchr(entry->object, '/');
    return slash ? slash + 1 : entry->object;
}
