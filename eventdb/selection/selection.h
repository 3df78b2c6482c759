/* What the user asked for, resolved for a machine into rows and the events that they need. */
#pragma once

#include "eventdb/machine.h"
#include "eventdb/selection/row.h"

enum {
    SELECTION_MAX_ROWS = 4096,
    SELECTION_MAX_EVENTS = 8192,    /* to count; a file's own have the file's limit */
    SELECTION_MAX_OPERANDS = 32768, /* of all rows together, so that a recording can hold them */
    SELECTION_MAX_SET_LEVELS = 16
};

enum domain {
    DOMAIN_USER = 1,
    DOMAIN_KERNEL = 2,
    DOMAIN_HYPERVISOR = 4,
    DOMAIN_ALL = 7
};

/* perf's modifiers. */
struct modifiers {
    unsigned domains;     /* u, k, h; 0 means all that are permitted */
    unsigned precise;     /* p, pp, ppp */
    bool is_most_precise; /* P: as much of `precise` as the PMU has */
    bool is_weak;         /* W: braces only ask for a group */
    bool pinned;          /* D */
    bool guest, host;     /* G, H */
    bool not_idle;        /* I */
};

struct selected_event {
    /* The event's own name, with ":modifiers", and as "pmu/NAME/" on a hybrid machine. */
    char *name;
    const struct event *event; /* NULL for a stored count that the core does not know */
    size_t core_type;          /* if event_uses_core_counter */
    struct modifiers modifiers;
};

/* What the kernel and the target rule out on a hybrid machine. */
struct selection_limits {
    unsigned absent_types; /* the core types that the target cannot run on, as bits */
    GHashTable *refusals;  /* or NULL: why an event is unsupported, by its selected_event name */
};

#define SELECTION_DEFAULT "@overview"

struct selection {
    const struct machine *machine;
    struct selection_limits limits; /* while it is being made */
    GPtrArray *rows;                /* struct row */
    GPtrArray *events; /* struct selected_event, each once; leaders that events need are here too */
    GPtrArray *braces; /* for each {a,b}: a GArray of size_t, indexes into `events` */
};

/* Each item is a comma-separated list, as -e takes it: events, presets, metrics, {a,b},
 * hardware groups, name=formula, @set, ?optional and node/ followed by a star. NULL or no items
 * mean "@overview".
 * A whole item in square brackets is the heading of those after it.
 * An unknown name is a usage error with suggestions; a known one that the core cannot give is a
 * row with a reason. On a hybrid machine a count is the sum over the core types, what differs
 * between them, or is lacking on one, gets a row for each, and each type gets a row of
 * EVENT_CORE_TIME. */
struct selection *selection_new(const struct machine *machine, const char *const *items,
                                GError **error);

/* The same, but an event that is refused counts as one that the core lacks. A row that only absent
 * types lack keeps its name. */
struct selection *selection_new_limited(const struct machine *machine, const char *const *items,
                                        struct selection_limits limits, GError **error);

/* What a file holds. Its names win over the core's. */
struct stored_counts {
    const char *const *names;   /* NULL-terminated */
    const GPtrArray *rows;      /* struct row, whose operands index `names` */
    const char *const *reasons; /* or NULL; by name: NULL, or why that count has no numbers */
    /* Only in selection_new_stored's own copy: the first of each item_name_key. */
    GHashTable *name_numbers; /* the index plus 1 */
    GHashTable *rows_by_name; /* those that have a formula */
};

/* The same over stored counts: event i is names[i], and a row that needs more gets a reason. */
struct selection *selection_new_stored(const struct machine *machine, const char *const *items,
                                       const struct stored_counts *stored, GError **error);
void selection_free(struct selection *selection);

/* Whether it is task-clock, cpu-clock or the time on a core type. These run in every domain. */
bool event_is_clock(const struct event *event);
/* Whether the row sets a clock against events of the cores, as a clock rate does. It is then true
 * only if those are counted in the kernel too. */
bool selection_row_needs_kernel(const struct selection *selection, const struct row *row);

static inline const struct row *selection_row(const struct selection *selection, size_t index)
{
    return g_ptr_array_index(selection->rows, index);
}

static inline const struct selected_event *selection_event(const struct selection *selection,
                                                           size_t index)
{
    return g_ptr_array_index(selection->events, index);
}
