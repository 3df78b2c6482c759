/* How an event or a metric relates to others, in words. Each gives "" where there is nothing to
 * say. Free with g_free. */
#pragma once

#include "eventdb/catalog.h"

/* The presets and metrics whose formulas need the event, directly or through others. */
char *relations_users(const struct core *core, const struct event *event);
char *relations_groups(const struct core *core, const struct event *event);
char *relations_unit_masks(const struct core *core, const struct event *event);
/* What means the same on other cores, by a generic name or a preset that is just this event.
 * NULL if there is nothing. *summary gets a few words in place of a long list, or NULL. */
char *relations_counterparts(struct catalog *catalog, const struct core *core,
                             const struct event *event, char **summary);
/* The nodes below it in a tree of shares. */
char *relations_children(const struct core *core, const struct metric *metric);

/* Not in words: the one event that a preset stands for, through other presets too, or NULL. */
const struct event *relations_preset_event(const struct core *core, const struct metric *preset);
/* Reads the cores that relations_counterparts would, until the deadline. True when all are read. */
bool relations_read_cores(struct catalog *catalog, uint64_t deadline_ns);
