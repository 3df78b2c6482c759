/* A core's hardware groups as items of a selection, such as pm_hpmcount3 or group:142. */
#pragma once

#include "eventdb/machine.h"

/* Whether it has the form group:ID, and so can be nothing but a group. */
bool group_item_is_id(const char *name);

/* The group that `name`, which has no modifiers, selects on the core; or NULL. An event or a metric
 * of that name wins over a title, and so does an earlier group. */
const struct hardware_group *group_item_find(const struct core *core, const char *name);
/* The same on any of the machine's cores. */
const struct hardware_group *group_item_find_on(const struct machine *machine, const char *name);

/* The name that selects it: its title if that does, or else "group:ID". Free with g_free. */
char *group_item_name(const struct core *core, const struct hardware_group *group);
/* Its events in the order of their counters, each once. Free with g_free. */
char *group_item_events(const struct hardware_group *group, const char *separator);
