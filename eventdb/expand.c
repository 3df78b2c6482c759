#include "eventdb/expand.h"

#include "base/number.h"
#include "base/text.h"
#include "eventdb/formula_builder.h"
#include "eventdb/item.h"
#include "eventdb/lookup.h"
#include "eventdb/selected.h"

#include <strings.h>

/* An event to count, or the index of a stored count. */
struct operand {
    const struct event *event;
    size_t place; /* the core type, or the index */
    struct modifiers modifiers;
};

/* Where a name is met. */
struct site {
    unsigned types;
    struct modifiers modifiers;
    const struct metric *within; /* NULL in what the user typed */
    const struct site *outer;
    unsigned depth;
};

struct expansion {
    const struct expand_request *request;
    const struct machine *machine;
    struct formula_builder *builder;
    GArray *operands;  /* struct operand */
    GHashTable *nodes; /* for each name at each kind of site, so that it is expanded once */
    struct row *row;
    bool describes; /* the next meaning found is the row's own */
    enum expand_result result;
    GError **error;
};

static bool expand_at(struct expansion *expansion, const struct site *site, const char *text,
                      unsigned *node);

G_GNUC_PRINTF(2, 3) static bool give_up(struct expansion *expansion, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    expansion->row->unavailable = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    expansion->result = EXPAND_UNAVAILABLE;
    return false;
}

/* A fault in what the user typed is their mistake; one in a core's data costs only the row. */
static bool pass_on_fault(struct expansion *expansion, const struct site *site, GError *fault)
{
    if (site->within) {
        give_up(expansion, "in the formula of %s: %s", site->within->name, fault->message);
        g_error_free(fault);
    } else {
        g_propagate_error(expansion->error, fault);
        expansion->result = EXPAND_WRONG;
    }
    return false;
}

static bool report_difference(struct expansion *expansion)
{
    expansion->result = EXPAND_DIFFERS;
    return false;
}

static size_t first_type(unsigned types)
{
    return (size_t)ffs((int)types) - 1;
}

static const struct core *site_core(const struct expansion *expansion, const struct site *site)
{
    return expansion->machine->types[first_type(site->types)].core;
}

static unsigned add_operand(struct expansion *expansion, struct operand operand)
{
    g_array_append_val(expansion->operands, operand);
    return formula_builder_add(
        expansion->builder,
        (struct formula_node){.op = FORMULA_OPERAND, .number = expansion->operands->len - 1});
}

static void describe_event(struct row *row, const struct event *event)
{
    row_set(&row->description, event->description);
    row_set(&row->unit, event->unit);
    row->scale = event->scale;
    row->is_count = true;
}

static void describe_metric(const struct expansion *expansion, size_t type,
                            const struct metric *metric)
{
    struct row *row = expansion->row;
    const struct core *core = expansion->machine->types[type].core;
    const struct metric *parent = core_find_metric(core, metric->parent);
    row_set(&row->title, *metric->title ? metric->title : row->name);
    row_set(&row->description, metric->description);
    row_set(&row->definition, metric->formula);
    row_set(&row->unit, metric->unit);
    row_set(&row->parent, parent ? parent->name : metric->parent);
    row_set(&row->advice, metric->advice);
    row->scale = metric->scale;
    row->is_count = metric->is_preset;
    if (metric->max[0] == '#'
            ? !machine_literal(expansion->machine, type, metric->max + 1, &row->max)
            : !number_parse_real(metric->max, &row->max)) {
        row->max = 0;
    }
}

static bool expand_event(struct expansion *expansion, const struct site *site,
                         const struct event *event, bool is_whole_row, unsigned *node)
{
    const struct core *core = site_core(expansion, site);
    struct operand operand = {event, event_uses_core_counter(event) ? first_type(site->types) : 0,
                              site->modifiers};
    if (event->kind == EVENT_ATTRIBUTE || event->kind == EVENT_TRAP) {
        return give_up(expansion, "%s filters ProfileMe samples and is no count", event->name);
    }
    if (core->simulated && core_find_event(core, event->name) != event) {
        return give_up(expansion, "%s does not simulate %s", core->title, event->name);
    }
    if (expansion->request->stored) {
        operand.event = NULL;
        if (!selected_find(expansion->request->selection, event, 0, &site->modifiers,
                           &operand.place)) {
            return give_up(expansion, "the file has no count of %s", event->name);
        }
    }
    *node = add_operand(expansion, operand);
    if (event->scale != 1 && !is_whole_row) {
        *node = formula_builder_join(expansion->builder, FORMULA_MULTIPLY, *node,
                                     formula_builder_number(expansion->builder, event->scale));
    }
    return true;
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
        /* Where a core is only browsed or planned for, nothing is evaluated. */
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
            return pass_on_fault(
                expansion, site,
                g_error_new(HWTOP_ERROR, HWTOP_ERROR_USAGE, "#%s is not known here", leaf->name));
        }
        if (left != site->types && number != constant) {
            return report_difference(expansion);
        }
        constant = number;
    }
    *node = formula_builder_number(expansion->builder, constant);
    return true;
}

/* `stored_row` is the row whose flat formula this is, or NULL. */
static bool expand_node(struct expansion *expansion, const struct site *site,
                        const struct formula *formula, size_t index, const struct row *stored_row,
                        unsigned *node)
{
    struct formula_node copy = *formula_node(formula, index);
    if (copy.op == FORMULA_NAME) {
        return expand_at(expansion, site, copy.name, node);
    }
    if (copy.name) {
        return expand_constant(expansion, site, &copy, node);
    }
    if (copy.op == FORMULA_OPERAND && stored_row) {
        *node = add_operand(expansion,
                            (struct operand){.place = stored_row->operands[(size_t)copy.number]});
        return true;
    }
    for (unsigned i = 0; i < formula_arity(copy.op); i++) {
        double condition = 0;
        if (!expand_node(expansion, site, formula, copy.arguments[i], stored_row,
                         &copy.arguments[i])) {
            return false;
        }
        /* The branch not taken must not cost a counter, or fail for want of one. */
        if (copy.op == FORMULA_IF && i == 0 &&
            formula_builder_is_constant(expansion->builder, copy.arguments[0], &condition)) {
            return expand_node(expansion, site, formula, copy.arguments[condition != 0 ? 1 : 2],
                               stored_row, node);
        }
    }
    *node = formula_builder_add(expansion->builder, copy);
    return !formula_builder_is_too_large(expansion->builder) ||
           give_up(expansion, "its formula is past the limit of 400 levels or 200,000 terms");
}

static const struct row *find_stored_row(const struct stored_counts *stored, const char *name)
{
    for (size_t i = 0; stored && i < stored->rows->len; i++) {
        const struct row *row = g_ptr_array_index(stored->rows, i);
        if (row->formula && text_equal_caseless(row->name, name)) {
            return row;
        }
    }
    return NULL;
}

static bool find_stored_count(const struct stored_counts *stored, const char *name, size_t *index)
{
    for (*index = 0; stored && stored->names[*index]; ++*index) {
        if (text_equal_caseless(stored->names[*index], name)) {
            return true;
        }
    }
    return false;
}

static bool is_known_name(const char *word, void *context)
{
    const struct expansion *expansion = context;
    struct modifiers modifiers = {0};
    g_autofree char *name = item_strip_modifiers(word, &modifiers);
    struct meaning meaning = {0};
    size_t index = 0;
    lookup_name(expansion->machine, 0, name, LOOKUP_LOADED, &meaning, NULL);
    return meaning.event || meaning.metric ||
           find_stored_count(expansion->request->stored, word, &index);
}

static bool expand_text(struct expansion *expansion, const struct site *site, const char *text,
                        unsigned *node)
{
    GError *fault = NULL;
    struct formula *formula = formula_parse(text, is_known_name, expansion, &fault);
    if (!formula) {
        g_prefix_error(&fault, "formula '%.60s', ", text);
        return pass_on_fault(expansion, site, fault);
    }
    const bool done =
        expand_node(expansion, site, formula, formula_node_count(formula) - 1, NULL, node);
    formula_free(formula);
    return done;
}

static bool expand_metric(struct expansion *expansion, const struct site *site,
                          const struct metric *metric, unsigned *node)
{
    enum {
        MOST_METRIC_LEVELS = 32
    };
    if (*metric->unavailable) {
        return give_up(expansion, "%s", metric->unavailable);
    }
    if (!*metric->formula) {
        return give_up(expansion, "no event is known for %s on %s", metric->name,
                       site_core(expansion, site)->title);
    }
    for (const struct site *outer = site; outer; outer = outer->outer) {
        if (outer->within == metric) {
            return give_up(expansion, "the formula of %s leads back to itself", metric->name);
        }
    }
    if (site->depth == MOST_METRIC_LEVELS) {
        return give_up(expansion, "metrics nest past the limit of %d", MOST_METRIC_LEVELS);
    }
    const struct site inner = {site->types, site->modifiers, metric, site, site->depth + 1};
    return expand_text(expansion, &inner, metric->formula, node);
}

static bool is_count(const struct meaning *meaning)
{
    return meaning->metric ? meaning->metric->is_preset
                           : meaning->event && event_uses_core_counter(meaning->event);
}

/* Counts are summed over the core types, and a metric that they share is taken of those sums. */
static bool expand_meanings(struct expansion *expansion, const struct site *site,
                            const struct meaning *meanings, bool is_whole_row, unsigned *node)
{
    const struct meaning *first = &meanings[first_type(site->types)];
    for (unsigned left = site->types & (site->types - 1); left; left &= left - 1) {
        const struct meaning *other = &meanings[first_type(left)];
        const bool agrees = is_count(first) ? is_count(other)
                            : first->metric
                                ? other->metric && !*first->metric->parent &&
                                      g_str_equal(first->metric->formula, other->metric->formula)
                                : first->event && first->event == other->event;
        if (!agrees || (first->event && first->event->kind == EVENT_CORE_TIME)) {
            return report_difference(expansion);
        }
    }
    if (!is_count(first)) {
        return first->metric ? expand_metric(expansion, site, first->metric, node)
                             : expand_event(expansion, site, first->event, is_whole_row, node);
    }
    for (unsigned left = site->types; left; left &= left - 1) {
        const struct meaning *meaning = &meanings[first_type(left)];
        struct site one = *site;
        one.types = 1U << first_type(left);
        unsigned term = 0;
        if (meaning->metric ? !expand_metric(expansion, &one, meaning->metric, &term)
                            : !expand_event(expansion, &one, meaning->event, is_whole_row, &term)) {
            return false;
        }
        *node = left == site->types
                    ? term
                    : formula_builder_join(expansion->builder, FORMULA_ADD, *node, term);
    }
    return true;
}

static bool expand_bare_name(struct expansion *expansion, const struct site *site, const char *name,
                             unsigned *node)
{
    const bool is_whole_row = expansion->describes;
    expansion->describes = false;
    struct meaning meanings[MACHINE_MAX_CORE_TYPES] = {0};
    unsigned known = 0;
    GError *fault = NULL;
    for (unsigned left = site->types; left; left &= left - 1) {
        const size_t type = first_type(left);
        /* A spelling that is wrong for one core type may be right for another. */
        lookup_name(expansion->machine, type, name, LOOKUP_EVERYWHERE, &meanings[type],
                    fault ? NULL : &fault);
        known |= meanings[type].event || meanings[type].metric ? 1U << type : 0;
    }
    if (!known) {
        const struct stored_counts *stored = expansion->request->stored;
        if (!fault && site->within) {
            return give_up(expansion, "%s has no event %s", site_core(expansion, site)->title,
                           name);
        }
        if (!fault && !expansion->error) {
            /* Finding suggestions is slow, and nobody would read them. */
            expansion->result = EXPAND_WRONG;
            return false;
        }
        if (!fault) {
            lookup_refuse(expansion->machine, name, stored ? stored->names : NULL, &fault);
        }
        return pass_on_fault(expansion, site, fault);
    }
    g_clear_error(&fault);
    if (known != site->types) {
        return report_difference(expansion);
    }
    const struct meaning *first = &meanings[first_type(known)];
    if (is_whole_row && first->event) {
        describe_event(expansion->row, first->event);
    } else if (is_whole_row && first->metric) {
        describe_metric(expansion, first_type(known), first->metric);
    }
    return expand_meanings(expansion, site, meanings, is_whole_row, node);
}

static bool expand_new_name(struct expansion *expansion, struct site *site, const char *name,
                            const char *full_name, unsigned *node)
{
    const struct stored_counts *stored = expansion->request->stored;
    const struct row *stored_row = find_stored_row(stored, full_name);
    size_t index = 0;
    if (stored_row) {
        return expand_node(expansion, site, stored_row->formula,
                           formula_node_count(stored_row->formula) - 1, stored_row, node);
    }
    if (find_stored_count(stored, full_name, &index)) {
        const struct event *event = selection_event(expansion->request->selection, index)->event;
        if (expansion->describes && event) {
            describe_event(expansion->row, event);
        }
        *node = add_operand(expansion, (struct operand){.place = index});
        return true;
    }
    if (text_equal_caseless(name, "duration_time")) {
        row_set(&expansion->row->unit, "s");
        *node =
            formula_builder_add(expansion->builder, (struct formula_node){.op = FORMULA_DURATION});
        return true;
    }
    g_autofree char *typed_name = lookup_typed_name(expansion->machine, name, &index);
    site->types = typed_name ? 1U << index : site->types;
    return expand_bare_name(expansion, site, typed_name ? typed_name : name, node);
}

static bool expand_at(struct expansion *expansion, const struct site *site, const char *text,
                      unsigned *node)
{
    struct site here = *site;
    here.modifiers.domains = 0;
    g_autofree char *name = item_strip_modifiers(text, &here.modifiers);
    if (!here.modifiers.domains) {
        here.modifiers.domains = site->modifiers.domains;
    }
    g_autofree char *full_name = item_with_modifiers(name, &here.modifiers);
    g_autofree char *key = g_strdup_printf("%u %s", here.types, full_name);
    gpointer known = NULL;
    if (g_hash_table_lookup_extended(expansion->nodes, key, NULL, &known)) {
        *node = GPOINTER_TO_UINT(known);
        return true;
    }
    if (!expand_new_name(expansion, &here, name, full_name, node)) {
        return false;
    }
    g_hash_table_insert(expansion->nodes, g_steal_pointer(&key), GUINT_TO_POINTER(*node));
    return true;
}

static bool finish_row(struct expansion *expansion, unsigned root)
{
    struct row *row = expansion->row;
    if (expansion->operands->len > ROW_MAX_OPERANDS) {
        return give_up(expansion, "it needs more than the limit of %d counts", ROW_MAX_OPERANDS);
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
    if (is_name ? expand_at(&expansion, &site, text, &root)
                : expand_text(&expansion, &site, text, &root)) {
        finish_row(&expansion, root);
    }
    formula_builder_free(expansion.builder);
    return expansion.result;
}

enum expand_result expand_name(const struct expand_request *request, const char *name,
                               struct row *row, GError **error)
{
    const struct row *stored_row = find_stored_row(request->stored, name);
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
