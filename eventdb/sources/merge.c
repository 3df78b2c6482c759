#include "eventdb/sources/merge.h"

#include "base/text.h"
#include "eventdb/core_edit.h"

#include <string.h>

/* Maps each code to a list of the older events that have it. */
static GHashTable *index_by_code(const struct core *core, guint count)
{
    GHashTable *by_code =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < count; i++) {
        struct event *event = core->events->pdata[i];
        if (event->has_code && !event->pmu) {
            if (!g_hash_table_contains(by_code, &event->code)) {
                g_hash_table_insert(by_code, &event->code, g_ptr_array_new());
            }
            g_ptr_array_add(g_hash_table_lookup(by_code, &event->code), event);
        }
    }
    return by_code;
}

static struct event *find_same_encoding(const GPtrArray *same_code, const struct event *event)
{
    for (guint i = 0; i < same_code->len; i++) {
        struct event *older = same_code->pdata[i];
        if (older->umask == event->umask && text_equal_caseless(older->terms, event->terms)) {
            return older;
        }
    }
    return NULL;
}

/* The kernel constrains most events by their code alone. */
static void take_constraints(const struct core *core, struct event *event,
                             const GPtrArray *same_code, const struct event *equal)
{
    if (equal) {
        event->counters = equal->counters;
        event->leader = equal->leader;
        event->alone = equal->alone;
        event->paired = equal->paired;
        return;
    }
    const struct event *older = same_code->pdata[0];
    event->paired = older->paired;
    for (guint i = 0; i < same_code->len; i++) {
        older = same_code->pdata[i];
        event->counters |= older->counters & core_general_counters(core);
    }
}

/* Vendors and libpfm4 give no tags. Each row is a tag, and the words in a name that suggest it. */
static const char *const TAG_WORDS[][2] = {
    {"cache", "cache l1 l1d l1i l2 l2d l3 l3d llc icache dcache"},
    {"tlb", "tlb dtlb itlb stlb erat walk"},
    {"branch", "br branch branches brn baclears"},
    {"miss", "miss misses misp mispred mispredicted refill"},
    {"stall", "stall stalls"},
    {"fp", "fp fpu x87 flops"},
    {"simd", "simd sse avx mmx ase sve"},
    {"load", "load loads ld"},
    {"store", "store stores st"},
    {"memory", "mem dram"},
    {"cycle", "cycles cyc clk clockticks"},
    {"prefetch", "prefetch pf"}};

/* Maps each such word to a bit for its tag. */
static GHashTable *tag_bits(void)
{
    static GHashTable *bits;
    if (!bits) {
        bits = text_table_new(NULL, NULL);
        for (size_t i = 0; i < G_N_ELEMENTS(TAG_WORDS); i++) {
            g_autofree char **words = text_split_list(TAG_WORDS[i][1]);
            for (char **word = words; *word; word++) {
                g_hash_table_insert(bits, *word, GUINT_TO_POINTER(1U << i));
            }
        }
    }
    return bits;
}

static void guess_tags(struct core *core, struct event *event, GString *scratch)
{
    unsigned found = 0;
    char *rest = g_string_assign(scratch, event->name)->str;
    for (const char *word; (word = strsep(&rest, "_.-"));) {
        found |= GPOINTER_TO_UINT(g_hash_table_lookup(tag_bits(), word));
    }
    g_string_assign(scratch, event->tags);
    for (size_t i = 0; i < G_N_ELEMENTS(TAG_WORDS); i++) {
        if (found >> i & 1) {
            g_string_append(g_string_append(scratch, scratch->len > 0 ? " " : ""), TAG_WORDS[i][0]);
        }
    }
    event->tags = core_keep(core, scratch->str);
}

void merge_events(struct core *core, guint first)
{
    g_autoptr(GHashTable) by_code = index_by_code(core, first);
    g_autoptr(GString) scratch = g_string_new(NULL);
    const bool keeps_synonyms = core->traits->has_event_synonyms;
    for (guint i = core->events->len; i-- > first;) {
        struct event *event = core->events->pdata[i];
        if (event->origins & (ORIGIN_LIBPFM | ORIGIN_IMPORTED)) {
            guess_tags(core, event, scratch);
        }
        const GPtrArray *same_code =
            event->has_code && !event->pmu ? g_hash_table_lookup(by_code, &event->code) : NULL;
        if (!same_code || (keeps_synonyms && event->counters != 0)) {
            continue;
        }
        struct event *equal = find_same_encoding(same_code, event);
        if (equal && !keeps_synonyms && !event->base) {
            g_autofree char *aliases = g_strconcat(equal->aliases, " ", event->name, NULL);
            equal->aliases = core_keep(core, g_strchug(aliases));
            equal->origins |= event->origins;
            core_add_other_description(core, equal, event->description);
            core_remove_event(core, i);
        } else if (keeps_synonyms) {
            take_constraints(core, event, same_code, equal);
        }
    }
}
