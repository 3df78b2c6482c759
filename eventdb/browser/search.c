#include "eventdb/browser/search.h"

#include "eventdb/browser/describe.h"
#include "eventdb/browser/search_index.h"
#include "eventdb/encoding/event_syntax.h"
#include "eventdb/host/pmu.h"

#include <glib/gstdio.h>

struct search {
    GBytes *block;
    struct search_index index;
    size_t hit_count;
    uint32_t *order; /* of the items, among equal matches */
    uint32_t *hits;
    uint8_t *ranks;
};

/* Takes the block over. NULL if that cannot be used. */
static struct search *open_block(GBytes *block, const char *stamp)
{
    struct search_index index;
    if (!search_index_open(&index, block, stamp)) {
        g_bytes_unref(block);
        return NULL;
    }
    struct search *search = g_new(struct search, 1);
    *search = (struct search){block,
                              index,
                              index.count,
                              g_new(uint32_t, index.count),
                              g_new(uint32_t, index.count),
                              g_new(uint8_t, index.count)};
    for (size_t i = 0; i < index.count; i++) {
        search->order[i] = search->hits[i] = (uint32_t)i;
    }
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
    return open_block(search_builder_end(builder, ""), "");
}

struct indexer {
    struct search_builder *builder;
    enum search_kind kind;
    GAsyncQueue *cores; /* loaded cores; a pointer to the indexer ends the queue */
};

static void *index_cores(void *data)
{
    const struct indexer *indexer = data;
    for (const void *core; (core = g_async_queue_pop(indexer->cores)) != indexer;) {
        search_builder_add_core(indexer->builder, core, indexer->kind, ORIGIN_KERNEL);
    }
    return NULL;
}

/* One core is indexed while the next is loaded. */
static GBytes *build_all(struct catalog *catalog, enum search_kind kind, const char *stamp)
{
    g_autoptr(GAsyncQueue) cores = g_async_queue_new();
    struct indexer indexer = {search_builder_new(), kind, cores};
    GThread *thread = g_thread_try_new("index", index_cores, &indexer, NULL);
    g_auto(GStrv) names = catalog_core_names(catalog);
    for (char **name = names; *name; name++) {
        const struct core *core = catalog_core(catalog, *name, NULL);
        catalog_load_fully(catalog, core);
        g_async_queue_push(cores, (void *)core);
    }
    g_async_queue_push(cores, &indexer);
    if (thread) {
        g_thread_join(thread);
    } else {
        index_cores(&indexer);
    }
    return search_builder_end(indexer.builder, stamp);
}

struct search *search_new_all(struct catalog *catalog, enum search_kind kind)
{
    g_autofree char *stamp = catalog_stamp(catalog);
    g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "hwtop", NULL);
    g_autofree char *path =
        g_build_filename(folder, kind == SEARCH_EVENTS ? "events.index" : "metrics.index", NULL);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    struct search *search = file ? open_block(g_mapped_file_get_bytes(file), stamp) : NULL;
    if (search) {
        return search;
    }
    GBytes *block = build_all(catalog, kind, stamp);
    size_t size = 0;
    const char *data = g_bytes_get_data(block, &size);
    /* A failed write only costs time. With a broken core file nothing is cached, so that each run
     * reports it. */
    if (!catalog_has_met_problem(catalog) && g_mkdir_with_parents(folder, 0700) == 0) {
        g_file_set_contents_full(path, data, (gssize)size, G_FILE_SET_CONTENTS_CONSISTENT, 0600,
                                 NULL);
    }
    return open_block(block, stamp);
}

void search_free(struct search *search)
{
    g_bytes_unref(search->block);
    g_free(search->order);
    g_free(search->hits);
    g_free(search->ranks);
    g_free(search);
}

void search_put_countable_first(struct search *search, const struct machine *host)
{
    g_autoptr(GArray) others = g_array_new(false, false, sizeof(uint32_t));
    size_t count = 0;
    for (uint32_t i = 0; i < search->index.count; i++) {
        const struct listing item = search_index_item(&search->index, i).listing;
        g_autofree char *obstacle =
            describe_obstacle_here(host, catalog_core(host->catalog, item.core, NULL), item.name);
        if (obstacle) {
            g_array_append_val(others, i);
        } else {
            search->order[count++] = i;
        }
    }
    for (guint i = 0; i < others->len; i++) {
        search->order[count++] = g_array_index(others, uint32_t, i);
    }
}

void search_run(struct search *search, const struct query *query)
{
    size_t starts[QUERY_NO_MATCH + 2] = {0};
    for (size_t i = 0; i < search->index.count; i++) {
        const struct query_subject subject = search_index_item(&search->index, i).subject;
        search->ranks[i] = (uint8_t)query_rank(query, &subject);
        starts[search->ranks[i] + 1]++;
    }
    for (size_t rank = 1; rank <= QUERY_NO_MATCH; rank++) {
        starts[rank] += starts[rank - 1];
    }
    search->hit_count = starts[QUERY_NO_MATCH];
    for (size_t i = 0; i < search->index.count; i++) {
        search->hits[starts[search->ranks[search->order[i]]]++] = search->order[i];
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

enum query_rank search_best_rank(const struct search *search)
{
    return search->hit_count > 0 ? search->ranks[search->hits[0]] : QUERY_NO_MATCH;
}
