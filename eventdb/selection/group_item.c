#include "eventdb/selection/group_item.h"

#include "base/text.h"

#include <string.h>

#define ID_PREFIX "group:"
#define NAME_LETTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

bool group_item_is_id(const char *name)
{
    return g_ascii_strncasecmp(name, ID_PREFIX, strlen(ID_PREFIX)) == 0;
}

const struct hardware_group *group_item_find(const struct core *core, const char *name)
{
    if (core->groups->len == 0) {
        return NULL;
    }
    const bool is_id = group_item_is_id(name);
    /* A simulated core's titles are words for people, such as "Branches". */
    if (!is_id && (core->simulated || !*name || name[strspn(name, NAME_LETTERS)] ||
                   core_find_event(core, name) || core_find_metric(core, name))) {
        return NULL;
    }
    for (guint i = 0; i < core->groups->len; i++) {
        const struct hardware_group *group = core->groups->pdata[i];
        if (is_id ? text_equal_caseless(group->id, name + strlen(ID_PREFIX))
                  : text_equal_caseless(group->title, name)) {
            return group;
        }
    }
    return NULL;
}

const struct hardware_group *group_item_find_on(const struct machine *machine, const char *name)
{
    const struct hardware_group *group = NULL;
    for (size_t type = 0; !group && type < machine->type_count; type++) {
        group = group_item_find(machine->types[type].core, name);
    }
    return group;
}

char *group_item_name(const struct core *core, const struct hardware_group *group)
{
    return group_item_find(core, group->title) == group ? g_strdup(group->title)
                                                        : g_strconcat(ID_PREFIX, group->id, NULL);
}

char *group_item_events(const struct hardware_group *group, const char *separator)
{
    GString *names = g_string_new(NULL);
    for (size_t i = 0; i < group->event_count; i++) {
        size_t first = 0;
        while (group->events[first] != group->events[i]) {
            first++;
        }
        if (group->events[i] && first == i) {
            g_string_append_printf(names, "%s%s", names->len > 0 ? separator : "",
                                   group->events[i]->name);
        }
    }
    return g_string_free(names, false);
}
