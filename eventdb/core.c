#include "eventdb/core_edit.h"

#include "base/text.h"

#include <string.h>

enum {
    MAX_OTHER_DESCRIPTIONS = 4096 /* bytes of one event's, after which no more are taken */
};

struct store {
    struct core core;
    GStringChunk *strings;
    GHashTable *events, *event_aliases, *spelled;
    GHashTable *metrics, *metric_aliases;
    GHashTable *groups, *literals;
    GHashTable *other_descriptions; /* by struct event */
};

const struct event EVENT_BLANK = {EVENT_DEFAULTS, .name = "", .description = "", .unit = ""};

const struct metric METRIC_BLANK = {.aliases = "",
                                    .tags = "",
                                    .title = "",
                                    .description = "",
                                    .formula = "",
                                    .unavailable = "",
                                    .unit = "",
                                    .scale = 1,
                                    .max = "",
                                    .parent = "",
                                    .advice = "",
                                    .attributes = "",
                                    .traps = "",
                                    .instructions = ""};

static struct store *store_of(const struct core *core)
{
    return (struct store *)core;
}

static void free_group(void *data)
{
    struct hardware_group *group = data;
    g_free(group->events);
    g_free(group);
}

struct core *core_new(const char *name)
{
    struct store *store = g_new(struct store, 1);
    *store =
        (struct store){.core = {.traits = arch_by_name("", ""),
                                .events = g_ptr_array_new_with_free_func(g_free),
                                .metrics = g_ptr_array_new_with_free_func(g_free),
                                .groups = g_ptr_array_new_with_free_func(free_group)},
                       .strings = g_string_chunk_new(8192),
                       .events = text_table_new(NULL, NULL),
                       .event_aliases = text_table_new(g_free, NULL),
                       .spelled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                       .metrics = text_table_new(NULL, NULL),
                       .metric_aliases = text_table_new(g_free, NULL),
                       .groups = text_table_new(NULL, NULL),
                       .literals = text_table_new(NULL, g_free),
                       .other_descriptions = g_hash_table_new(NULL, NULL)};
    store->core.name = store->core.title = core_keep(&store->core, name);
    return &store->core;
}

void core_free(struct core *core)
{
    struct store *store = store_of(core);
    GHashTable *const tables[] = {store->events,   store->event_aliases,     store->spelled,
                                  store->metrics,  store->metric_aliases,    store->groups,
                                  store->literals, store->other_descriptions};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        g_hash_table_unref(tables[i]);
    }
    g_ptr_array_unref(core->events);
    g_ptr_array_unref(core->metrics);
    g_ptr_array_unref(core->groups);
    g_string_chunk_free(store->strings);
    g_free(store);
}

const char *core_keep(struct core *core, const char *text)
{
    char *copy = g_string_chunk_insert(store_of(core)->strings, text);
    for (char *end = copy; (end = strchr(end, '\n'));) {
        *end = ' ';
    }
    return copy;
}

struct event *core_own_event(const struct core *core, const char *name)
{
    return g_hash_table_lookup(store_of(core)->events, name);
}

struct event *core_add_event(struct core *core, const char *name, const struct event *model)
{
    struct event *event = g_memdup2(model, sizeof *model);
    char *kept = (char *)core_keep(core, name);
    char *dot = strchr(kept, '.');
    if (dot) {
        *dot = '\0';
        event->base = core_own_event(core, kept);
        *dot = '.';
    }
    event->name = kept;
    g_ptr_array_add(core->events, event);
    g_hash_table_insert(store_of(core)->events, kept, event);
    return event;
}

const struct event *core_add_spelled(struct core *core, const char *name, const struct event *model)
{
    struct event *event = g_hash_table_lookup(store_of(core)->spelled, name);
    if (!event) {
        event = g_memdup2(model, sizeof *model);
        /* The label of the event that it was made from would hide the terms that change it. */
        event->name = event->label = core_keep(core, name);
        event->terms = core_keep(core, model->terms);
        event->unit = core_keep(core, model->unit);
        event->pmu = model->pmu ? core_keep(core, model->pmu) : NULL;
        /* By the name as it was given: the kept one has lost its line ends. */
        g_hash_table_insert(store_of(core)->spelled, g_strdup(name), event);
    }
    return event;
}

const char *core_other_descriptions(const struct core *core, const struct event *event)
{
    const char *texts = g_hash_table_lookup(store_of(core)->other_descriptions, event);
    return texts ? texts : "";
}

void core_add_other_description(struct core *core, const struct event *event, const char *text)
{
    const char *earlier = core_other_descriptions(core, event);
    /* A few sources describe an event, but a file can repeat one without end. */
    if (strlen(earlier) < MAX_OTHER_DESCRIPTIONS && !strstr(event->description, text) &&
        !strstr(earlier, text)) {
        g_autofree char *texts = g_strconcat(earlier, *earlier ? " " : "", text, NULL);
        g_hash_table_insert(store_of(core)->other_descriptions, (void *)event,
                            (char *)core_keep(core, texts));
    }
}

void core_remove_event(struct core *core, guint index)
{
    struct event *event = g_ptr_array_steal_index(core->events, index);
    g_hash_table_remove(store_of(core)->events, event->name);
    g_hash_table_remove(store_of(core)->other_descriptions, event);
    for (guint i = index; i < core->events->len; i++) {
        struct event *later = core->events->pdata[i];
        later->base = later->base == event ? NULL : later->base;
    }
    g_free(event);
}

static void remove_events(struct core *core, const char *list, bool listed)
{
    /* Backwards, so that a unit mask is checked before its base event is removed. */
    for (guint i = core->events->len; i-- > 0;) {
        const struct event *event = core->events->pdata[i];
        g_autofree char *stem = g_strndup(event->name, strcspn(event->name, "."));
        if (listed == (text_list_has(list, event->name) || text_list_has(list, stem) ||
                       (event->base && text_list_has(list, event->base->name)))) {
            core_remove_event(core, i);
        }
    }
}

void core_keep_events(struct core *core, const char *list)
{
    remove_events(core, list, false);
}

void core_drop_events(struct core *core, const char *list)
{
    remove_events(core, list, true);
}

struct metric *core_take_metric(struct core *core, const char *name)
{
    struct metric *metric = g_hash_table_lookup(store_of(core)->metrics, name);
    if (!metric) {
        metric = g_memdup2(&METRIC_BLANK, sizeof METRIC_BLANK);
        metric->name = core_keep(core, name);
        g_ptr_array_add(core->metrics, metric);
        g_hash_table_insert(store_of(core)->metrics, (char *)metric->name, metric);
    }
    return metric;
}

struct hardware_group *core_take_group(struct core *core, const char *id)
{
    struct hardware_group *group = g_hash_table_lookup(store_of(core)->groups, id);
    if (!group) {
        group = g_new(struct hardware_group, 1);
        *group = (struct hardware_group){.id = core_keep(core, id),
                                         .title = "",
                                         .description = "",
                                         .options = "",
                                         .excludes = "",
                                         .linux_refuses = ""};
        g_ptr_array_add(core->groups, group);
        g_hash_table_insert(store_of(core)->groups, (char *)group->id, group);
    }
    return group;
}

void core_set_literal(struct core *core, const char *name, double value)
{
    g_hash_table_insert(store_of(core)->literals, (char *)core_keep(core, name),
                        g_memdup2(&value, sizeof value));
}

/* A later item takes a name over, so that a core's own wins over its family's. */
static void index_names(GHashTable *table, const char *list, void *item)
{
    if (*list) {
        g_autofree char **names = text_split_list(list);
        for (char **name = names; *name; name++) {
            g_hash_table_insert(table, *name, item);
        }
    }
}

uint64_t core_general_counters(const struct core *core)
{
    return core->general_count ? UINT64_MAX >> (CORE_MAX_COUNTERS - core->general_count) : 0;
}

void core_finish(struct core *core)
{
    struct store *store = store_of(core);
    for (guint i = 0; i < core->events->len; i++) {
        struct event *event = core->events->pdata[i];
        index_names(store->event_aliases, event->aliases, event);
        index_names(store->event_aliases, event->generic, event);
        if (event->counters == 0 && !event->pmu) {
            event->counters = core_usual_counters(core, event->code);
        }
    }
    for (guint i = 0; i < core->metrics->len; i++) {
        struct metric *metric = core->metrics->pdata[i];
        index_names(store->metric_aliases, metric->aliases, metric);
    }
    for (guint i = 0; i < core->metrics->len; i++) {
        struct metric *metric = core->metrics->pdata[i];
        const struct metric *parent = core_find_metric(core, metric->parent);
        metric->parent = parent ? parent->name : metric->parent;
    }
}

const struct event *core_find_event(const struct core *core, const char *name)
{
    const struct event *event = core_own_event(core, name);
    return event ? event : g_hash_table_lookup(store_of(core)->event_aliases, name);
}

const struct metric *core_find_metric(const struct core *core, const char *name)
{
    const struct metric *metric = g_hash_table_lookup(store_of(core)->metrics, name);
    return metric ? metric : g_hash_table_lookup(store_of(core)->metric_aliases, name);
}

bool core_find_literal(const struct core *core, const char *name, double *value)
{
    const double *found = g_hash_table_lookup(store_of(core)->literals, name);
    if (found) {
        *value = *found;
    }
    return found != NULL;
}

char *core_counter_list(const struct core *core, const struct event *event)
{
    GString *list = g_string_new(NULL);
    const bool has_counters = !event->pmu && !core->simulated && !core->counters_assumed;
    for (unsigned i = 0; has_counters && i < core->counter_count; i++) {
        if (event->counters >> i & 1) {
            g_string_append(g_string_append(list, list->len ? " " : ""), core->counter_names[i]);
        }
    }
    return g_string_free(list, false);
}

uint64_t hardware_group_counters(const struct hardware_group *group, const struct event *event)
{
    uint64_t counters = 0;
    for (size_t i = 0; i < group->event_count; i++) {
        if (group->events[i] == event) {
            counters |= UINT64_C(1) << MIN(i, CORE_MAX_COUNTERS - 1);
        }
    }
    return counters;
}

unsigned core_power_counter(uint64_t code)
{
    return code >> 16 & 0xf;
}

uint64_t core_usual_counters(const struct core *core, uint64_t code)
{
    const unsigned named = core_power_counter(code);
    const char *cores = core->traits->cores_with_counter_in_code;
    return named > 0 && named <= core->counter_count && cores && text_list_has(cores, core->name)
               ? UINT64_C(1) << (named - 1)
               : core_general_counters(core);
}
