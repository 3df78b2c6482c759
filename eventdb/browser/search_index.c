#include "eventdb/browser/search_index.h"

#include "base/text.h"
#include "eventdb/encoding/event_syntax.h"
#include "eventdb/label.h"

#include <inttypes.h>
#include <string.h>

/* The block is the count of items, their offsets, and the strings, of which the stamp is first. */
struct search_builder {
    GArray *offsets;
    GString *strings;
    GHashTable *known; /* each string's offset: cores have most of them in common */
    GStringChunk *keys;
};

enum {
    STAMP_SIZE = 128
};

struct search_builder *search_builder_new(void)
{
    struct search_builder *builder = g_new(struct search_builder, 1);
    *builder =
        (struct search_builder){.offsets = g_array_new(false, false, sizeof(uint32_t)),
                                .strings = g_string_new_len((char[STAMP_SIZE]){0}, STAMP_SIZE),
                                .known = g_hash_table_new(g_str_hash, g_str_equal),
                                .keys = g_string_chunk_new(1 << 16)};
    return builder;
}

/* NULL is stored as "", which is the last byte of the stamp. */
static void add_string(struct search_builder *builder, const char *text)
{
    uint32_t offset = text && *text ? GPOINTER_TO_UINT(g_hash_table_lookup(builder->known, text))
                                    : STAMP_SIZE - 1;
    if (offset == 0) {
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

/* `names` and the lists are as subject_list gives them. */
static void add_item(struct search_builder *builder, const struct listing *listing,
                     const char *names, const char *title, const char *codes, const char *groups)
{
    g_autofree char *tags = subject_list(listing->tags, NULL);
    g_autofree char *counters = subject_list(listing->counters, NULL);
    g_autofree char *mixed = g_strconcat(names, tags, title, "\n", listing->description, NULL);
    g_autofree char *text = g_ascii_strdown(mixed, -1);
    const union {
        struct search_item item;
        const char *strings[SEARCH_ITEM_STRINGS];
    } both = {{*listing, {names, text, tags, codes, counters, groups}}};
    for (size_t i = 0; i < SEARCH_ITEM_STRINGS; i++) {
        add_string(builder, both.strings[i]);
    }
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

void search_builder_add_event(struct search_builder *builder, const struct core *core,
                              const struct event *event)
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
    g_autofree char *codes = *code ? g_strdup_printf(" %" PRIx64 " %" PRIx64 " ", event->code,
                                                     (uint64_t)g_ascii_strtoull(code, NULL, 16))
                                   : g_strdup("");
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
    add_item(builder, &listing, names, "", codes, groups);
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
    add_item(builder, &listing, names, metric->title, "", "");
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
    g_autoptr(GPtrArray) by_event = gather_unit_masks(core);
    for (guint i = 0; i < by_event->len; i++) {
        const GPtrArray *variants = by_event->pdata[i];
        for (guint j = 0; j < variants->len; j++) {
            const struct event *event = variants->pdata[j];
            if (event->origins & ~left_out) {
                search_builder_add_event(builder, core, event);
            }
        }
    }
}

GBytes *search_builder_end(struct search_builder *builder, const char *stamp)
{
    g_hash_table_unref(builder->known);
    g_string_chunk_free(builder->keys);
    GString *block = builder->strings;
    g_strlcpy(block->str, stamp, STAMP_SIZE);
    const uint32_t count = builder->offsets->len / SEARCH_ITEM_STRINGS;
    g_array_prepend_val(builder->offsets, count);
    g_string_prepend_len(block, builder->offsets->data,
                         (gssize)(builder->offsets->len * sizeof count));
    g_array_unref(builder->offsets);
    g_free(builder);
    return g_string_free_to_bytes(block);
}

bool search_index_open(struct search_index *index, GBytes *block, const char *stamp)
{
    size_t size = 0;
    const uint32_t *words = g_bytes_get_data(block, &size);
    if (size < sizeof *words) {
        return false;
    }
    const uint64_t offset_count = (uint64_t)words[0] * SEARCH_ITEM_STRINGS;
    if (size < (1 + offset_count) * sizeof *words + STAMP_SIZE) {
        return false;
    }
    *index = (struct search_index){words[0], words + 1, (const char *)(words + 1 + offset_count)};
    const size_t string_size = size - (size_t)(1 + offset_count) * sizeof *words;
    if (index->strings[string_size - 1] || strcmp(index->strings, stamp) != 0) {
        return false;
    }
    uint32_t last = 0;
    for (size_t i = 0; i < offset_count; i++) {
        last = MAX(last, index->offsets[i]);
    }
    return last < string_size;
}
