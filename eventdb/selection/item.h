/* The syntax of an -e list: where its items end, and their modifiers. */
#pragma once

#include "eventdb/selection/selection.h"

/* Splits at commas and line ends, but not inside {}, (), pmu/terms/ or pmu@terms@. Blank items are
 * dropped. Free with g_strfreev. */
char **item_split(const char *list);

/* For "[TEXT]", puts TEXT in `heading`; false for any other item. */
bool item_read_heading(const char *item, GString *heading);

/* The formula of "name=formula", or NULL for any other item. */
const char *item_formula(const char *item);

/* Whether it gives an event by number: r03, or pmu/event=3/. */
bool item_is_code(const char *item);

/* Whether it stands for the tracepoints that match it, as sched:* does. */
bool item_is_pattern(const char *item);

/* The "foo" of pmu/terms,name=foo/, or NULL. Free with g_free. */
char *item_label(const char *item);

/* Returns the item without its ":u" or the "u" of "pmu/terms/u", and adds those to *modifiers.
 * Free with g_free. */
char *item_strip_modifiers(const char *item, struct modifiers *modifiers);

/* `name` with the modifiers, as perf writes them. Free with g_free. */
char *item_with_modifiers(const char *name, const struct modifiers *modifiers);
/* Equal in any letter case, except where that changes a modifier, as from :h to :H. */
bool item_same_name(const char *first, const char *second);
/* A text that is equal for just those names, for a hash table. Free with g_free. */
char *item_name_key(const char *name);
