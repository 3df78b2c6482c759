#include "eventdb/selection/exclusion.h"

#include "base/text.h"

/* The first selected event that the group holds, or NULL. */
static const char *find_member(const struct selection *selection,
                               const struct hardware_group *group)
{
    for (size_t i = 0; i < selection->events->len; i++) {
        const struct selected_event *selected = selection_event(selection, i);
        for (size_t k = 0; k < group->event_count; k++) {
            if (group->events[k] == selected->event) {
                return selected->name;
            }
        }
    }
    return NULL;
}

bool exclusion_check(const struct selection *selection, GError **error)
{
    const struct core *core = selection->machine->types[0].core;
    for (guint i = 0; core->simulated && i < core->groups->len; i++) {
        const struct hardware_group *group = core->groups->pdata[i];
        const char *own = *group->excludes ? find_member(selection, group) : NULL;
        for (guint k = 0; own && k < core->groups->len; k++) {
            const struct hardware_group *other = core->groups->pdata[k];
            const char *theirs =
                text_list_has(group->excludes, other->id) ? find_member(selection, other) : NULL;
            if (theirs) {
                return error_usage(error, "%s cannot simulate %s (%s) and %s (%s) in one run",
                                   core->title, own, group->id, theirs, other->id);
            }
        }
    }
    return true;
}
