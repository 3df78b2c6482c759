#include "eventdb/browser/search.h"

#include "eventdb/browser/describe.h"
#include "eventdb/browser/match.h"
#include "eventdb/encoding/event_syntax.h"
#include "eventdb/host/pmu.h"

struct search {
    GBytes *block;
    struct search_index index;
    size_t hit_count;
    uint32_t *hits;
    char *note;
    /* For each item. */
    struct item_match *matches;
    bool *is_favoured;
};

struct search *search_new_of_block(GBytes *block, const char *stamp)
{
    struct search_index index;
    if (!search_index_open(&index, block, stamp)) {
        g_bytes_unref(block);
        return NULL;
    }
    struct search *search = g_new(struct search, 1);
    *search = (struct search){.block = block,
                              .index = index,
                              .hit_count = index.count,
                              .hits = g_new(uint32_t, index.count),
                              .matches = g_new0(struct item_match, index.count),
                              .is_favoured = g_new0(bool, index.count)};
    for (size_t i = 0; i < index.count; i++) {
        search->hits[i] = (uint32_t)i;
    }
    return search;
}

static struct search *end_builder(struct search_builder *builder)
{
    struct search *search = search_new_of_block(search_builder_end(builder, ""), "");
    g_assert(search);
    return search;
}

/* Adds the events that sysfs lists for the core's PMU and that no other source has. */
static void add_sysfs_events(struct search_builder *builder, const struct machine *machine,
                             size_t type)
{
    const struct core *core = machine->types[type].core;
    g_auto(GStrv) names = pmu_event_names(machine->types[type].pmu);
    for (char **name = names; *name; name++) {
        const bool is_known = core_find_event(core, *name) ||
                              core_find_event(catalog_generic(machine->catalog), *name);
        const struct event *event =
            is_known ? NULL : event_syntax_parse(machine, type, *name, NULL);
        if (event && !core_find_event(core, event->name)) {
            search_builder_add_event(builder, core, event);
        }
    }
}

struct search *search_new(const struct machine *machine, enum search_kind kind)
{
    struct search_builder *builder = search_builder_new();
    g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
    const unsigned left_out = machine->is_host ? 0 : ORIGIN_KERNEL;
    for (size_t type = 0; type < machine->type_count; type++) {
        const struct core *core = machine->types[type].core;
        if (g_hash_table_add(added, (void *)core)) {
            catalog_load_fully(machine->catalog, core);
            search_builder_add_core(builder, core, kind, left_out);
            if (kind == SEARCH_EVENTS && machine->types[type].pmu) {
                add_sysfs_events(builder, machine, type);
            }
        }
    }
    const struct core *generic = catalog_generic(machine->catalog);
    if (machine->is_host && kind == SEARCH_EVENTS && !g_hash_table_contains(added, generic)) {
        catalog_load_fully(machine->catalog, generic);
        search_builder_add_core(builder, generic, kind, 0);
    }
    return end_builder(builder);
}

void search_free(struct search *search)
{
    g_bytes_unref(search->block);
    g_free(search->hits);
    g_free(search->note);
    g_free(search->matches);
    g_free(search->is_favoured);
    g_free(search);
}

void search_put_countable_first(struct search *search, const struct machine *host)
{
    for (size_t i = 0; i < search->index.count; i++) {
        const struct listing item = search_index_item(&search->index, i).listing;
        g_autofree char *obstacle =
            describe_obstacle_here(host, catalog_core(host->catalog, item.core, NULL), item.name);
        search->is_favoured[i] = !obstacle;
    }
}

/* The hits that have every word, which are the first. */
static size_t count_whole(const struct search *search)
{
    size_t count = search->hit_count;
    while (count > 0 && search->matches[search->hits[count - 1]].rank == SEARCH_PARTLY) {
        count--;
    }
    return count;
}

/* A counting sort: one letter matches nearly every item, and qsort would take too long for a key.
 */
void search_run(struct search *search, const struct query *query)
{
    const struct item_match *matches = search->matches;
    g_free(search->note);
    search->note = match_items(&search->index, query, search->is_favoured, search->matches);
    uint32_t starts[MATCH_MAX_POINTS + 1] = {0};
    for (size_t i = 0; i < search->index.count; i++) {
        starts[matches[i].points] += matches[i].rank != SEARCH_NO_MATCH;
    }
    search->hit_count = 0;
    for (size_t points = G_N_ELEMENTS(starts); points-- > 0;) {
        const uint32_t count = starts[points];
        starts[points] = (uint32_t)search->hit_count;
        search->hit_count += count;
    }
    for (uint32_t i = 0; i < search->index.count; i++) {
        if (matches[i].rank != SEARCH_NO_MATCH) {
            search->hits[starts[matches[i].points]++] = i;
        }
    }
    const size_t whole_count = count_whole(search);
    if (whole_count > 0 && whole_count < search->hit_count) {
        search->hit_count = MIN(search->hit_count, MATCH_ENOUGH);
        search->note = whole_count == 1
                           ? g_strdup("only the first has every word")
                           : g_strdup_printf("only the first %zu have every word", whole_count);
    }
}

void search_drop_partial(struct search *search)
{
    search->hit_count = count_whole(search);
    if (search->hit_count > 0) {
        g_clear_pointer(&search->note, g_free);
    }
}

void search_keep(struct search *search,
                 bool (*keeps)(const struct listing *item, const void *context),
                 const void *context)
{
    size_t count = 0;
    for (size_t i = 0; i < search->hit_count; i++) {
        const struct listing item = search_hit(search, i);
        if (keeps(&item, context)) {
            search->hits[count++] = search->hits[i];
        }
    }
    search->hit_count = count;
}

size_t search_hit_count(const struct search *search)
{
    return search->hit_count;
}

struct listing search_hit(const struct search *search, size_t index)
{
    g_assert(index < search->hit_count);
    return search_index_item(&search->index, search->hits[index]).listing;
}

enum search_rank search_best_rank(const struct search *search)
{
    return search->hit_count > 0 ? search->matches[search->hits[0]].rank : SEARCH_NO_MATCH;
}

const char *search_note(const struct search *search)
{
    return search->note;
}

bool *search_entries(const struct search_entry *entries, size_t count, const struct query *query)
{
    struct search_builder *builder = search_builder_new();
    for (size_t i = 0; i < count; i++) {
        search_builder_add_entry(builder, &entries[i]);
    }
    struct search *search = end_builder(builder);
    search_run(search, query);
    bool *is_match = g_new(bool, count);
    for (size_t i = 0; i < count; i++) {
        is_match[i] = search->matches[i].rank < SEARCH_PARTLY;
    }
    search_free(search);
    return is_match;
}
