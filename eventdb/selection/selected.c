#include "eventdb/selection/selected.h"

#include "eventdb/selection/item.h"
#include "eventdb/selection/lookup.h"

#include <string.h>

static bool modifiers_equal(const struct modifiers *a, const struct modifiers *b)
{
    return a->domains == b->domains && a->precise == b->precise &&
           a->is_most_precise == b->is_most_precise && a->pinned == b->pinned &&
           a->guest == b->guest && a->host == b->host && a->not_idle == b->not_idle;
}

bool selected_find(const struct selection *selection, const struct event *event, size_t core_type,
                   const struct modifiers *modifiers, size_t *index)
{
    for (*index = 0; *index < selection->events->len; ++*index) {
        const struct selected_event *selected = selection_event(selection, *index);
        if (selected->event == event && selected->core_type == core_type &&
            modifiers_equal(&selected->modifiers, modifiers)) {
            return true;
        }
    }
    return false;
}

static size_t append(struct selection *selection, struct selected_event selected)
{
    g_ptr_array_add(selection->events, g_memdup2(&selected, sizeof selected));
    return selection->events->len - 1;
}

char *selected_name(const struct machine *machine, const struct event *event, size_t core_type,
                    const struct modifiers *modifiers)
{
    const char *pmu = machine->types[core_type].pmu;
    const bool needs_pmu = machine->type_count > 1 && pmu && event_uses_core_counter(event) &&
                           !strchr(event->name, '/');
    g_autofree char *name =
        needs_pmu ? g_strdup_printf("%s/%s/", pmu, event->name) : g_strdup(event->name);
    return item_with_modifiers(name, modifiers);
}

size_t selected_add(struct selection *selection, const struct event *event, size_t core_type,
                    const struct modifiers *modifiers)
{
    size_t index = 0;
    if (selected_find(selection, event, core_type, modifiers, &index)) {
        return index;
    }
    const struct core_type *type = &selection->machine->types[core_type];
    index = append(selection, (struct selected_event){
                                  selected_name(selection->machine, event, core_type, modifiers),
                                  event, core_type, *modifiers});

    const struct event *leader = *event->leader ? core_find_event(type->core, event->leader) : NULL;
    /* A core file may chain leaders without bound. This stops at the limit, and the selection is
     * then refused. */
    if (leader && index < SELECTION_MAX_EVENTS) {
        selected_add(selection, leader, core_type, modifiers);
    }
    return index;
}

void selected_add_stored(struct selection *selection, const char *name)
{
    struct selected_event selected = {.name = g_strdup(name)};
    g_autofree char *bare = item_strip_modifiers(name, &selected.modifiers);
    struct meaning meaning = {0};
    /* A count from one PMU of several is not the whole count of its event. */
    const bool is_whole = !strchr(bare, '/') || g_str_has_prefix(bare, "cpu/");
    if (is_whole && lookup_name(selection->machine, 0, bare, LOOKUP_LOADED, &meaning, NULL)) {
        selected.event = meaning.event;
    }
    append(selection, selected);
}

void selected_free(struct selected_event *selected)
{
    g_free(selected->name);
    g_free(selected);
}
