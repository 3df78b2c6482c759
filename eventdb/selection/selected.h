/* The list of events in a selection. */
#pragma once

#include "eventdb/selection/selection.h"

/* The name that it has in a selection. Free with g_free. */
char *selected_name(const struct machine *machine, const struct event *event, size_t core_type,
                    const struct modifiers *modifiers);

/* The index of the event, which is added, with its leader, unless it is there. */
size_t selected_add(struct selection *selection, const struct event *event, size_t core_type,
                    const struct modifiers *modifiers);

/* Adds one for a stored count, knowing it as the core's event if its name or code says which. */
void selected_add_stored(struct selection *selection, const char *name);

/* Finds an event, under whatever name it was added. */
bool selected_find(const struct selection *selection, const struct event *event, size_t core_type,
                   const struct modifiers *modifiers, size_t *index);

void selected_free(struct selected_event *selected);
