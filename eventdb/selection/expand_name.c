/* What a name in a formula stands for: a stored count, an event, or a metric to expand in turn. */
#include "eventdb/selection/expansion.h"

#include "base/number.h"
#include "base/text.h"
#include "eventdb/encoding/obstacle.h"
#include "eventdb/selection/item.h"
#include "eventdb/selection/lookup.h"
#include "eventdb/selection/selected.h"
#include "eventdb/selection/walk.h"

static const struct core *site_core(const struct expansion *expansion, const struct site *site)
{
    return expansion->machine->types[first_type(site->types)].core;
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

static const char *find_refusal(const struct expansion *expansion, const struct operand *operand)
{
    GHashTable *refusals = expansion->request->selection->limits.refusals;
    if (!refusals) {
        return NULL;
    }
    g_autofree char *name =
        selected_name(expansion->machine, operand->event, operand->place, &operand->modifiers);
    return g_hash_table_lookup(refusals, name);
}

/* Whether the event is wanted for one core type, but the kernel would count it on others too. */
static bool spans_other_types(const struct expansion *expansion, const struct site *site,
                              const struct event *event)
{
    return walk_present_types(expansion->request->selection) & ~site->types && event->pmu &&
           text_list_has("software tracepoint breakpoint task", event->pmu);
}

static bool expand_event(struct expansion *expansion, const struct site *site,
                         const struct event *event, bool is_whole_row, unsigned *node)
{
    const struct core *core = site_core(expansion, site);
    if (spans_other_types(expansion, site, event)) {
        struct meaning time = {0};
        if (!g_str_equal(event->name, "task-clock")) {
            return expansion_give_up(expansion, "%s is not counted by type of core", event->name);
        }
        lookup_name(expansion->machine, first_type(site->types), LOOKUP_CORE_TIME, LOOKUP_LOADED,
                    &time, NULL);
        event = time.event;
    }
    struct operand operand = {event, event_uses_core_counter(event) ? first_type(site->types) : 0,
                              site->modifiers};
    /* A file may hold a count of any event, but a filter is never one. */
    const bool is_stored = expansion->request->stored && event->kind == EVENT_COUNTED;
    const char *obstacle = is_stored ? NULL : event_obstacle(core, event);
    if (obstacle) {
        return is_whole_row ? expansion_give_up(expansion, "%s", obstacle)
                            : expansion_give_up(expansion, "%s: %s", event->name, obstacle);
    }
    if (core->simulated && core_find_event(core, event->name) != event) {
        return expansion_give_up(expansion, "%s does not simulate %s", core->title, event->name);
    }
    if (core->simulated) {
        /* A simulation is exact and sees user code alone, so other modifiers change nothing. */
        if (site->modifiers.domains & ~(unsigned)DOMAIN_USER ||
            (site->modifiers.guest && !site->modifiers.host)) {
            return expansion_give_up(expansion, "%s sees user code alone; leave out the modifier",
                                     core->title);
        }
        operand.modifiers = (struct modifiers){0};
    }
    const char *refusal = find_refusal(expansion, &operand);
    if (refusal) {
        return expansion_give_up(expansion, "%s", refusal);
    }
    if (expansion->request->stored) {
        operand.event = NULL;
        if (!selected_find(expansion->request->selection, event, 0, &operand.modifiers,
                           &operand.place)) {
            return expansion_give_up(expansion, "the file has no count of %s", event->name);
        }
    }
    *node = expansion_add_operand(expansion, operand);
    if (event->scale != 1 && !is_whole_row) {
        *node = formula_builder_join(expansion->builder, FORMULA_MULTIPLY, *node,
                                     formula_builder_number(expansion->builder, event->scale));
    }
    return true;
}

const struct row *expansion_find_stored_row(const struct stored_counts *stored, const char *name)
{
    g_autofree char *key = stored ? item_name_key(name) : NULL;
    return stored ? g_hash_table_lookup(stored->rows_by_name, key) : NULL;
}

static bool find_stored_count(const struct stored_counts *stored, const char *name, size_t *index)
{
    g_autofree char *key = stored ? item_name_key(name) : NULL;
    const size_t number =
        stored ? GPOINTER_TO_SIZE(g_hash_table_lookup(stored->name_numbers, key)) : 0;
    *index = number - 1;
    return number > 0;
}

bool expansion_knows_name(const char *word, void *context)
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

static bool expand_metric(struct expansion *expansion, const struct site *site,
                          const struct metric *metric, unsigned *node)
{
    enum {
        MOST_METRIC_LEVELS = 32
    };
    if (*metric->unavailable) {
        return expansion_give_up(expansion, "%s", metric->unavailable);
    }
    const struct core *hidden = NULL;
    for (size_t i = 0; (hidden = machine_hidden_core(expansion->machine, i)); i++) {
        const struct metric *other = core_find_metric(hidden, metric->name);
        if (other && *other->unavailable) {
            return expansion_give_up(expansion,
                                     "E-cores are not told from P-cores here, and on those, %s",
                                     other->unavailable);
        }
    }
    if (!*metric->formula) {
        return expansion_give_up(expansion, "no event is known for %s on %s", metric->name,
                                 site_core(expansion, site)->title);
    }
    for (const struct site *outer = site; outer; outer = outer->outer) {
        if (outer->within == metric) {
            return expansion_give_up(expansion, "the formula of %s leads back to itself",
                                     metric->name);
        }
    }
    if (site->depth == MOST_METRIC_LEVELS) {
        return expansion_give_up(expansion, "metrics nest past the limit of %d",
                                 MOST_METRIC_LEVELS);
    }
    const struct site inner = {site->types, site->modifiers, metric, site, site->depth + 1};
    return expansion_add_text(expansion, &inner, metric->formula, node);
}

static bool is_count(const struct meaning *meaning)
{
    return meaning->metric ? meaning->metric->is_preset
                           : meaning->event && event_uses_core_counter(meaning->event);
}

/* Sums a count over the core types. A metric with the same formula on all of them is computed from
 * such sums. */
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
            return expansion_report_difference(expansion);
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

/* Why hwtop does not count a name that perf takes; NULL for any other name. */
static const char *perf_only_reason(const char *name)
{
    const char *letters = name + strlen(name);
    while (letters > name && strchr("ukhpR", letters[-1])) {
        letters--;
    }
    return letters > name && strchr(":/", letters[-1]) && strchr(letters, 'R')
               ? "the modifier R asks for a retirement latency, which only perf samples"
               : NULL;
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
    if (!known && perf_only_reason(name)) {
        g_clear_error(&fault);
        return expansion_give_up(expansion, "%s", perf_only_reason(name));
    }
    if (!known) {
        const struct stored_counts *stored = expansion->request->stored;
        if (!fault && site->within) {
            return expansion_give_up(expansion, "%s has no event %s",
                                     site_core(expansion, site)->title, name);
        }
        if (!fault && !expansion->error) {
            /* The caller wants no message, and finding suggestions is slow. */
            expansion->result = EXPAND_WRONG;
            return false;
        }
        if (!fault) {
            lookup_refuse(expansion->machine, name, stored ? stored->names : NULL, &fault);
        }
        return expansion_pass_on_fault(expansion, site, fault);
    }
    g_clear_error(&fault);
    if (known != site->types) {
        return expansion_report_difference(expansion);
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
    const struct row *stored_row = expansion_find_stored_row(stored, full_name);
    size_t index = 0;
    if (stored_row) {
        return expansion_add_node(expansion, site, stored_row->formula,
                                  stored_row->formula->count - 1, stored_row, node);
    }
    if (find_stored_count(stored, full_name, &index)) {
        const struct event *event = selection_event(expansion->request->selection, index)->event;
        if (expansion->describes && event) {
            describe_event(expansion->row, event);
        }
        *node = expansion_add_operand(expansion, (struct operand){.place = index});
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

bool expansion_add_name(struct expansion *expansion, const struct site *site, const char *text,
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
