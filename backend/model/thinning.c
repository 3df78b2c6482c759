#include "backend/model/thinning.h"

#include "backend/model/waits.h"
#include "base/radix_sort.h"

#include <math.h>

enum {
    /* An entry takes as much memory as several stacks, with its copies in a view. */
    STACKS_PER_ENTRY = 4,
    /* So small a part of the limit is kept, that thinning is rare. */
    KEPT_ENTRY_PARTS = 4,
    KEPT_STACK_PARTS = 2,
    SIZE_ROUNDS = 4
};

struct rare_entry {
    uint64_t order; /* first, for radix_sort */
    union {
        struct profile_entry *entry;
        uint64_t padding;
    };
};

struct thinner {
    size_t event_count;
    GRand *random;
};

static bool has_too_many_entries(const struct sample_batch *batch, size_t entry_count)
{
    return batch->most_stacks && entry_count > batch->most_stacks / STACKS_PER_ENTRY;
}

bool thinning_is_due(const struct sample_batch *batch, const struct stacks *stacks,
                     size_t entry_count)
{
    return batch->stacks != stacks || has_too_many_entries(batch, entry_count);
}

/* The event whose samples these are: the first, or the last for a wait. */
static size_t sampled_event(const struct thinner *thinner, const struct profile_entry *entry)
{
    return entry->counts[thinner->event_count] ? 0 : thinner->event_count - 1;
}

static uint64_t samples_of(const struct thinner *thinner, const struct profile_entry *entry)
{
    return entry->counts[thinner->event_count + sampled_event(thinner, entry)];
}

/* The samples for each set, with which about `most` entries are left. Each round sees how much room
 * the entries that need no set leave to the others. */
static uint64_t choose_set_size(const struct thinner *thinner, const GPtrArray *entries,
                                size_t most)
{
    uint64_t size = UINT64_MAX;
    for (int round = 0; round < SIZE_ROUNDS; round++) {
        uint64_t rare_samples = 0;
        size_t room = most;
        for (guint i = 0; i < entries->len; i++) {
            const uint64_t samples = samples_of(thinner, entries->pdata[i]);
            rare_samples += samples < size ? samples : 0;
            room -= samples >= size && room > 1;
        }
        size = MIN(size, rare_samples / room + 1);
    }
    return size;
}

/* Views choose waits by their last frame, and count them in another event than running code. */
static bool may_share_set(const struct profile_entry *a, const struct profile_entry *b)
{
    const struct place *first = a->stack->location->place, *second = b->stack->location->place;
    return first == second || (!place_is_wait(first) && !place_is_wait(second));
}

/* Draws the entry that stands for the set, and gives it the counts of all. */
static struct profile_entry *merge_set(const struct thinner *thinner, const struct rare_entry *set,
                                       size_t count)
{
    const size_t event = sampled_event(thinner, set[0].entry);
    uint64_t weight = 0, samples = 0;
    for (size_t i = 0; i < count; i++) {
        weight += set[i].entry->counts[event];
        samples += samples_of(thinner, set[i].entry);
    }
    size_t drawn = 0;
    for (double left = g_rand_double(thinner->random) * (double)weight;
         drawn + 1 < count && (left -= (double)set[drawn].entry->counts[event]) >= 0;) {
        drawn++;
    }
    /* What was read with its samples grows in proportion, so its ratios stay its own. */
    uint64_t *counts = set[drawn].entry->counts;
    const long double factor = (long double)weight / (long double)MAX(counts[event], 1);
    for (size_t slot = 0; slot < 2 * thinner->event_count; slot++) {
        counts[slot] = (uint64_t)roundl((long double)counts[slot] * factor);
    }
    counts[event] = weight;
    counts[thinner->event_count + event] = samples;
    return set[drawn].entry;
}

static void thin_list(const struct thinner *thinner, struct entry_list *list, size_t most)
{
    GPtrArray *entries = list->entries;
    const uint64_t set_size = choose_set_size(thinner, entries, most);
    g_autoptr(GArray) rare =
        g_array_sized_new(false, false, sizeof(struct rare_entry), entries->len);
    guint kept = 0;
    for (guint i = 0; i < entries->len; i++) {
        struct profile_entry *entry = entries->pdata[i];
        if (samples_of(thinner, entry) >= set_size) {
            entries->pdata[kept++] = entry;
        } else {
            const struct location *location = entry->stack->location;
            const struct rare_entry ordered = {
                .order = (uint64_t)location->place->canonical->index << 32 | location->line,
                .entry = entry};
            g_array_append_val(rare, ordered);
        }
    }
    radix_sort(rare);
    const struct rare_entry *all = (const struct rare_entry *)rare->data;
    for (guint first = 0, end = 0; first < rare->len; first = end) {
        uint64_t samples = 0;
        while (end < rare->len && samples < set_size &&
               may_share_set(all[first].entry, all[end].entry)) {
            samples += samples_of(thinner, all[end++].entry);
        }
        entries->pdata[kept++] = merge_set(thinner, all + first, end - first);
        list->thinning = MAX(list->thinning, end - first > 1 ? samples : 0);
    }
    g_ptr_array_set_size(entries, (gint)kept);
}

static size_t count_entries(const struct entry_list *lists, size_t list_count, size_t longest)
{
    size_t count = 0;
    for (size_t i = 0; i < list_count; i++) {
        count += MIN(lists[i].entries->len, longest);
    }
    return count;
}

static void thin_lists(const struct thinner *thinner, struct entry_list *lists, size_t list_count,
                       size_t most)
{
    size_t longest = 1;
    for (size_t step = (size_t)1 << g_bit_storage(most); step > 0; step /= 2) {
        longest += count_entries(lists, list_count, longest + step) <= most ? step : 0;
    }
    for (size_t i = 0; i < list_count; i++) {
        if (lists[i].entries->len > longest) {
            thin_list(thinner, &lists[i], longest);
        }
    }
}

/* Those of the entries, and of all their callers. */
static size_t count_stacks(const struct stacks *stacks, const struct entry_list *lists,
                           size_t list_count)
{
    g_autofree bool *is_used = g_new0(bool, stacks->all->len + 1);
    for (size_t i = 0; i < list_count; i++) {
        for (guint k = 0; k < lists[i].entries->len; k++) {
            is_used[((const struct profile_entry *)lists[i].entries->pdata[k])->stack->index] =
                true;
        }
    }
    size_t count = 0;
    for (guint i = stacks->all->len; i-- > 0;) {
        const struct stack *stack = stacks->all->pdata[i];
        count += is_used[i];
        if (is_used[i] && stack->caller) {
            is_used[stack->caller->index] = true;
        }
    }
    return count;
}

void thinning_apply(const struct sample_batch *batch, const struct stacks *stacks,
                    size_t entry_count, struct entry_list *lists, size_t list_count)
{
    g_assert(batch->most_stacks > 0);
    /* The source may have renewed its stacks for the sake of its threads or objects. */
    if (!has_too_many_entries(batch, entry_count) && stacks->all->len < batch->most_stacks) {
        return;
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(stacks->all->len);
    const struct thinner thinner = {batch->event_count, random};
    const size_t most_stacks = batch->most_stacks / KEPT_STACK_PARTS;
    size_t most = batch->most_stacks / STACKS_PER_ENTRY / KEPT_ENTRY_PARTS;
    /* Stacks stay until the source renews them, so only then does their number matter. */
    while (most > 0) {
        thin_lists(&thinner, lists, list_count, most);
        const bool fits =
            batch->stacks == stacks || count_stacks(stacks, lists, list_count) <= most_stacks;
        most = fits ? 0 : MIN(most, count_entries(lists, list_count, SIZE_MAX)) / 2;
    }
}
