/* How the sources fill a core. Everything else sees a core as const. */
#pragma once

#include "eventdb/core.h"

/* Of its texts, only the name and title are set: the catalog fills in the rest. */
struct core *core_new(const char *name);
void core_free(struct core *core);

/* Makes a core from the catalog writable, to add a spelled-out event to it. */
static inline struct core *core_edit(const struct core *core)
{
    return (struct core *)core;
}

/* A copy of `text`, with spaces for its line ends, that lives as long as the core. */
const char *core_keep(struct core *core, const char *text);

/* An event with no name, code or words, and the initializers that make one. */
#define EVENT_DEFAULTS                                                                             \
    .aliases = "", .label = "", .tags = "", .terms = "", .generic = "", .leader = "", .scale = 1
extern const struct event EVENT_BLANK;
extern const struct metric METRIC_BLANK;

/* By its own name only, or NULL. */
struct event *core_own_event(const struct core *core, const char *name);
/* Appends a copy of `model` under a name that the core lacks, and links it to its base. */
struct event *core_add_event(struct core *core, const char *name, const struct event *model);
/* The same, but not listed or found by name. An earlier one of that name is returned as it is. */
const struct event *core_add_spelled(struct core *core, const char *name,
                                     const struct event *model);
/* Keeps what a further source says of an event that has its description already, for searches. */
void core_add_other_description(struct core *core, const struct event *event, const char *text);
/* All such texts of the event, or "". */
const char *core_other_descriptions(const struct core *core, const struct event *event);
/* Only for an event that was added since the last core_finish. */
void core_remove_event(struct core *core, guint index);
/* Drops the events that `list` names neither themselves nor through their base. */
void core_keep_events(struct core *core, const char *list);
/* Drops those that it names in either way. */
void core_drop_events(struct core *core, const char *list);

/* Each adds the item if the core has none of that name. */
struct metric *core_take_metric(struct core *core, const char *name);
struct hardware_group *core_take_group(struct core *core, const char *id);
void core_set_literal(struct core *core, const char *name, double value);

/* Makes aliases and generic names findable, and gives each event without counters the general
 * ones. Call it after a source has been read. */
void core_finish(struct core *core);

/* The bits of the general counters. */
uint64_t core_general_counters(const struct core *core);
