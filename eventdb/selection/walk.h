/* A walk over the items of a selection, and how a single item becomes its rows. */
#pragma once

#include "eventdb/selection/selection.h"

struct walk {
    struct selection *selection;
    const struct stored_counts *stored;
    GHashTable *rows; /* by name */
    size_t items, operands;
};

/* What an item takes from the items around it. */
struct context {
    const char *heading;
    bool optional;
    struct modifiers modifiers;
    GArray *brace; /* or NULL */
    unsigned set_depth;
    bool is_in_group; /* it is a hardware group's event, whatever its name looks like */
};

static inline unsigned walk_all_types(const struct machine *machine)
{
    return (1U << machine->type_count) - 1;
}

/* The core types that the target may run on. */
static inline unsigned walk_present_types(const struct selection *selection)
{
    return walk_all_types(selection->machine) & ~selection->limits.absent_types;
}

/* `item` is a name or a formula. It makes one row, or one for each core type where they differ or
 * only some have it. */
bool walk_add_single(struct walk *walk, struct context context, const char *item, GError **error);
/* Adds a row for each of the core types that knows the item. */
bool walk_add_for_types(struct walk *walk, struct context context, const char *item, unsigned types,
                        GError **error);
bool walk_add_unavailable(struct walk *walk, const struct context *context, const char *name,
                          const char *item, const char *reason, GError **error);
