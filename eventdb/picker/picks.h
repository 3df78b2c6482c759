/* A selection as the picker sees it: its items, its plan, and what a change would do. */
#pragma once

#include "eventdb/planner/plan.h"
#include "eventdb/selection/set.h"

/* An item that selects nothing, being an empty heading. */
#define PICKS_NOTHING "[]"

/* Never changed: an edit gives new items, from which new picks are made. */
struct picks {
    const struct machine *machine;
    const struct stored_counts *stored; /* a loan, or NULL */
    char **items;
    struct selection *selection;
    struct plan *plan; /* without the events that need a PMU where the kernel has none */
};

/* Unlike in selection_new, no items mean no rows. */
struct picks *picks_new(const struct machine *machine, const char *const *items,
                        const struct stored_counts *stored, GError **error);
void picks_free(struct picks *picks);

enum pick_verdict {
    VERDICT_PICKED,
    VERDICT_FITS,        /* it is counted all the time, and costs the others no coverage */
    VERDICT_PART_TIME,   /* it costs them none either, but joins a group that takes turns */
    VERDICT_MULTIPLEXES, /* it needs another group */
    VERDICT_NOT_HERE,    /* the core has it, but the running kernel does not */
    VERDICT_IMPOSSIBLE,
};

/* What picking `name` would do. Unless `words` is NULL, *words gets that as a sentence without a
 * final stop, to free with g_free. */
enum pick_verdict picks_verdict(const struct picks *picks, const char *name, char **words);

/* Whether one of its rows can have a number on the machine. */
bool picks_can_count(const struct picks *picks, const struct row *row);
/* Whether all of the item, which selects `own`, would have VERDICT_FITS beside the picks. */
bool picks_have_room(const struct picks *picks, const char *item, const struct selection *own);
/* Whether the item, such as "@cache", is itself one of the items, not just covered by them. */
bool picks_has_item(const struct picks *picks, const char *item);
/* Whether they are just one set or hardware group. */
bool picks_are_one_list(const struct picks *picks);

/* These give the items after an edit, to free with g_strfreev. Dropping a row takes apart the set
 * or the braces that it came from, and finds it under any of its names. */
char **picks_items_with(const struct picks *picks, const char *item);
char **picks_items_without(const struct picks *picks, const char *item);
/* The items of a set, with its headings. Frees the set. */
char **picks_items_of(struct set *list);

/* The core that the sets among `items` are for, in *core; NULL where they name no known core, or
 * only the machine's. Fails if they name several, and the machine lacks one. */
bool picks_find_core(const struct machine *machine, const char *const *items,
                     const struct core **core, GError **error);

/* The items as a set of that name, which does not include itself. It names the core if the items
 * need that, or were picked for another machine. */
struct set *picks_to_set(const struct picks *picks, const char *name);
