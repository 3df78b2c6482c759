/* What one processor core can count. hwtop-core(5) explains each field.
 * Strings belong to the core, have no line ends, and are "" rather than NULL unless noted. */
#pragma once

#include "eventdb/arch.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    CORE_MAX_COUNTERS = 64,
    CORE_MAX_GROUPS = 1024
};

/* Where a fact came from, as bits. */
enum origin {
    ORIGIN_BUILTIN = 1,
    ORIGIN_USER = 2,
    ORIGIN_LIBPFM = 4,
    ORIGIN_KERNEL = 8,
    ORIGIN_IMPORTED = 16,
};

enum event_kind {
    EVENT_COUNTED,
    EVENT_ATTRIBUTE,
    EVENT_TRAP,
    EVENT_CORE_TIME, /* nanoseconds spent on one core type of a hybrid machine */
};

struct event {
    const char *name, *aliases, *tags, *description;
    const char *label; /* as a file gives it, or ""; event_label has one for every event */
    enum event_kind kind;
    /* NULL for the core's own PMU. Else "hardware", "hw_cache", "software", "tracepoint",
     * "breakpoint", "task", or a sysfs name. The first two use the core's counters too. */
    const char *pmu;
    /* A breakpoint has its address, length and access ("rw") in `code`, `umask` and `terms`. */
    bool has_code;
    uint64_t code, umask;
    const char *terms;
    uint64_t counters; /* bit i is core->counter_names[i]; never 0 on the core's own PMU */
    const char *generic;
    const char *leader;
    bool alone, paired;
    const char *unit;
    double scale;
    const struct event *base; /* the event that this is a unit mask of, or NULL */
    unsigned origins;
};

/* A preset or a metric. */
struct metric {
    const char *name, *aliases, *tags, *title, *description;
    bool is_preset;
    const char *formula; /* "" when the core has none */
    const char *unavailable;
    const char *unit;
    double scale;
    const char *max;
    const char *parent, *advice;
    const char *attributes, *traps, *instructions;
    unsigned origins;
};

struct hardware_group {
    const char *id, *title, *description, *options;
    const char *excludes; /* the ids of simulated groups that cannot be on beside it */
    size_t event_count;
    const struct event **events; /* by counter; NULL for an unused one */
    const char *linux_refuses;   /* a list of its events that Linux will not count all at once */
    uint64_t refused_counters;   /* theirs, as bits */
};

struct core {
    const char *name, *aliases, *title, *description, *vendor, *arch;
    const char *registers, *pmu, *libpfm;
    const struct arch_traits *traits;
    bool simulated;
    bool counters_assumed;                 /* no source says how many there are */
    unsigned general_count, counter_count; /* the fixed counters follow the general ones */
    const char *counter_names[CORE_MAX_COUNTERS];
    /* catalog_load_fully appends to these; what they point at never moves. */
    GPtrArray *events;  /* struct event */
    GPtrArray *metrics; /* struct metric */
    GPtrArray *groups;  /* struct hardware_group */
    unsigned origins;
};

/* By name or alias, in any letter case; NULL when the core has none. An event is also found by
 * each of its `generic` names. */
const struct event *core_find_event(const struct core *core, const char *name);
const struct metric *core_find_metric(const struct core *core, const char *name);

/* A key of [literals], without the "#". */
bool core_find_literal(const struct core *core, const char *name, double *value);

/* The names of the counters that can take the event, with spaces between. Free with g_free. */
char *core_counter_list(const struct core *core, const struct event *event);
/* The counter that a code of POWER7 or later names, from 1; 0 if any of the first four will do. */
unsigned core_power_counter(uint64_t code);
/* For an event that lists no counters: the general ones, or the one that its code names. */
uint64_t core_usual_counters(const struct core *core, uint64_t code);

/* The counters on which the group has the event, as bits; 0 if it lacks it. */
uint64_t hardware_group_counters(const struct hardware_group *group, const struct event *event);

/* Whether Linux refuses the group's events on those counters. */
static inline bool hardware_group_is_refused(const struct hardware_group *group, uint64_t counters)
{
    return group->refused_counters && !(group->refused_counters & ~counters);
}

/* Whether the event needs one of the core's counters. */
static inline bool event_uses_core_counter(const struct event *event)
{
    return !event->pmu || g_str_equal(event->pmu, "hardware") ||
           g_str_equal(event->pmu, "hw_cache");
}
