#include "eventdb/selection/lookup.h"

#include "base/suggest.h"
#include "base/text.h"
#include "eventdb/core_edit.h"
#include "eventdb/encoding/event_syntax.h"
#include "eventdb/selection/group_item.h"
#include "eventdb/sources/import_offer.h"

#include <string.h>

static const struct event core_time = {
    EVENT_DEFAULTS, .name = LOOKUP_CORE_TIME, .kind = EVENT_CORE_TIME, .unit = "ns",
    .description = "The time that the target ran on cores of this type."};

static bool find_loaded(const struct machine *machine, size_t type, const char *name,
                        struct meaning *meaning)
{
    const struct core *core = machine->types[type].core;
    *meaning = (struct meaning){.event = core_find_event(core, name)};
    /* libpfm4's event MACHINE_CLEARS must not hide the core's own metric machine_clears. */
    const unsigned own = ORIGIN_BUILTIN | ORIGIN_USER;
    if (meaning->event && !(meaning->event->origins & own)) {
        const struct metric *metric = core_find_metric(core, name);
        meaning->event =
            metric && metric->origins & own && *metric->formula ? NULL : meaning->event;
    }
    if (!meaning->event && machine->type_count > 1 && text_equal_caseless(name, core_time.name)) {
        meaning->event = &core_time;
    }
    if (!meaning->event) {
        meaning->event = core_find_event(catalog_generic(machine->catalog), name);
    }
    if (!meaning->event) {
        meaning->metric = core_find_metric(core, name);
    }
    return meaning->event || meaning->metric;
}

bool lookup_name(const struct machine *machine, size_t type, const char *name,
                 enum lookup_effort effort, struct meaning *meaning, GError **error)
{
    if (find_loaded(machine, type, name, meaning)) {
        return true;
    }
    GError *cause = NULL;
    meaning->event = event_syntax_parse(machine, type, name, &cause);
    if (cause) {
        g_propagate_error(error, cause);
        return false;
    }
    if (meaning->event || effort == LOOKUP_LOADED) {
        return true;
    }
    catalog_load_fully(machine->catalog, machine->types[type].core);
    if (!find_loaded(machine, type, name, meaning) && machine->is_host) {
        catalog_load_fully(machine->catalog, catalog_generic(machine->catalog));
        find_loaded(machine, type, name, meaning);
    }
    return true;
}

char *lookup_typed_name(const struct machine *machine, const char *name, size_t *type)
{
    g_auto(GStrv) parts = g_strsplit(name, "/", 4);
    if (machine->type_count < 2 || g_strv_length(parts) != 3 || *parts[2] ||
        strpbrk(parts[1], "=,")) {
        return NULL;
    }
    for (size_t i = 0; i < machine->type_count; i++) {
        if (machine->types[i].pmu && text_equal_caseless(machine->types[i].pmu, parts[0])) {
            *type = i;
            return g_strdup(parts[1]);
        }
    }
    return NULL;
}

static bool add_children(const struct core *core, const char *node, bool imported,
                         GPtrArray *children)
{
    const struct metric *parent = core_find_metric(core, node);
    const size_t before = children->len;
    for (size_t i = 0; i < core->metrics->len; i++) {
        struct metric *metric = g_ptr_array_index(core->metrics, i);
        if (*metric->parent && (metric->origins == ORIGIN_IMPORTED) == imported &&
            (text_equal_caseless(metric->parent, node) ||
             (parent && core_find_metric(core, metric->parent) == parent))) {
            g_ptr_array_add(children, metric);
        }
    }
    return children->len > before;
}

void lookup_children(const struct machine *machine, size_t type, const char *node,
                     GPtrArray *children)
{
    const struct core *core = machine->types[type].core;
    if (!add_children(core, node, false, children)) {
        catalog_load_fully(machine->catalog, core);
        add_children(core, node, true, children);
    }
}

static void consider_list(struct suggestions *near, const char *list, GPtrArray *keep)
{
    char **words = text_split_list(list);
    g_ptr_array_add(keep, words);
    suggest_consider_all(near, (const char *const *)words);
}

static void consider_core(struct suggestions *near, const struct core *core, GPtrArray *keep)
{
    for (size_t i = 0; i < core->events->len; i++) {
        const struct event *event = g_ptr_array_index(core->events, i);
        suggest_consider(near, event->name);
        consider_list(near, event->aliases, keep);
    }
    for (size_t i = 0; i < core->metrics->len; i++) {
        const struct metric *metric = g_ptr_array_index(core->metrics, i);
        suggest_consider(near, metric->name);
        consider_list(near, metric->aliases, keep);
    }
    for (size_t i = 0; i < core->groups->len; i++) {
        g_autofree char *name = group_item_name(core, g_ptr_array_index(core->groups, i));
        consider_list(near, name, keep);
    }
}

bool lookup_refuse(const struct machine *machine, const char *name, const char *const *more_names,
                   GError **error)
{
    if (group_item_find_on(machine, name)) {
        return error_usage(error, "%s is a hardware group; name one of its events here", name);
    }
    g_autoptr(GPtrArray) keep = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    struct suggestions near = {.wrong = name};
    suggest_consider_all(&near, more_names);
    consider_core(&near, catalog_generic(machine->catalog), keep);
    for (size_t type = 0; type < machine->type_count; type++) {
        consider_core(&near, machine->types[type].core, keep);
    }
    g_autofree char *offer = more_names ? NULL : import_offer_for_machine(machine);
    if (offer) {
        g_autofree char *hint = suggest_phrase(&near);
        *offer = g_ascii_toupper(*offer);
        return error_usage(error, "'%s' is not built in%s %s", name, *hint ? hint : ".", offer);
    }
    return suggest_refuse(&near, "event or metric", "; hwtop list WORD searches them", error);
}
