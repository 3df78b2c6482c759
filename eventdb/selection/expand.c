#include "eventdb/selection/expansion.h"

#include "eventdb/selection/lookup.h"
#include "eventdb/selection/selected.h"
#include "eventdb/task_event.h"

bool expansion_give_up(struct expansion *expansion, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    expansion->row->unavailable = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    expansion->result = EXPAND_UNAVAILABLE;
    return false;
}

/* An error in what the user typed fails the selection; one in a core's formula only makes the row
 * unavailable. */
bool expansion_pass_on_fault(struct expansion *expansion, const struct site *site, GError *fault)
{
    if (site->within) {
        expansion_give_up(expansion, "in the formula of %s: %s", site->within->name,
                          fault->message);
        g_error_free(fault);
    } else {
        g_propagate_error(expansion->error, fault);
        expansion->result = EXPAND_WRONG;
    }
    return false;
}

bool expansion_report_difference(struct expansion *expansion)
{
    expansion->result = EXPAND_DIFFERS;
    return false;
}

unsigned expansion_add_operand(struct expansion *expansion, struct operand operand)
{
    g_array_append_val(expansion->operands, operand);
    return formula_builder_add(
        expansion->builder,
        (struct formula_node){.op = FORMULA_OPERAND, .number = expansion->operands->len - 1});
}

/* The value of a leaf that is a fact about one core type. */
static bool find_constant(struct expansion *expansion, size_t type, const struct formula_node *leaf,
                          double *number)
{
    const struct machine *machine = expansion->machine;
    struct meaning meaning = {0};
    if (leaf->op == FORMULA_LITERAL) {
        if (machine_literal(machine, type, leaf->name, number)) {
            return true;
        }
        /* Off the host nothing is evaluated, so 1 can stand in for a value that only a host has. */
        *number = 1;
        return !machine->is_host && !expansion->request->stored &&
               !machine->types[type].core->simulated && machine_literal_needs_host(leaf->name);
    }
    if (leaf->op == FORMULA_MATCHES_ID) {
        *number = machine_matches_id(machine, type, leaf->name);
        return true;
    }
    lookup_name(machine, type, leaf->name, LOOKUP_LOADED, &meaning, NULL);
    *number = leaf->op == FORMULA_SOURCE_COUNT && meaning.event
                  ? machine_source_count(machine, meaning.event)
                  : meaning.event != NULL;
    return true;
}

static bool expand_constant(struct expansion *expansion, const struct site *site,
                            const struct formula_node *leaf, unsigned *node)
{
    double constant = 0;
    for (unsigned left = site->types; left; left &= left - 1) {
        double number = 0;
        if (!find_constant(expansion, first_type(left), leaf, &number)) {
            return expansion_pass_on_fault(
                expansion, site,
                g_error_new(HWTOP_ERROR, HWTOP_ERROR_USAGE, "#%s is not known here", leaf->name));
        }
        if (left != site->types && number != constant) {
            return expansion_report_difference(expansion);
        }
        constant = number;
    }
    *node = formula_builder_number(expansion->builder, constant);
    return true;
}

/* `stored_row` is the row whose flat formula this is, or NULL. */
bool expansion_add_node(struct expansion *expansion, const struct site *site,
                        const struct formula *formula, size_t index, const struct row *stored_row,
                        unsigned *node)
{
    struct formula_node copy = formula->nodes[index];
    if (copy.op == FORMULA_NAME) {
        return expansion_add_name(expansion, site, copy.name, node);
    }
    if (copy.name) {
        return expand_constant(expansion, site, &copy, node);
    }
    if (copy.op == FORMULA_OPERAND && stored_row) {
        *node = expansion_add_operand(
            expansion, (struct operand){.place = stored_row->operands[(size_t)copy.number]});
        return true;
    }
    for (unsigned i = 0; i < formula_arity(copy.op); i++) {
        double condition = 0;
        if (!expansion_add_node(expansion, site, formula, copy.arguments[i], stored_row,
                                &copy.arguments[i])) {
            return false;
        }
        /* The branch not taken must not cost a counter, or fail for want of one. */
        if (copy.op == FORMULA_IF && i == 0 &&
            formula_builder_is_constant(expansion->builder, copy.arguments[0], &condition)) {
            return expansion_add_node(expansion, site, formula,
                                      copy.arguments[condition != 0 ? 1 : 2], stored_row, node);
        }
    }
    *node = formula_builder_add(expansion->builder, copy);
    return !expansion->builder->is_too_large ||
           expansion_give_up(expansion,
                             "its formula is past the limit of 400 levels or 200,000 terms");
}

bool expansion_add_text(struct expansion *expansion, const struct site *site, const char *text,
                        unsigned *node)
{
    GError *fault = NULL;
    struct formula *formula = formula_parse(text, expansion_knows_name, expansion, &fault);
    if (!formula) {
        g_prefix_error(&fault, "formula '%.60s', ", text);
        return expansion_pass_on_fault(expansion, site, fault);
    }
    const bool done = expansion_add_node(expansion, site, formula, formula->count - 1, NULL, node);
    formula_free(formula);
    return done;
}

static bool finish_row(struct expansion *expansion, unsigned root)
{
    struct row *row = expansion->row;
    if (expansion->operands->len > ROW_MAX_OPERANDS) {
        return expansion_give_up(expansion, "it needs more than the limit of %d counts",
                                 ROW_MAX_OPERANDS);
    }
    row->formula = formula_builder_finish(expansion->builder, root);
    row->is_count |= formula_is_count(row->formula);
    row->operand_count = expansion->operands->len;
    row->operands = g_new(size_t, row->operand_count);
    for (size_t i = 0; i < row->operand_count; i++) {
        const struct operand *operand = &g_array_index(expansion->operands, struct operand, i);
        row->operands[i] = operand->event
                               ? selected_add(expansion->request->selection, operand->event,
                                              operand->place, &operand->modifiers)
                               : operand->place;
        row->is_count &=
            !event_level(selection_event(expansion->request->selection, row->operands[i])->event);
    }
    return true;
}

static enum expand_result expand(const struct expand_request *request, const char *text,
                                 bool is_name, struct row *row, GError **error)
{
    g_autoptr(GArray) operands = g_array_new(false, false, sizeof(struct operand));
    g_autoptr(GHashTable) nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct expansion expansion = {.request = request,
                                  .machine = request->selection->machine,
                                  .builder = formula_builder_new(),
                                  .operands = operands,
                                  .nodes = nodes,
                                  .row = row,
                                  .describes = is_name,
                                  .error = error};
    const struct site site = {.types = request->types, .modifiers = request->modifiers};
    unsigned root = 0;
    if (is_name ? expansion_add_name(&expansion, &site, text, &root)
                : expansion_add_text(&expansion, &site, text, &root)) {
        finish_row(&expansion, root);
    }
    formula_builder_free(expansion.builder);
    return expansion.result;
}

enum expand_result expand_name(const struct expand_request *request, const char *name,
                               struct row *row, GError **error)
{
    const struct row *stored_row = expansion_find_stored_row(request->stored, name);
    if (stored_row) {
        struct row *copy = row_copy(stored_row);
        const struct row blank = *row;
        *row = *copy;
        *copy = blank;
        row_set(&row->name, blank.name);
        row_set(&row->item, blank.item);
        row_free(copy);
        return EXPAND_DONE;
    }
    return expand(request, name, true, row, error);
}

enum expand_result expand_formula(const struct expand_request *request, const char *formula,
                                  struct row *row, GError **error)
{
    row_set(&row->definition, formula);
    return expand(request, formula, false, row, error);
}
