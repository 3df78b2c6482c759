#include "backend/sources/live/probed_plan.h"

#include "eventdb/selection/item.h"

#include <string.h>

struct probed_plan *probed_plan_new(struct prober *prober, const struct machine *host,
                                    const char *const *items, const unsigned *held, GError **error)
{
    struct selection *selection = selection_new(host, items, error);
    if (!selection) {
        return NULL;
    }
    const size_t count = selection->events->len;
    struct probed_plan *probed = g_new(struct probed_plan, 1);
    *probed = (struct probed_plan){.selection = selection,
                                   .probes = g_new0(struct probe, count + 1),
                                   .alone = g_new0(bool, count + 1),
                                   .left_out = g_new0(bool, count + 1)};
    probed->limits = (struct plan_limits){.alone = probed->alone, .left_out = probed->left_out};
    if (held) {
        memcpy(probed->limits.held, held, sizeof probed->limits.held);
    }
    for (size_t i = 0; i < count; i++) {
        if (!probe_event(prober, host, selection_event(selection, i), &probed->probes[i], error)) {
            probed_plan_free(probed);
            return NULL;
        }
        probed->left_out[i] = probed->probes[i].encodings->len == 0;
    }
    return probed;
}

void probed_plan_free(struct probed_plan *probed)
{
    if (!probed) {
        return;
    }
    for (size_t i = 0; i < probed->selection->events->len; i++) {
        probe_clear(&probed->probes[i]);
    }
    g_clear_pointer(&probed->plan, plan_free);
    selection_free(probed->selection);
    g_free(probed->probes);
    g_free(probed->alone);
    g_free(probed->left_out);
    g_free(probed);
}

/* Why a planned group is not opened, or NULL. Breakpoints cannot take turns: a slot is taken for
 * as long as one is open. */
static const char *why_not_opened(const struct plan_group *group,
                                  const struct live_options *options)
{
    if (options->one_pass) {
        return plan_group_in_pass(group, options->pass) ? NULL : "it is counted in another pass";
    }
    return group->resource == PLAN_BREAKPOINTS && group->pass > 0
               ? "every breakpoint slot is taken; hwtop stat --passes -- COMMAND counts them all"
               : NULL;
}

/* Adds the groups for one instance of the PMU, and says whether there is such an instance. */
static bool add_instance(const struct probed_plan *probed, const struct plan_group *planned,
                         size_t instance, GPtrArray *groups)
{
    /* A breakpoint has a group to itself, so that it can give up its slot alone. */
    const size_t most = planned->resource == PLAN_BREAKPOINTS ? 1 : GROUP_MAX_MEMBERS;
    struct group *group = NULL;
    for (size_t counter = planned->first; counter < planned->first + planned->count; counter++) {
        const GArray *encodings = probed_plan_probe(probed, counter)->encodings;
        if (instance >= encodings->len) {
            continue;
        }
        const struct encoding *encoding = &g_array_index(encodings, struct encoding, instance);
        struct member member = {.attr = encoding->attr, .counter = counter};
        if (!group || group->members->len == most) {
            group = group_new((struct group){.resource = planned->resource,
                                             .core_type = planned->core_type,
                                             .cpus = encoding->cpus,
                                             .system_only = encoding->system_only});
            g_ptr_array_add(groups, group);
            member.attr.pinned = planned->pinned || planned->resource == PLAN_CORE_TIME;
        }
        g_array_append_val(group->members, member);
    }
    return group != NULL;
}

GPtrArray *probed_plan_groups(const struct probed_plan *probed, const struct live_options *options)
{
    GPtrArray *groups = group_list_new();
    for (size_t i = 0; i < probed->plan->group_count; i++) {
        const struct plan_group *planned = &probed->plan->groups[i];
        for (size_t instance = 0; !why_not_opened(planned, options) &&
                                  add_instance(probed, planned, instance, groups);) {
            instance++;
        }
    }
    return groups;
}

static bool assume_one_more_held(struct probed_plan *probed, const struct group *group)
{
    const struct core *core = probed->selection->machine->types[group->core_type].core;
    unsigned *held = &probed->limits.held[group->core_type];
    if (group->resource != PLAN_CORE || *held + 1 >= core->general_count) {
        return false;
    }
    ++*held;
    return true;
}

/* Gives the event a group of its own in the next plan. False if it had one already. */
static bool set_alone(struct probed_plan *probed, const struct member *member)
{
    if (member->counter == GROUP_NO_COUNTER) {
        return false;
    }
    bool *alone = &probed->alone[probed->plan->placements[member->counter].event];
    const bool was_alone = *alone;
    *alone = true;
    return !was_alone;
}

static bool set_all_alone(struct probed_plan *probed, const struct group *group)
{
    bool has_changed = false;
    for (size_t i = 0; i < group->members->len; i++) {
        has_changed |= set_alone(probed, member_of(group, i));
    }
    return has_changed;
}

bool probed_plan_ask_less(struct probed_plan *probed, const struct group *group)
{
    const bool has_changed = group->members->len > 1 &&
                             (assume_one_more_held(probed, group) || set_all_alone(probed, group));
    probed->was_split |= has_changed;
    return has_changed;
}

/* POWER refuses two events that need the same counter or unit and, before POWER8, two that count in
 * different domains. To plan with fewer counters would break up all the other groups too. */
static bool separate_refused_pair(struct probed_plan *probed, const struct prober *prober,
                                  const struct group *group)
{
    const char *id = probed->selection->machine->types[group->core_type].id;
    const size_t member =
        arch_by_id(id, NULL)->kernel_checks_pairs ? probe_refused_pair(prober, group) : 0;
    const bool has_changed = member > 0 && set_alone(probed, member_of(group, member));
    probed->had_refused_pair |= has_changed;
    return has_changed;
}

/* Whether the kernel takes all of the groups, or no other plan would do better. */
static bool pass_trials(struct probed_plan *probed, const struct prober *prober,
                        const GPtrArray *groups)
{
    for (guint i = 0; i < groups->len; i++) {
        const struct group *group = groups->pdata[i];
        const bool is_scarce = group->resource == PLAN_CORE || group->resource == PLAN_OTHER_PMU;
        if (is_scarce && group->members->len > 1 && !probe_group(prober, group) &&
            (separate_refused_pair(probed, prober, group) || probed_plan_ask_less(probed, group))) {
            return false;
        }
    }
    return true;
}

void probed_plan_make(struct probed_plan *probed, const struct prober *prober)
{
    /* The groups of every pass of --passes are tried, so that all passes arrive at the same plan.
     */
    for (bool has_passed = false; !has_passed;) {
        g_clear_pointer(&probed->plan, plan_free);
        probed->plan = plan_new(probed->selection, &probed->limits);
        g_autoptr(GPtrArray) all = probed_plan_groups(probed, &(struct live_options){0});
        has_passed = pass_trials(probed, prober, all);
    }
}

/* An event that the PMU may not have is still counted if the user gave its raw code. Under its
 * name, a count of 0 would be taken as true. */
static bool is_asked_for_by_code(const struct schema *schema, size_t counter)
{
    for (size_t i = 0; i < schema->rows->len; i++) {
        const struct row *row = schema_row(schema, i);
        if (row->operand_count == 1 && row->operands[0] == counter && item_is_code(row->item)) {
            return true;
        }
    }
    return false;
}

static void describe_counter(const struct probed_plan *probed, const struct live_options *options,
                             struct schema *schema, size_t index)
{
    const struct probe *probe = probed_plan_probe(probed, index);
    const struct plan *plan = probed->plan;
    const size_t group = plan->placements[index].group;
    struct counter *counter = schema_counter(schema, index);
    counter->domains = probe->domains;
    if (probe->status != STATUS_EXACT) {
        schema_set_missing(schema, index, probe->status, probe->reason);
    } else if (probe->proc != PROC_NOTHING) {
        return; /* the plan is for perf_event alone */
    } else if (probe_doubt(probe) && !is_asked_for_by_code(schema, index)) {
        schema_set_missing(schema, index, STATUS_UNSUPPORTED, probe_doubt(probe));
    } else if (group == plan->group_count) {
        schema_set_missing(schema, index, STATUS_UNSUPPORTED,
                           "no counter of this core can take it");
    } else if (why_not_opened(&plan->groups[group], options)) {
        schema_set_missing(schema, index, STATUS_STARVED,
                           why_not_opened(&plan->groups[group], options));
    } else if (plan->groups[group].resource == PLAN_CORE) {
        const unsigned held = probed->limits.held[plan->groups[group].core_type];
        counter->reason = held == 0 ? NULL
                                    : g_strdup_printf("waiting for a counter: %u or more are held "
                                                      "by another program",
                                                      held);
    }
}

struct schema *probed_plan_schema(const struct probed_plan *probed, const char *target,
                                  const struct live_options *options)
{
    struct schema *schema = schema_new_planned(probed->selection, probed->plan, target);
    for (size_t i = 0; i < probed->plan->placement_count; i++) {
        describe_counter(probed, options, schema, i);
    }
    return schema;
}
