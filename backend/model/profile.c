#include "backend/model/profile.h"

#include "backend/model/notice.h"
#include "backend/model/thinning.h"
#include "base/hash.h"
#include "base/number.h"

#include <inttypes.h>

struct profile {
    size_t event_count, slot_count;
    const struct profile_derivation *derivation; /* or NULL, where each event has its own slot */
    bool keeps_samples, has_whole_stacks;

    struct stacks *stacks;
    struct arena memory; /* for the entries and the calls */
    GPtrArray *entries;
    GHashTable *entry_set; /* as of the last search */

    GPtrArray *calls;
    GHashTable *call_set;

    bool is_sampled;
    struct profile_totals totals;
};

static guint hash_entry(gconstpointer key)
{
    const struct profile_entry *entry = key;
    return hash_pair((uintptr_t)entry->stack, (uintptr_t)entry->thread);
}

static gboolean same_entry(gconstpointer first, gconstpointer second)
{
    const struct profile_entry *a = first, *b = second;
    return a->stack == b->stack && a->thread == b->thread;
}

static guint hash_site(gconstpointer key)
{
    const struct call_site *site = key;
    return hash_pair((uintptr_t)site->from, (uintptr_t)site->to);
}

static gboolean same_site(gconstpointer first, gconstpointer second)
{
    const struct call_site *a = first, *b = second;
    return a->from == b->from && a->to == b->to && a->is_from_recursion == b->is_from_recursion &&
           a->is_recursion == b->is_recursion;
}

struct profile *profile_new(size_t event_count)
{
    struct profile *profile = g_new(struct profile, 1);
    *profile = (struct profile){.event_count = event_count,
                                .slot_count = event_count,
                                .stacks = stacks_new(),
                                .entries = g_ptr_array_new(),
                                .entry_set = g_hash_table_new(hash_entry, same_entry),
                                .calls = g_ptr_array_new(),
                                .call_set = g_hash_table_new(hash_site, same_site)};
    return profile;
}

struct profile *profile_new_derived(size_t slot_count, const struct profile_derivation *derivation)
{
    struct profile *profile = profile_new(slot_count);
    profile->derivation = derivation;
    profile->keeps_samples = true;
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
    struct profile *profile = profile_new(1);
    profile_keep_samples(profile);
    profile->is_sampled = profile->has_whole_stacks = true;
    return profile;
}

void profile_free(struct profile *profile)
{
    g_hash_table_unref(profile->entry_set);
    g_ptr_array_unref(profile->entries);
    g_hash_table_unref(profile->call_set);
    g_ptr_array_unref(profile->calls);
    arena_clear(&profile->memory);
    stacks_unref(profile->stacks);
    g_free(profile);
}

bool profile_has_whole_stacks(const struct profile *profile)
{
    return profile->has_whole_stacks;
}

void profile_set_whole_stacks(struct profile *profile, bool has_whole_stacks)
{
    profile->has_whole_stacks = has_whole_stacks;
}

struct stacks *profile_stacks(const struct profile *profile)
{
    return profile->stacks;
}

struct profile_entry *profile_add(struct profile *profile, const struct stack *stack,
                                  const struct sampled_thread *thread)
{
    struct profile_entry *entry = arena_alloc(
        &profile->memory, sizeof(struct profile_entry) + profile->slot_count * sizeof(uint64_t));
    entry->stack = stack;
    entry->thread = thread;
    g_ptr_array_add(profile->entries, entry);
    return entry;
}

struct profile_entry *profile_find(struct profile *profile, const struct stack *stack,
                                   const struct sampled_thread *thread)
{
    for (size_t i = g_hash_table_size(profile->entry_set); i < profile->entries->len; i++) {
        g_hash_table_add(profile->entry_set, g_ptr_array_index(profile->entries, i));
    }
    const struct profile_entry wanted = {stack, thread};
    struct profile_entry *entry = g_hash_table_lookup(profile->entry_set, &wanted);
    return entry ? entry : profile_add(profile, stack, thread);
}

struct profile_call *profile_find_call(struct profile *profile, struct call_site site)
{
    g_assert(!profile->keeps_samples);
    struct profile_call *call = g_hash_table_lookup(profile->call_set, &site);
    if (!call) {
        call =
            arena_alloc(&profile->memory, sizeof *call + profile->event_count * sizeof(uint64_t));
        call->site = site;
        g_ptr_array_add(profile->calls, call);
        g_hash_table_add(profile->call_set, call);
    }
    return call;
}

size_t profile_call_count(const struct profile *profile)
{
    return profile->calls->len;
}

const struct profile_call *profile_call(const struct profile *profile, size_t index)
{
    return g_ptr_array_index(profile->calls, index);
}

static void take_shape(struct profile *profile, struct stacks *stacks, size_t event_count)
{
    g_assert(profile->is_sampled && profile->entries->len == 0);
    stacks_unref(profile->stacks);
    profile->stacks = stacks_ref(stacks);
    profile->event_count = event_count;
    profile->slot_count = 2 * event_count;
}

struct profile *profile_new_summed(struct stacks *stacks, size_t event_count,
                                   struct profile_totals totals)
{
    struct profile *profile = profile_new_sampled();
    take_shape(profile, stacks, event_count);
    profile->totals = totals;
    return profile;
}

void profile_count_sample(uint64_t *counts, const struct sample_batch *batch, size_t sample)
{
    const uint64_t *weights = sample_weights(batch, sample);
    for (size_t event = 0; event < batch->event_count; event++) {
        counts[event] += weights[event];
        counts[batch->event_count + event] += weights[event] != 0;
    }
}

static void add_entries(struct profile *sum, const struct stacks *stacks, const GPtrArray *entries)
{
    struct stack_copier copier = stack_copier_make(sum->stacks, stacks);
    for (guint i = 0; i < entries->len; i++) {
        const struct profile_entry *entry = entries->pdata[i];
        uint64_t *counts = profile_find(sum, stack_copier_copy(&copier, entry->stack),
                                        stacks_copy_thread(sum->stacks, entry->thread))
                               ->counts;
        for (size_t slot = 0; slot < sum->slot_count; slot++) {
            counts[slot] += entry->counts[slot];
        }
    }
    stack_copier_clear(&copier);
}

static void thin_out(struct profile *profile, const struct sample_batch *batch)
{
    struct entry_list list = {profile->entries, profile->totals.thinning};
    g_hash_table_remove_all(profile->entry_set);
    thinning_apply(batch, profile->stacks, profile->entries->len, &list, 1);
    profile->totals.thinning = list.thinning;
    struct profile *other = profile_new_summed(batch->stacks, batch->event_count, profile->totals);
    add_entries(other, profile->stacks, list.entries);
    const struct profile old = *profile;
    *profile = *other;
    *other = old;
    profile_free(other);
}

void profile_add_frame(struct profile *profile, const struct frame *frame)
{
    const struct sample_batch *batch = frame->samples;
    if (!batch) {
        return;
    }
    if (!stacks_are_related(profile->stacks, batch->stacks)) {
        take_shape(profile, batch->stacks, batch->event_count);
    } else if (thinning_is_due(batch, profile->stacks, profile->entries->len)) {
        thin_out(profile, batch);
    }
    g_assert(profile->event_count == batch->event_count);
    for (size_t i = 0; i < batch->count; i++) {
        const struct sample *sample = &batch->samples[i];
        profile_count_sample(profile_find(profile, sample->stack, sample->thread)->counts, batch,
                             i);
        profile->totals.samples += sample_is_of_first_event(batch, i);
    }
    profile->totals.duration += frame->end - frame->start;
    profile->totals.lost += batch->lost;
    profile->totals.throttled += batch->throttled;
}

void profile_add_profile(struct profile *sum, const struct profile *more)
{
    g_assert(sum->is_sampled && more->is_sampled && sum->slot_count == more->slot_count);
    add_entries(sum, more->stacks, more->entries);
    sum->totals.thinning = MAX(sum->totals.thinning, more->totals.thinning);
    sum->totals.samples += more->totals.samples;
    sum->totals.lost += more->totals.lost;
    sum->totals.throttled += more->totals.throttled;
}

const struct profile_totals *profile_totals(const struct profile *profile)
{
    return profile->is_sampled ? &profile->totals : NULL;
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
    if (profile->totals.thinning) {
        g_ptr_array_add(
            notices,
            notice_new(NOTICE_SAMPLING, NULL,
                       g_strdup_printf("rare stacks were thinned out to bound memory, so one may "
                                       "stand for %" PRIu64 " samples; --record keeps all",
                                       profile->totals.thinning)));
    }
}

size_t profile_event_count(const struct profile *profile)
{
    return profile->derivation ? profile->derivation->event_count : profile->event_count;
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
    const struct profile_derivation *derivation = profile->derivation;
    return derivation ? derivation->count(derivation, entry->counts, event, false)
                      : entry->counts[event];
}

uint64_t profile_samples(const struct profile *profile, const struct profile_entry *entry,
                         size_t event)
{
    g_assert(profile->keeps_samples);
    const struct profile_derivation *derivation = profile->derivation;
    return derivation ? derivation->count(derivation, entry->counts, event, true)
                      : entry->counts[profile->event_count + event];
}
