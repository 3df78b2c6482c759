/* Walks the items of a selection: sets, braces and tree nodes, down to single rows. */
#include "eventdb/selection.h"

#include "base/text.h"
#include "eventdb/expand.h"
#include "eventdb/host/tracefs.h"
#include "eventdb/item.h"
#include "eventdb/lookup.h"
#include "eventdb/selected.h"
#include "eventdb/set.h"

#include <fnmatch.h>
#include <string.h>

#define CHILDREN_SUFFIX "/*"

enum {
    MOST_ITEMS = 16 * SELECTION_MAX_ROWS
};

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
};

static bool add_list(struct walk *walk, struct context context, const char *list, GError **error);

static unsigned all_types(const struct machine *machine)
{
    return (1U << machine->type_count) - 1;
}

static void join_brace(GArray *brace, const struct row *row)
{
    for (size_t i = 0; brace && i < row->operand_count; i++) {
        size_t member = 0;
        while (member < brace->len && g_array_index(brace, size_t, member) != row->operands[i]) {
            member++;
        }
        if (member == brace->len) {
            g_array_append_val(brace, row->operands[i]);
        }
    }
}

static bool check_size(const struct walk *walk, GError **error)
{
    if (walk->selection->rows->len > SELECTION_MAX_ROWS) {
        return error_usage(error, "more than the limit of %d rows", SELECTION_MAX_ROWS);
    }
    if (!walk->stored && walk->selection->events->len > SELECTION_MAX_EVENTS) {
        return error_usage(error, "more than the limit of %d events", SELECTION_MAX_EVENTS);
    }
    return walk->operands <= SELECTION_MAX_OPERANDS ||
           error_usage(error, "the rows use more than the limit of %d counts in all",
                       SELECTION_MAX_OPERANDS);
}

/* Takes the row. One that is already there stays once. */
static bool keep_row(struct walk *walk, const struct context *context, struct row *row,
                     GError **error)
{
    join_brace(context->brace, row);
    struct row *earlier = g_hash_table_lookup(walk->rows, row->name);
    /* Letter case tells the modifiers h and H apart. */
    if (earlier && (!strchr(row->name, ':') || g_str_equal(earlier->name, row->name))) {
        const bool agrees = g_str_equal(earlier->definition, row->definition);
        earlier->optional &= context->optional;
        row_free(row);
        return agrees || error_usage(error, "the name '%s' is used twice", earlier->name);
    }
    row->optional = context->optional;
    if (*context->heading) {
        row_set(&row->heading, context->heading);
    }
    g_ptr_array_add(walk->selection->rows, row);
    g_hash_table_insert(walk->rows, row->name, row);
    walk->operands += row->operand_count;
    return check_size(walk, error);
}

static bool add_unavailable(struct walk *walk, const struct context *context, const char *name,
                            const char *item, const char *reason, GError **error)
{
    struct row *row = row_new(name);
    row_set(&row->item, item);
    row->unavailable = g_strdup(reason);
    return keep_row(walk, context, row, error);
}

static enum expand_result expand_item(const struct expand_request *request, const char *item,
                                      struct row **row, GError **error)
{
    const char *formula = item_formula(item);
    struct modifiers own = request->modifiers;
    g_autofree char *bare = formula ? g_strchomp(g_strndup(item, (size_t)(formula - 1 - item)))
                                    : item_strip_modifiers(item, &own);
    g_autofree char *plain = item_with_modifiers("", &request->modifiers);
    g_autofree char *name = formula  ? g_strdup(bare)
                            : *plain ? item_with_modifiers(bare, &own)
                                     : g_strdup(item);
    *row = row_new(name);
    if (formula) {
        row_set(&(*row)->item, item);
        return expand_formula(request, formula + strspn(formula, " "), *row, error);
    }
    const enum expand_result result = expand_name(request, name, *row, error);
    g_autofree char *title = item_with_modifiers((*row)->title, &own);
    if (*(*row)->definition && !g_str_equal((*row)->title, name) && !request->stored) {
        row_set(&(*row)->title, title);
    }
    g_autofree char *label = item_label(bare);
    if (label) {
        row_set(&(*row)->name, label);
        row_set(&(*row)->title, label);
        row_set(&(*row)->definition, name);
    }
    return result;
}

/* A file that was counted without root has cycles:u, and ipc should work on it. */
static void retry_in_user_domain(struct expand_request request, const char *item, struct row **row)
{
    request.modifiers.domains = DOMAIN_USER;
    struct row *retried = NULL;
    if (expand_item(&request, item, &retried, NULL) == EXPAND_DONE) {
        row_set(&retried->name, (*row)->name);
        row_set(&retried->item, (*row)->item);
        row_free(*row);
        *row = g_steal_pointer(&retried);
    }
    row_free(retried);
}

static char *typed_name(const struct core_type *type, const char *name)
{
    struct modifiers modifiers = {0};
    g_autofree char *bare = item_strip_modifiers(name, &modifiers);
    g_autofree char *typed =
        strchr(bare, '/') ? g_strdup(bare) : g_strdup_printf("%s/%s/", type->pmu, bare);
    return item_with_modifiers(typed, &modifiers);
}

static void name_for_type(struct row *row, const struct core_type *type)
{
    g_autofree char *name = typed_name(type, row->name);
    g_autofree char *title = g_strdup_printf("%s (%s)", row->title, type->pmu);
    g_autofree char *parent = typed_name(type, row->parent);
    if (!item_formula(row->item)) {
        g_autofree char *item = typed_name(type, row->item);
        row_set(&row->item, item);
    }
    row_set(&row->name, name);
    row_set(&row->title, title);
    if (*row->parent && !g_str_equal(row->parent, "topdown")) {
        row_set(&row->parent, parent);
    }
}

/* Adds a row for each of the core types that knows the item. */
static bool add_for_types(struct walk *walk, struct context context, const char *item,
                          unsigned types, GError **error)
{
    const struct machine *machine = walk->selection->machine;
    for (size_t type = 0; type < machine->type_count; type++) {
        const struct expand_request request = {walk->selection, walk->stored, 1U << type,
                                               context.modifiers};
        struct row *row = NULL;
        if (!(types & request.types) || expand_item(&request, item, &row, NULL) == EXPAND_WRONG) {
            row_free(row);
            continue;
        }
        struct context own = context;
        if (machine->type_count > 1) {
            name_for_type(row, &machine->types[type]);
            own.heading = *row->parent ? machine->types[type].pmu : context.heading;
        }
        if (!keep_row(walk, &own, row, error)) {
            return false;
        }
    }
    return true;
}

static bool deepen(const struct machine *machine)
{
    bool has_more = false;
    for (size_t type = 0; type < machine->type_count; type++) {
        has_more |= catalog_deepen(machine->catalog, machine->types[type].core);
    }
    return has_more;
}

static bool add_single(struct walk *walk, struct context context, const char *item, GError **error)
{
    const struct machine *machine = walk->selection->machine;
    const struct expand_request request = {walk->selection, walk->stored, all_types(machine),
                                           context.modifiers};
    struct row *row = NULL;
    const enum expand_result result =
        expand_item(&request, item, &row, context.optional ? NULL : error);
    if (result == EXPAND_WRONG || result == EXPAND_DIFFERS) {
        row_free(row);
        return result == EXPAND_WRONG ? context.optional
                                      : add_for_types(walk, context, item, request.types, error);
    }
    /* Imported data may have the formula. An optional row is not worth the time to look. */
    if (result == EXPAND_UNAVAILABLE && !walk->stored && !context.optional && deepen(machine)) {
        row_free(row);
        return add_single(walk, context, item, error);
    }
    if (result == EXPAND_UNAVAILABLE && walk->stored) {
        retry_in_user_domain(request, item, &row);
    }
    return keep_row(walk, &context, row, error);
}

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
            if (!add_for_types(walk, context, child->name, 1U << type, error)) {
                return false;
            }
        }
    }
    if (found > 0 || !text_equal_caseless(node, "topdown")) {
        return true;
    }
    g_autofree char *reason =
        g_strdup_printf("no top-down metrics are known for %s; hwtop import adds the vendor's",
                        machine->types[0].core->title);
    return add_unavailable(walk, &context, node, item, reason, error);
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
            if (!add_single(walk, context, *names, error)) {
                return false;
            }
        }
    }
    g_autoptr(GError) obstacle = NULL;
    if (!found && listed && tracefs_id(pattern, &(uint64_t){0}, &obstacle) > TRACEFS_UNKNOWN) {
        return add_unavailable(walk, &context, item, item, obstacle->message, error);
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
    if (events->len > 0) {
        g_ptr_array_add(walk->selection->braces, g_array_ref(events));
    }
    return true;
}

static bool add_set(struct walk *walk, struct context context, const char *name, GError **error)
{
    if (++context.set_depth > SELECTION_MAX_SET_LEVELS) {
        return error_usage(error, "set '%s' includes itself, or sets nest past the limit of %d",
                           name, SELECTION_MAX_SET_LEVELS);
    }
    struct set *set = set_load(name, error);
    bool added = set && (set->items->len > 0 || error_usage(error, "it has no items"));
    for (size_t i = 0; added && i < set->items->len; i++) {
        const struct set_item *item = g_ptr_array_index(set->items, i);
        struct context inner = context;
        inner.heading = *item->heading ? item->heading : context.heading;
        added = add_list(walk, inner, item->text, error);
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
    if (item_is_pattern(item)) {
        return add_tracepoints(walk, context, item, error);
    }
    return g_str_has_suffix(item, CHILDREN_SUFFIX) ? add_children(walk, context, item, error)
                                                   : add_single(walk, context, item, error);
}

static bool add_list(struct walk *walk, struct context context, const char *list, GError **error)
{
    g_auto(GStrv) items = item_split(list);
    for (char **item = items; *item; item++) {
        if (!add_item(walk, context, *item, error)) {
            return false;
        }
    }
    return items[0] || error_usage(error, "an event list is empty");
}

static bool add_core_times(struct walk *walk, GError **error)
{
    const struct selection *selection = walk->selection;
    bool uses_cores = false;
    for (size_t i = 0; selection->machine->type_count > 1 && i < selection->events->len; i++) {
        uses_cores |= event_uses_core_counter(selection_event(selection, i)->event);
    }
    return !uses_cores || add_for_types(walk, (struct context){.heading = "Time on each core type"},
                                        LOOKUP_CORE_TIME, all_types(selection->machine), error);
}

struct selection *selection_new_stored(const struct machine *machine, const char *const *items,
                                       const struct stored_counts *stored, GError **error)
{
    static const char *const overview[] = {"@overview", NULL};
    struct selection *selection = g_new(struct selection, 1);
    *selection =
        (struct selection){.machine = machine,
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
        added = item_read_heading(*items, heading) ||
                add_list(&walk, (struct context){.heading = heading->str}, *items, error);
    }
    if (!added || (!stored && !add_core_times(&walk, error))) {
        g_clear_pointer(&selection, selection_free);
    }
    return selection;
}

struct selection *selection_new(const struct machine *machine, const char *const *items,
                                GError **error)
{
    return selection_new_stored(machine, items, NULL, error);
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
