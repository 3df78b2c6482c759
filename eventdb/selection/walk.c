#include "eventdb/selection/walk.h"

#include "eventdb/selection/expand.h"
#include "eventdb/selection/item.h"

#include <string.h>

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

bool walk_add_unavailable(struct walk *walk, const struct context *context, const char *name,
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
    if (expand_item(&request, item, &retried, NULL) != EXPAND_DONE) {
        row_free(retried);
        return;
    }
    if (selection_row_needs_kernel(request.selection, retried)) {
        row_set(&(*row)->unavailable,
                "the file's counts leave out the kernel, and its CPU time does not");
    } else {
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

bool walk_add_for_types(struct walk *walk, struct context context, const char *item, unsigned types,
                        GError **error)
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

static bool load_fully(const struct machine *machine)
{
    bool has_more = false;
    for (size_t type = 0; type < machine->type_count; type++) {
        has_more |= catalog_load_fully(machine->catalog, machine->types[type].core);
    }
    return has_more;
}

/* The row for those core types alone, or NULL. */
static struct row *expand_on(struct expand_request request, unsigned types, const char *item)
{
    request.types = types;
    struct row *row = NULL;
    if (expand_item(&request, item, &row, NULL) != EXPAND_DONE) {
        g_clear_pointer(&row, row_free);
    }
    return row;
}

/* Takes `lacking`, the row of an item that some core type cannot give, and adds what others can. */
static bool add_where_available(struct walk *walk, struct context context,
                                const struct expand_request *request, const char *item,
                                struct row *lacking, GError **error)
{
    const unsigned present = walk_present_types(walk->selection);
    struct row *row = present != request->types ? expand_on(*request, present, item) : NULL;
    if (row) {
        row_free(lacking);
        return keep_row(walk, &context, row, error);
    }
    for (unsigned type = 1; type <= present; type <<= 1) {
        if (type & present && (row = expand_on(*request, type, item))) {
            row_free(row);
            row_free(lacking);
            return walk_add_for_types(walk, context, item, present, error);
        }
    }
    return keep_row(walk, &context, lacking, error);
}

bool walk_add_single(struct walk *walk, struct context context, const char *item, GError **error)
{
    const struct machine *machine = walk->selection->machine;
    const struct expand_request request = {walk->selection, walk->stored, walk_all_types(machine),
                                           context.modifiers};
    struct row *row = NULL;
    const enum expand_result result =
        expand_item(&request, item, &row, context.optional ? NULL : error);
    if (result == EXPAND_WRONG || result == EXPAND_DIFFERS) {
        row_free(row);
        return result == EXPAND_WRONG
                   ? context.optional
                   : walk_add_for_types(walk, context, item, request.types, error);
    }
    /* Imported data may have the formula. An optional row is not worth the time to look. */
    if (result == EXPAND_UNAVAILABLE && !walk->stored && !context.optional && load_fully(machine)) {
        row_free(row);
        return walk_add_single(walk, context, item, error);
    }
    if (result == EXPAND_UNAVAILABLE && walk->stored) {
        retry_in_user_domain(request, item, &row);
    } else if (result == EXPAND_UNAVAILABLE && machine->type_count > 1) {
        return add_where_available(walk, context, &request, item, row, error);
    }
    return keep_row(walk, &context, row, error);
}
