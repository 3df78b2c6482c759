/* Walks the items of a selection: sets, braces and tree nodes, down to single rows. */
#include "eventdb/selection/selection.h"

#include "base/text.h"
#include "eventdb/host/tracefs.h"
#include "eventdb/selection/exclusion.h"
#include "eventdb/selection/group_item.h"
#include "eventdb/selection/item.h"
#include "eventdb/selection/lookup.h"
#include "eventdb/selection/selected.h"
#include "eventdb/selection/set.h"
#include "eventdb/selection/walk.h"

#include <fnmatch.h>
#include <string.h>

#define CHILDREN_SUFFIX "/*"

enum {
    MOST_ITEMS = 16 * SELECTION_MAX_ROWS
};

static bool add_list(struct walk *walk, struct context context, const char *list, GError **error);
static bool add_headed_list(struct walk *walk, struct context context, const char *list,
                            GString *heading, GError **error);

/* Appends the metrics under `node`, which may itself end in the suffix for children. */
static bool find_children(const struct machine *machine, size_t type, const char *node,
                          GPtrArray *children, GError **error)
{
    if (!g_str_has_suffix(node, CHILDREN_SUFFIX)) {
        lookup_children(machine, type, node, children);
        return children->len > 0 || text_equal_caseless(node, "topdown") ||
               core_find_metric(machine->types[type].core, node) ||
               lookup_refuse(machine, node, NULL, error);
    }
    g_autofree char *above = g_strndup(node, strlen(node) - strlen(CHILDREN_SUFFIX));
    g_autoptr(GPtrArray) parents = g_ptr_array_new();
    if (strchr(above, '*') != strrchr(above, '*')) {
        return error_usage(error, "'%.40s' goes down more than the limit of 3 levels at once",
                           node);
    }
    if (!find_children(machine, type, above, parents, error)) {
        return false;
    }
    for (size_t i = 0; i < parents->len; i++) {
        const struct metric *parent = g_ptr_array_index(parents, i);
        lookup_children(machine, type, parent->name, children);
    }
    return true;
}

static bool add_children(struct walk *walk, struct context context, const char *item,
                         GError **error)
{
    const struct machine *machine = walk->selection->machine;
    g_autofree char *node = g_strndup(item, strlen(item) - strlen(CHILDREN_SUFFIX));
    size_t only_type = 0;
    g_autofree char *typed_node = lookup_typed_name(machine, node, &only_type);
    size_t found = 0;
    for (size_t type = 0; type < machine->type_count; type++) {
        g_autoptr(GPtrArray) children = g_ptr_array_new();
        const bool may_be_unknown = context.optional || found > 0 || type + 1 < machine->type_count;
        if ((!typed_node || type == only_type) &&
            !find_children(machine, type, typed_node ? typed_node : node, children,
                           may_be_unknown ? NULL : error) &&
            !may_be_unknown) {
            return false;
        }
        for (size_t i = 0; i < children->len; i++, found++) {
            const struct metric *child = g_ptr_array_index(children, i);
            if (!walk_add_for_types(walk, context, child->name, 1U << type, error)) {
                return false;
            }
        }
    }
    if (found > 0 || !text_equal_caseless(node, "topdown")) {
        return true;
    }
    g_autofree char *reason = g_strdup_printf(
        "no top-down metrics are known for %s; hwtop import adds any that its vendor publishes",
        machine->types[0].core->title);
    return walk_add_unavailable(walk, &context, node, item, reason, error);
}

static bool add_tracepoints(struct walk *walk, struct context context, const char *item,
                            GError **error)
{
    g_autofree char *pattern = item_strip_modifiers(item, &context.modifiers);
    g_auto(GStrv) listed = walk->stored ? NULL : tracefs_names();
    const char *const *names = walk->stored ? walk->stored->names : (const char *const *)listed;
    bool found = false;
    for (; *names; names++) {
        if (fnmatch(pattern, *names, FNM_CASEFOLD) == 0) {
            found = true;
            if (!walk_add_single(walk, context, *names, error)) {
                return false;
            }
        }
    }
    g_autoptr(GError) obstacle = NULL;
    if (!found && listed && tracefs_id(pattern, &(uint64_t){0}, &obstacle) > TRACEFS_UNKNOWN) {
        return walk_add_unavailable(walk, &context, item, item, obstacle->message, error);
    }
    return found || context.optional || error_usage(error, "no tracepoint matches '%s'", pattern);
}

static bool add_brace(struct walk *walk, struct context context, const char *item, GError **error)
{
    g_autofree char *brace = item_strip_modifiers(item, &context.modifiers);
    if (context.brace || !g_str_has_suffix(brace, "}")) {
        return error_usage(error,
                           context.brace ? "braces do not nest: %s"
                                         : "expected } and at most modifiers to end %s",
                           item);
    }
    g_autofree char *members = g_strndup(brace + 1, strlen(brace) - 2);
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(size_t));
    context.brace = events;
    if (!add_list(walk, context, members, error)) {
        return false;
    }
    /* The planner puts events together where they fit, whether or not it is asked to. */
    if (events->len > 0 && !context.modifiers.is_weak) {
        g_ptr_array_add(walk->selection->braces, g_array_ref(events));
    }
    return true;
}

/* A hardware group stands for its events, in braces unless it is inside some. */
static bool add_hardware_group(struct walk *walk, struct context context,
                               const struct hardware_group *group, GError **error)
{
    g_autofree char *events = group_item_events(group, ",");
    g_autofree char *brace = g_strconcat("{", events, "}", NULL);
    return context.brace ? add_list(walk, context, events, error)
                         : add_brace(walk, context, brace, error);
}

static bool add_set(struct walk *walk, struct context context, const char *name, GError **error)
{
    if (++context.set_depth > SELECTION_MAX_SET_LEVELS) {
        return error_usage(error, "set '%s' includes itself, or sets nest past the limit of %d",
                           name, SELECTION_MAX_SET_LEVELS);
    }
    struct set *set = set_load(name, error);
    bool added = set && (set->items->len > 0 || error_usage(error, "it has no items"));
    g_autoptr(GString) heading = g_string_new(context.heading);
    const char *section = "";
    for (size_t i = 0; added && i < set->items->len; i++) {
        const struct set_item *item = g_ptr_array_index(set->items, i);
        if (!g_str_equal(item->heading, section)) {
            section = item->heading;
            g_string_assign(heading, *section ? section : context.heading);
        }
        added = add_headed_list(walk, context, item->text, heading, error);
    }
    if (!added && set && (context.set_depth == 1 || set->items->len == 0)) {
        g_prefix_error(error, "set %s%s%s: ", set->name, *set->core ? ", which is for " : "",
                       set->core);
    }
    set_free(set);
    return added;
}

static bool add_item(struct walk *walk, struct context context, const char *item, GError **error)
{
    if (++walk->items > MOST_ITEMS) {
        return error_usage(error, "more than the limit of %d items", MOST_ITEMS);
    }
    context.optional |= *item == '?';
    item += *item == '?';
    if (*item == '@') {
        return add_set(walk, context, item + 1, error);
    }
    if (*item == '{') {
        return add_brace(walk, context, item, error);
    }
    struct context inner = context;
    g_autofree char *bare = item_strip_modifiers(item, &inner.modifiers);
    const struct hardware_group *group = group_item_find_on(walk->selection->machine, bare);
    if (group && !context.is_in_group) {
        inner.is_in_group = true;
        return add_hardware_group(walk, inner, group, error);
    }
    if (!group && group_item_is_id(bare)) {
        return context.optional ||
               error_usage(error, "%s has no %s; hwtop list --groups lists its groups",
                           walk->selection->machine->types[0].core->title, bare);
    }
    if (item_is_pattern(item)) {
        return add_tracepoints(walk, context, item, error);
    }
    return g_str_has_suffix(item, CHILDREN_SUFFIX) ? add_children(walk, context, item, error)
                                                   : walk_add_single(walk, context, item, error);
}

/* `heading` is that of the first item, and is left as that of whatever follows the list. */
static bool add_headed_list(struct walk *walk, struct context context, const char *list,
                            GString *heading, GError **error)
{
    g_auto(GStrv) items = item_split(list);
    for (char **item = items; *item; item++) {
        context.heading = heading->str;
        if (!item_read_heading(*item, heading) && !add_item(walk, context, *item, error)) {
            return false;
        }
    }
    return items[0] || error_usage(error, "an event list is empty");
}

static bool add_list(struct walk *walk, struct context context, const char *list, GError **error)
{
    g_autoptr(GString) heading = g_string_new(context.heading);
    return add_headed_list(walk, context, list, heading, error);
}

static bool add_core_times(struct walk *walk, GError **error)
{
    const struct selection *selection = walk->selection;
    bool uses_cores = false;
    for (size_t i = 0; selection->machine->type_count > 1 && i < selection->events->len; i++) {
        uses_cores |= event_uses_core_counter(selection_event(selection, i)->event);
    }
    return !uses_cores ||
           walk_add_for_types(walk, (struct context){.heading = ROW_IMPLIED_HEADING},
                              LOOKUP_CORE_TIME, walk_all_types(selection->machine), error);
}

static struct selection *select_items(const struct machine *machine, const char *const *items,
                                      const struct stored_counts *stored,
                                      struct selection_limits limits, GError **error)
{
    static const char *const overview[] = {SELECTION_DEFAULT, NULL};
    struct selection *selection = g_new(struct selection, 1);
    *selection =
        (struct selection){.machine = machine,
                           .limits = limits,
                           .rows = g_ptr_array_new_with_free_func((GDestroyNotify)row_free),
                           .events = g_ptr_array_new_with_free_func((GDestroyNotify)selected_free),
                           .braces = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};
    for (size_t i = 0; stored && stored->names[i]; i++) {
        selected_add_stored(selection, stored->names[i]);
    }

    g_autoptr(GHashTable) rows = text_table_new(NULL, NULL);
    struct walk walk = {.selection = selection, .stored = stored, .rows = rows};
    bool added = true;
    g_autoptr(GString) heading = g_string_new(NULL);
    for (items = items && *items ? items : overview; added && *items; items++) {
        added = add_headed_list(&walk, (struct context){0}, *items, heading, error);
    }
    if (!added ||
        (!stored && !(add_core_times(&walk, error) && exclusion_check(selection, error)))) {
        g_clear_pointer(&selection, selection_free);
    }
    return selection;
}

struct selection *selection_new(const struct machine *machine, const char *const *items,
                                GError **error)
{
    return selection_new_stored(machine, items, NULL, error);
}

struct selection *selection_new_limited(const struct machine *machine, const char *const *items,
                                        struct selection_limits limits, GError **error)
{
    return select_items(machine, items, NULL, limits, error);
}

struct selection *selection_new_stored(const struct machine *machine, const char *const *items,
                                       const struct stored_counts *stored, GError **error)
{
    if (!stored) {
        return select_items(machine, items, NULL, (struct selection_limits){0}, error);
    }
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = g_strv_length((char **)stored->names); i > 0; i--) {
        g_hash_table_insert(numbers, item_name_key(stored->names[i - 1]), GUINT_TO_POINTER(i));
    }
    for (guint i = stored->rows->len; i-- > 0;) {
        struct row *row = g_ptr_array_index(stored->rows, i);
        if (row->formula) {
            g_hash_table_insert(rows, item_name_key(row->name), row);
        }
    }
    const struct stored_counts indexed = {stored->names, stored->rows, stored->reasons, numbers,
                                          rows};
    return select_items(machine, items, &indexed, (struct selection_limits){0}, error);
}

bool event_is_clock(const struct event *event)
{
    return event->kind == EVENT_CORE_TIME || text_list_has("task-clock cpu-clock", event->name);
}

bool selection_row_needs_kernel(const struct selection *selection, const struct row *row)
{
    bool has_clock = false;
    bool has_core_event = false;
    for (size_t i = 0; i < row->operand_count; i++) {
        const struct event *event = selection_event(selection, row->operands[i])->event;
        has_clock |= event && event_is_clock(event);
        has_core_event |= event && !event_is_clock(event) && event_uses_core_counter(event);
    }
    return has_clock && has_core_event;
}

void selection_free(struct selection *selection)
{
    if (!selection) {
        return;
    }
    g_ptr_array_unref(selection->rows);
    g_ptr_array_unref(selection->events);
    g_ptr_array_unref(selection->braces);
    g_free(selection);
}
