#include "eventdb/browser/relations.h"

#include "base/number.h"
#include "base/text.h"
#include "eventdb/formula/formula.h"

#include <string.h>

enum {
    MAX_NAMES = 24
};

/* Frees the array, but not the names. */
static char *join_names(GPtrArray *names)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(names->len, MAX_NAMES); i++) {
        g_string_append_printf(text, "%s%s", i > 0 ? ", " : "", (const char *)names->pdata[i]);
    }
    if (names->len > MAX_NAMES) {
        g_string_append_printf(text, " and %u more", names->len - MAX_NAMES);
    }
    g_ptr_array_unref(names);
    return g_string_free(text, false);
}

struct use {
    const struct core *core;
    const struct event *event;
    GHashTable *verdicts; /* by metric; false while its formula is visited, which ends a cycle */
};

static bool is_used_by(struct use *use, const struct metric *metric, unsigned depth)
{
    void *verdict = NULL;
    if (g_hash_table_lookup_extended(use->verdicts, metric, NULL, &verdict) ||
        depth > FORMULA_MAX_DEPTH || !*metric->formula) {
        return verdict != NULL;
    }
    g_hash_table_insert(use->verdicts, (void *)metric, NULL);
    struct formula *formula = formula_parse(metric->formula, NULL, NULL, NULL);
    bool is_used = false;
    for (size_t i = 0; formula && !is_used && i < formula->count; i++) {
        const struct formula_node *node = &formula->nodes[i];
        if (node->op == FORMULA_NAME) {
            g_autofree char *name = g_strndup(node->name, strcspn(node->name, ":"));
            const struct event *event = core_find_event(use->core, name);
            const struct metric *other = event ? NULL : core_find_metric(use->core, name);
            is_used = event == use->event || text_equal_caseless(node->name, use->event->name) ||
                      (other && is_used_by(use, other, depth + 1));
        }
    }
    g_clear_pointer(&formula, formula_free);
    g_hash_table_insert(use->verdicts, (void *)metric, GINT_TO_POINTER(is_used));
    return is_used;
}

char *relations_users(const struct core *core, const struct event *event)
{
    g_autoptr(GHashTable) verdicts = g_hash_table_new(NULL, NULL);
    struct use use = {core, event, verdicts};
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < core->metrics->len; i++) {
        const struct metric *metric = core->metrics->pdata[i];
        if (is_used_by(&use, metric, 0)) {
            g_ptr_array_add(names, (char *)metric->name);
        }
    }
    return join_names(names);
}

char *relations_groups(const struct core *core, const struct event *event)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < core->groups->len; i++) {
        const struct hardware_group *group = core->groups->pdata[i];
        if (hardware_group_counters(group, event)) {
            g_string_append_printf(text, "%s%s", text->len > 0 ? ", " : "", group->id);
            if (*group->title) {
                g_string_append_printf(text, " (%s)", group->title);
            }
        }
    }
    if (text->len == 0 && core->groups->len > 0 && !core->simulated && !event->pmu &&
        event->kind == EVENT_COUNTED) {
        g_string_append(text, "none, so it is counted alone");
    }
    return g_string_free(text, false);
}

char *relations_unit_masks(const struct core *core, const struct event *event)
{
    const size_t length = strlen(event->name);
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < core->events->len; i++) {
        const char *name = ((const struct event *)core->events->pdata[i])->name;
        if (g_ascii_strncasecmp(name, event->name, length) == 0 && name[length] == '.') {
            g_ptr_array_add(names, (char *)name + length + 1);
        }
    }
    return join_names(names);
}

char *relations_children(const struct core *core, const struct metric *metric)
{
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < core->metrics->len; i++) {
        const struct metric *child = core->metrics->pdata[i];
        if (text_equal_caseless(child->parent, metric->name) && *child->formula) {
            g_ptr_array_add(names, (char *)child->name);
        }
    }
    return join_names(names);
}

const struct event *relations_preset_event(const struct core *core, const struct metric *preset)
{
    for (unsigned step = 0; preset && step < core->metrics->len; step++) {
        g_autofree char *name = formula_unescape(g_strdup(preset->formula));
        const struct event *event = core_find_event(core, name);
        if (event) {
            return event;
        }
        preset = core_find_metric(core, name);
    }
    return NULL;
}

/* The generic names and the presets that are just this event. */
static GPtrArray *portable_names(const struct core *core, const struct event *event)
{
    const bool is_generic = event->pmu && event_uses_core_counter(event);
    g_auto(GStrv) generic = text_split_list(is_generic ? event->name : event->generic);
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < core->metrics->len; i++) {
        const struct metric *metric = core->metrics->pdata[i];
        if (metric->is_preset && relations_preset_event(core, metric) == event) {
            g_ptr_array_add(names, g_strdup(metric->name));
        }
    }
    for (char **name = generic; *name; name++) {
        /* These two mean another cache level from core to core. */
        if (is_generic || !text_list_has("cache-references cache-misses", *name)) {
            g_ptr_array_add(names, g_strdup(*name));
        }
    }
    return names;
}

static const char *find_counterpart(const struct core *core, const GPtrArray *portable)
{
    for (guint i = 0; i < portable->len; i++) {
        const struct event *event = core_find_event(core, portable->pdata[i]);
        const struct metric *preset = event ? NULL : core_find_metric(core, portable->pdata[i]);
        event = preset ? relations_preset_event(core, preset) : event;
        if (event) {
            return event->name;
        }
        /* A formula without a space is a generic event, which says nothing about this core. */
        if (preset && strchr(preset->formula, ' ')) {
            return preset->formula;
        }
    }
    return NULL;
}

/* `found` has a name or NULL for each core. The summary gives the commonest name that is news. */
static char *summarize(const GPtrArray *found, const char *own)
{
    const char *commonest = NULL;
    unsigned total = 0, most = 0;
    for (guint i = 0; i < found->len; i++) {
        unsigned count = 0;
        for (guint j = 0; found->pdata[i] && j < found->len; j++) {
            count += g_strcmp0(found->pdata[i], found->pdata[j]) == 0;
        }
        total += count > 0;
        /* A formula has spaces, and may be long. */
        if (count > most && !g_str_equal(found->pdata[i], own) && !strchr(found->pdata[i], ' ')) {
            most = count;
            commonest = found->pdata[i];
        }
    }
    return total <= 1 ? NULL
           : most > 0 ? g_strdup_printf("%u have an equivalent, such as %s", total, commonest)
                      : g_strdup_printf("%u have an equivalent", total);
}

bool relations_read_cores(struct catalog *catalog, uint64_t deadline_ns)
{
    g_auto(GStrv) cores = catalog_file_core_names(catalog);
    for (char **name = cores; *name; name++) {
        if (number_now_ns() > deadline_ns) {
            return false;
        }
        catalog_core(catalog, *name, NULL);
    }
    return true;
}

char *relations_counterparts(struct catalog *catalog, const struct core *core,
                             const struct event *event, char **summary)
{
    g_autoptr(GPtrArray) portable = portable_names(core, event);
    g_auto(GStrv) cores = portable->len > 0 ? catalog_file_core_names(catalog) : g_new0(char *, 1);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    for (char **name = cores; *name; name++) {
        const struct core *other = catalog_core(catalog, *name, NULL);
        g_ptr_array_add(found, other == core ? NULL : (char *)find_counterpart(other, portable));
    }
    *summary = summarize(found, event->name);
    /* "INST_RETIRED on cortex-a53, cortex-a57; PM_INST_CMPL on power5" */
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < found->len; i++) {
        const char *counterpart = found->pdata[i];
        if (!counterpart) {
            continue;
        }
        g_string_append_printf(text, "%s%s on %s", text->len ? "; " : "", counterpart, cores[i]);
        for (guint j = i + 1; j < found->len; j++) {
            if (g_strcmp0(found->pdata[j], counterpart) == 0) {
                g_string_append_printf(text, ", %s", cores[j]);
                found->pdata[j] = NULL;
            }
        }
    }
    return g_string_free(text, text->len == 0);
}
