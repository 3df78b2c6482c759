#include "eventdb/browser/search_index.h"

#include "base/text.h"
#include "eventdb/browser/packed.h"
#include "eventdb/browser/query_code.h"
#include "eventdb/browser/relations.h"
#include "eventdb/core_edit.h"
#include "eventdb/encoding/event_syntax.h"
#include "eventdb/encoding/raw_code.h"
#include "eventdb/label.h"

#include <string.h>

/* The offsets of the items' strings, the strings, the standings, the word index and the stamp. */
#define BLOCK_TYPE "(auaya(uuu)" WORD_INDEX_TYPE "s)"

struct search_builder {
    GArray *offsets, *standings;
    GString *strings;
    GHashTable *known; /* each string's offset: cores have most of them in common */
    GStringChunk *keys;
    struct word_builder *words;
    /* Of the core that is being added. */
    GHashTable *presets;  /* by event: the names and titles of the presets that stand for it */
    GHashTable *synonyms; /* by struct config, as GBytes: the first item that has it */
};

struct search_builder *search_builder_new(void)
{
    struct search_builder *builder = g_new(struct search_builder, 1);
    *builder = (struct search_builder){
        .offsets = g_array_new(false, false, sizeof(uint32_t)),
        .standings = g_array_new(false, false, sizeof(struct standing)),
        .strings = g_string_new_len("", 1),
        .known = g_hash_table_new(g_str_hash, g_str_equal),
        .keys = g_string_chunk_new(1 << 16),
        .words = word_builder_new(),
        .presets = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .synonyms = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                          (GDestroyNotify)g_bytes_unref, NULL)};
    return builder;
}

/* NULL is stored as "", which is the first string. */
static void add_string(struct search_builder *builder, const char *text)
{
    const bool is_empty = !text || !*text;
    uint32_t offset = is_empty ? 0 : GPOINTER_TO_UINT(g_hash_table_lookup(builder->known, text));
    if (offset == 0 && !is_empty) {
        offset = (uint32_t)builder->strings->len;
        g_string_append_len(builder->strings, text, (gssize)strlen(text) + 1);
        g_hash_table_insert(builder->known, g_string_chunk_insert(builder->keys, text),
                            GUINT_TO_POINTER(offset));
    }
    g_array_append_val(builder->offsets, offset);
}

/* The words of the NULL-terminated lists, as struct query_subject has them. */
G_GNUC_NULL_TERMINATED static char *subject_list(const char *first, ...)
{
    GString *out = g_string_new(" ");
    va_list lists;
    va_start(lists, first);
    for (const char *list = first; list; list = va_arg(lists, const char *)) {
        for (; *list; list++) {
            g_string_append_c(out, (char)(*list == ',' ? ' ' : g_ascii_tolower(*list)));
        }
        if (out->str[out->len - 1] != ' ') {
            g_string_append_c(out, ' ');
        }
    }
    va_end(lists);
    return g_string_free(out, false);
}

/* An item that is to be added. */
struct new_item {
    struct listing listing;
    const char *names, *codes, *groups; /* as in struct query_subject */
    const char *labels, *other;         /* for those lines of its text */
    struct standing standing;
};

static void add_item(struct search_builder *builder, struct new_item item)
{
    const struct listing *listing = &item.listing;
    g_autofree char *tags = subject_list(listing->tags, NULL);
    g_autofree char *counters = subject_list(listing->counters, NULL);
    const char *aliases = strchr(item.names + 1, ' ');
    g_autofree char *mixed = g_strconcat(listing->name, "\n", item.labels, aliases ? aliases : "",
                                         tags, "\n", listing->description, "\n", item.other, NULL);
    g_autofree char *text = g_ascii_strdown(mixed, -1);
    item.standing.text = word_builder_add(builder->words, text);
    g_array_append_val(builder->standings, item.standing);
    const union {
        struct search_item item;
        const char *strings[SEARCH_ITEM_STRINGS];
    } both = {{*listing, {item.names, item.codes, tags, counters, item.groups}}};
    for (size_t i = 0; i < SEARCH_ITEM_STRINGS; i++) {
        add_string(builder, both.strings[i]);
    }
}

static unsigned origin_traits(unsigned origins)
{
    return origins & (ORIGIN_BUILTIN | ORIGIN_USER) ? ITEM_IS_OWN
           : origins == ORIGIN_KERNEL               ? ITEM_IS_KERNELS
                                                    : 0;
}

/* Elsewhere, merge_events has made one event of all those with one code. */
static uint32_t find_first_synonym(struct search_builder *builder, const struct core *core,
                                   const struct event *event)
{
    void *first = GUINT_TO_POINTER(builder->standings->len);
    struct config config;
    if (core->traits->has_event_synonyms && raw_code_of(core, event, &config)) {
        g_autoptr(GBytes) key = g_bytes_new(&config, sizeof config);
        if (!g_hash_table_lookup_extended(builder->synonyms, key, NULL, &first)) {
            first = GUINT_TO_POINTER(builder->standings->len);
            g_hash_table_insert(builder->synonyms, g_bytes_ref(key), first);
        }
    }
    return GPOINTER_TO_UINT(first);
}

static char *group_list(const struct core *core, const struct event *event)
{
    g_autoptr(GString) groups = g_string_new(NULL);
    for (guint i = 0; i < core->groups->len; i++) {
        const struct hardware_group *group = core->groups->pdata[i];
        if (hardware_group_counters(group, event)) {
            g_string_append_printf(groups, "%s %s ", group->id,
                                   strchr(group->title, ' ') ? "" : group->title);
        }
    }
    return subject_list(groups->str, NULL);
}

/* `parent` is the event that the unit masks belong to: this one, another, or NULL. */
static void add_event(struct search_builder *builder, const struct core *core,
                      const struct event *event, const struct event *parent)
{
    static const char *const KINDS[] = {[EVENT_COUNTED] = "event",
                                        [EVENT_ATTRIBUTE] = "attribute",
                                        [EVENT_TRAP] = "trap",
                                        [EVENT_CORE_TIME] = "event"};
    g_autofree char *code = event_syntax_code(core, event);
    g_autofree char *label = event_label(event);
    g_autofree char *counters = core_counter_list(core, event);
    g_autofree char *names = subject_list(event->name, event->aliases, event->generic, NULL);
    g_autofree char *groups = group_list(core, event);
    g_autofree char *codes = query_code_list(event, code);
    const char *presets = g_hash_table_lookup(builder->presets, event);
    g_autofree char *labels = g_strjoin(" ", event->label, presets, NULL);
    g_autofree char *other =
        g_strjoin(" ", core_other_descriptions(core, event),
                  parent && parent != event ? parent->description : NULL, NULL);
    const bool needs_mask = parent == event && !event->has_code;
    const struct standing standing = {
        .first_synonym = find_first_synonym(builder, core, event),
        .traits = origin_traits(event->origins) | (needs_mask ? 0 : ITEM_IS_PICKABLE) |
                  (presets ? ITEM_IS_PRESET : 0) | (parent == event ? ITEM_IS_PARENT : 0)};
    const struct listing listing = {.core = core->name,
                                    .name = event->name,
                                    .tags = event->tags,
                                    .description = event->description,
                                    .label = label,
                                    .code = code,
                                    .counters = counters,
                                    .base = event->base ? event->base->name : NULL,
                                    .kind = KINDS[event->kind],
                                    .unit = event->unit};
    add_item(builder, (struct new_item){listing, names, codes, groups, labels, other, standing});
}

void search_builder_add_event(struct search_builder *builder, const struct core *core,
                              const struct event *event)
{
    add_event(builder, core, event, NULL);
}

void search_builder_add_entry(struct search_builder *builder, const struct search_entry *entry)
{
    g_autofree char *names = subject_list(entry->name, entry->alias, NULL);
    g_autofree char *text = g_strdelimit(g_strdup(entry->text), "\n", ' ');
    const struct listing listing = {
        .name = entry->name, .tags = "", .counters = "", .description = text};
    const struct standing standing = {.first_synonym = builder->standings->len};
    add_item(builder, (struct new_item){listing, names, "", names, "", "", standing});
}

static void add_metric(struct search_builder *builder, const struct core *core,
                       const struct metric *metric)
{
    g_autofree char *names = subject_list(metric->name, metric->aliases, NULL);
    const struct listing listing = {.core = core->name,
                                    .name = metric->name,
                                    .tags = metric->tags,
                                    .description = metric->description,
                                    .label = metric->title,
                                    .kind = metric->is_preset ? "preset" : "metric",
                                    .unit = metric->unit,
                                    .formula = metric->formula};
    const struct standing standing = {.first_synonym = builder->standings->len,
                                      .traits = origin_traits(metric->origins) |
                                                (*metric->formula ? ITEM_IS_PICKABLE : 0) |
                                                (metric->is_preset ? ITEM_IS_PRESET : 0)};
    add_item(builder, (struct new_item){listing, names, "", "", metric->title, "", standing});
}

static void gather_presets(struct search_builder *builder, const struct core *core)
{
    g_hash_table_remove_all(builder->presets);
    for (guint i = 0; i < core->metrics->len; i++) {
        const struct metric *metric = core->metrics->pdata[i];
        const struct event *event = metric->is_preset ? relations_preset_event(core, metric) : NULL;
        if (event) {
            const char *earlier = g_hash_table_lookup(builder->presets, event);
            g_hash_table_insert(builder->presets, (void *)event,
                                g_strjoin(" ", metric->name, metric->title, earlier, NULL));
        }
    }
}

/* A list for each event: the event itself, then its unit masks, which are named EVENT.MASK. */
static GPtrArray *gather_unit_masks(const struct core *core)
{
    GPtrArray *by_event = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_stem = text_table_new(g_free, NULL);
    for (guint i = 0; i < core->events->len; i++) {
        struct event *event = core->events->pdata[i];
        const size_t length = strcspn(event->name, ".");
        g_autofree char *stem = g_strndup(event->name, length);
        GPtrArray *variants = g_hash_table_lookup(by_stem, stem);
        if (!variants) {
            variants = g_ptr_array_new();
            g_ptr_array_add(by_event, variants);
            g_hash_table_insert(by_stem, g_steal_pointer(&stem), variants);
        }
        g_ptr_array_insert(variants, event->name[length] ? -1 : 0, event);
    }
    return by_event;
}

void search_builder_add_core(struct search_builder *builder, const struct core *core,
                             enum search_kind kind, unsigned left_out)
{
    if (kind == SEARCH_METRICS) {
        for (guint i = 0; i < core->metrics->len; i++) {
            add_metric(builder, core, core->metrics->pdata[i]);
        }
        return;
    }
    gather_presets(builder, core);
    g_hash_table_remove_all(builder->synonyms);
    g_autoptr(GPtrArray) by_event = gather_unit_masks(core);
    for (guint i = 0; i < by_event->len; i++) {
        const GPtrArray *variants = by_event->pdata[i];
        const struct event *first = variants->pdata[0];
        const struct event *parent = variants->len > 1 && !strchr(first->name, '.') ? first : NULL;
        for (guint j = 0; j < variants->len; j++) {
            const struct event *event = variants->pdata[j];
            if (event->origins & ~left_out) {
                add_event(builder, core, event, parent);
            }
        }
    }
}

GBytes *search_builder_end(struct search_builder *builder, const char *stamp)
{
    g_hash_table_unref(builder->known);
    g_hash_table_unref(builder->presets);
    g_hash_table_unref(builder->synonyms);
    g_string_chunk_free(builder->keys);
    GVariant *const members[] = {packed_from_array("au", builder->offsets),
                                 packed_from_strings(builder->strings),
                                 packed_from_array("a(uuu)", builder->standings),
                                 word_builder_end(builder->words), g_variant_new_string(stamp)};
    g_free(builder);
    g_autoptr(GVariant) block =
        g_variant_ref_sink(g_variant_new_tuple(members, G_N_ELEMENTS(members)));
    return g_variant_get_data_as_bytes(block);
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
GBytes *search_index_build_all(struct catalog *catalog, enum search_kind kind, const char *stamp)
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

bool search_index_open(struct search_index *index, GBytes *block, const char *stamp)
{
    /* GLib would copy any other, and the view would outlive the copy. */
    g_assert((uintptr_t)g_bytes_get_data(block, NULL) % sizeof(uint32_t) == 0);
    g_autoptr(GVariant) tuple =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(BLOCK_TYPE), block, false));
    size_t offset_count = 0, size = 0;
    index->offsets = packed_array(tuple, 0, sizeof *index->offsets, &offset_count);
    index->strings = packed_strings(tuple, 1, &size);
    index->standings = packed_array(tuple, 2, sizeof *index->standings, &index->count);
    g_autoptr(GVariant) words = g_variant_get_child_value(tuple, 3);
    g_autoptr(GVariant) own_stamp = g_variant_get_child_value(tuple, 4);
    if (!g_str_equal(g_variant_get_string(own_stamp, NULL), stamp) ||
        offset_count != index->count * SEARCH_ITEM_STRINGS ||
        !word_index_open(&index->words, words)) {
        return false;
    }
    bool is_sound = true;
    for (size_t i = 0; i < offset_count; i++) {
        is_sound &= index->offsets[i] < size;
    }
    for (size_t i = 0; i < index->count; i++) {
        is_sound &= index->standings[i].text < index->words.text_count &&
                    index->standings[i].first_synonym <= i;
    }
    return is_sound;
}
