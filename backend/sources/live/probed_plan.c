#include "backend/sources/live/probed_plan.h"

#include "eventdb/host/pmu.h"
#include "eventdb/host/sysfs.h"
#include "eventdb/selection/item.h"
#include "eventdb/selection/selected.h"

#include <string.h>

/* An Intel core type whose CPUs are all offline is not in the host, as the kernel opens no event
 * for it. But a target of all CPUs gets them when they come online. */
static void add_offline_types(struct machine *machine)
{
    if (arch_hybrid_type(machine->types[0].pmu) == HYBRID_NONE) {
        return;
    }
    g_auto(GStrv) pmus = pmu_names();
    for (char **pmu = pmus; *pmu; pmu++) {
        char cpus[SYSFS_VALUE_SIZE];
        if (arch_hybrid_type(*pmu) == HYBRID_NONE || !pmu_read(*pmu, "cpus", cpus, sizeof cpus)) {
            continue;
        }
        size_t index = 0;
        while (index < machine->type_count && !g_str_equal(machine->types[index].pmu, *pmu)) {
            index++;
        }
        g_assert(index < MACHINE_MAX_CORE_TYPES);
        struct core_type *type = &machine->types[index];
        if (index == machine->type_count) {
            machine->type_count++;
            g_strlcpy(type->id, machine->types[0].id, sizeof type->id);
            type->pmu = g_intern_string(*pmu);
            type->core = catalog_core_for_id(machine->catalog, type->id, *pmu);
        }
        type->cpus = g_intern_string(cpus);
    }
}

/* On x86, reference cycles tick with the time stamp counter, unless a hypervisor scales that. */
static bool counts_tsc_ticks(const struct machine *machine)
{
    for (size_t i = 0; i < machine->type_count; i++) {
        const struct core_type *type = &machine->types[i];
        const struct metric *preset = core_find_metric(type->core, "reference_cycles");
        const enum code_layout layout = machine_traits(machine, i)->code_layout;
        /* Every Intel core has them, so there the kernel's generic event can be relied on. */
        const bool is_known = layout == CODE_LAYOUT_INTEL ||
                              (layout == CODE_LAYOUT_AMD && !type->core->counters_assumed);
        if (!type->pmu || !is_known || !*preset->formula || *preset->unavailable) {
            return false;
        }
    }
    return !cpu_id_is_virtual();
}

/* The core types that none of the CPUs of -C has. */
static unsigned find_absent_types(const struct open_target *target, const struct machine *machine)
{
    unsigned absent = 0;
    for (size_t i = 0; target->request->cpus && i < machine->type_count; i++) {
        const bool has_cpu =
            probe_find_site(target, machine->types[i].cpus, &(struct perf_site){0});
        absent |= has_cpu ? 0 : 1U << i;
    }
    return absent == (1U << machine->type_count) - 1 ? 0 : absent;
}

static void clear_selection(struct probed_plan *probed)
{
    for (size_t i = 0; i < probed->probe_count; i++) {
        probe_clear(&probed->probes[i]);
    }
    probed->probe_count = 0;
    g_clear_pointer(&probed->selection, selection_free);
}

/* Probes the events that have not been probed yet. */
static bool probe_events(struct probed_plan *probed, struct prober *prober, GError **error)
{
    const struct selection *selection = probed->selection;
    probed->probes = g_renew(struct probe, probed->probes, selection->events->len + 1);
    while (probed->probe_count < selection->events->len) {
        const size_t i = probed->probe_count++;
        if (!probe_event(prober, selection->machine, selection_event(selection, i),
                         &probed->probes[i], error)) {
            return false;
        }
    }
    return true;
}

static void note_refusals(const struct probed_plan *probed, GHashTable *refusals)
{
    for (size_t i = 0; probed->machine.type_count > 1 && i < probed->probe_count; i++) {
        const struct selected_event *selected = selection_event(probed->selection, i);
        if (probed->probes[i].status == STATUS_UNSUPPORTED &&
            event_uses_core_counter(selected->event) && !event_is_clock(selected->event)) {
            g_hash_table_insert(refusals, g_strdup(selected->name),
                                g_strdup(probed->probes[i].reason));
        }
    }
}

/* Where the kernel refuses an event on one core type, the items are selected again, so that the
 * other types get rows of their own. */
static bool select_and_probe(struct probed_plan *probed, struct prober *prober,
                             const char *const *items, GError **error)
{
    g_autoptr(GHashTable) refusals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    struct selection_limits limits = {find_absent_types(prober->target, &probed->machine), NULL};
    guint known = 0;
    do {
        known = g_hash_table_size(refusals);
        limits.refusals = known > 0 ? refusals : NULL;
        clear_selection(probed);
        probed->selection = selection_new_limited(&probed->machine, items, limits, error);
        if (!probed->selection || !probe_events(probed, prober, error)) {
            return false;
        }
        note_refusals(probed, refusals);
    } while (g_hash_table_size(refusals) > known);
    return true;
}

/* An event that may be counted in user mode alone does not do for a row that needs the kernel too.
 * The row asks for it in full, and so is denied with the way to get that. */
static void insist_on_kernel(struct probed_plan *probed, struct row *row)
{
    for (size_t i = 0; i < row->operand_count; i++) {
        const struct selected_event *selected =
            selection_event(probed->selection, row->operands[i]);
        g_assert(row->operands[i] < probed->probe_count);
        struct modifiers modifiers = selected->modifiers;
        if (!modifiers.domains && event_uses_core_counter(selected->event) &&
            probed->probes[row->operands[i]].domains == DOMAIN_USER) {
            modifiers.domains = DOMAIN_ALL;
            row->operands[i] =
                selected_add(probed->selection, selected->event, selected->core_type, &modifiers);
        }
    }
}

static bool probe_for_clocks(struct probed_plan *probed, struct prober *prober, GError **error)
{
    probed->first_for_clocks = probed->probe_count;
    for (size_t i = 0; i < probed->selection->rows->len; i++) {
        struct row *row = g_ptr_array_index(probed->selection->rows, i);
        if (selection_row_needs_kernel(probed->selection, row)) {
            insist_on_kernel(probed, row);
        }
    }
    if (!probe_events(probed, prober, error)) {
        return false;
    }
    for (size_t i = probed->first_for_clocks; i < probed->probe_count; i++) {
        g_autofree char *cause = probed->probes[i].reason;
        probed->probes[i].reason =
            cause ? g_strconcat("CPU time includes the kernel's, and ", cause, NULL) : NULL;
    }
    return true;
}

struct probed_plan *probed_plan_new(struct prober *prober, const struct machine *host,
                                    const char *const *items, const unsigned *held, GError **error)
{
    struct probed_plan *probed = g_new(struct probed_plan, 1);
    *probed = (struct probed_plan){.machine = *host};
    if (prober->target->cpus && !prober->target->request->cpus) {
        add_offline_types(&probed->machine);
    }
    if (!access_permits(&prober->access, ACCESS_KERNEL) && counts_tsc_ticks(host)) {
        probed->machine.user_reference_hz = pmu_trial_tsc_frequency();
    }
    if (!select_and_probe(probed, prober, items, error) ||
        !probe_for_clocks(probed, prober, error)) {
        probed_plan_free(probed);
        return NULL;
    }
    probed->alone = g_new0(bool, probed->probe_count + 1);
    probed->left_out = g_new0(bool, probed->probe_count + 1);
    probed->domains = g_new0(unsigned, probed->probe_count + 1);
    for (size_t i = 0; i < probed->probe_count; i++) {
        probed->left_out[i] = probed->probes[i].encodings->len == 0;
        probed->domains[i] = probed->probes[i].domains;
    }
    probed->limits = (struct plan_limits){
        .alone = probed->alone, .left_out = probed->left_out, .domains = probed->domains};
    if (held) {
        memcpy(probed->limits.held, held, sizeof probed->limits.held);
    }
    return probed;
}

void probed_plan_free(struct probed_plan *probed)
{
    if (!probed) {
        return;
    }
    g_clear_pointer(&probed->plan, plan_free);
    clear_selection(probed);
    g_free(probed->probes);
    g_free(probed->alone);
    g_free(probed->left_out);
    g_free(probed->domains);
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
        struct member member = {encoding->attr, counter,
                                probed_plan_probe(probed, counter)->filter};
        if (!group || group->members->len == most) {
            group = group_new((struct group){
                .resource = planned->resource,
                .core_type = planned->core_type,
                .cpus = encoding->cpus,
                .core_pmu =
                    encoding->system_only ? NULL : probed->machine.types[planned->core_type].pmu,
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
    unsigned *held = &probed->limits.held[group->core_type];
    if (group->resource != PLAN_CORE ||
        *held + 1 >= machine_general_counters(&probed->machine, group->core_type)) {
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

/* An event that the PMU may not have is still counted if the user gave its raw code. */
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
    } else if (probe->proc != PROC_NOTHING || probe->task) {
        return; /* the plan is for perf_event alone */
    } else if (probe_doubt(probe) && !is_asked_for_by_code(schema, index)) {
        schema_set_missing(schema, index, STATUS_UNSUPPORTED, probe_doubt(probe));
    } else if (group == plan->group_count) {
        schema_set_missing(schema, index, STATUS_UNSUPPORTED,
                           "no counter of this core can take it");
    } else if (why_not_opened(&plan->groups[group], options)) {
        schema_set_missing(schema, index, STATUS_STARVED,
                           why_not_opened(&plan->groups[group], options));
    } else if (probe->zero_doubt) {
        counter->doubts_zero = true;
        counter->reason = g_strdup(probe->zero_doubt);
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
