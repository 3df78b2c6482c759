#include "eventdb/planner/pmu_counters.h"

#include "base/text.h"
#include "eventdb/encoding/terms.h"
#include "eventdb/selection/selected.h"

#include <linux/perf_event.h>
#include <string.h>

/* Most uncore boxes have this many counters, and most processors this many breakpoint slots. */
enum {
    USUAL_COUNTERS = 4
};

static uint64_t first_bits(unsigned count)
{
    return count >= CORE_MAX_COUNTERS ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static void read_registers(struct pmu_counters *pmu)
{
    g_auto(GStrv) words = text_split_list(pmu->core->registers);
    for (char **word = words; *word && pmu->register_count < PMU_MAX_REGISTERS; word++) {
        struct term term;
        if (term_next(&(const char *){*word}, &term)) {
            pmu->register_names[pmu->register_count] = g_intern_string(term.name);
            pmu->register_copies[pmu->register_count++] =
                CLAMP(term.number, 1, CANDIDATE_MAX_MEMBERS);
        }
    }
}

/* Where the counters are assumed, cycles and instructions each get one more, unless the kernel has
 * said otherwise: the cores of the last decade have fixed counters for them, or six general ones.
 */
static uint64_t core_counters(const struct pmu_counters *pmu, const struct event *event)
{
    const struct core *core = pmu->core;
    const struct found_counters *found =
        &pmu->owner->selection->machine->types[pmu->core_type].found;
    const uint64_t counters =
        event && !event->pmu && event->counters && !found->general ? event->counters : pmu->general;
    if (!pmu->counters_assumed) {
        return counters;
    }
    if (found->general && event && !event->pmu && event->counters >> core->general_count) {
        /* Intel's top-down events keep their fixed counters, which follow the general ones. */
        return event->counters >> core->general_count << found->general;
    }
    const bool is_generic = event && g_strcmp0(event->pmu, "hardware") == 0;
    if (!event || event == core_find_event(core, "cycles") ||
        (is_generic && event->code == PERF_COUNT_HW_CPU_CYCLES)) {
        return counters | (uint64_t)(found->has_cycles || !found->general)
                              << (CORE_MAX_COUNTERS - 2);
    }
    if (event == core_find_event(core, "instructions") ||
        (is_generic && event->code == PERF_COUNT_HW_INSTRUCTIONS)) {
        return counters | (uint64_t)(found->has_instructions || !found->general)
                              << (CORE_MAX_COUNTERS - 1);
    }
    return counters;
}

static uint64_t cycles_counters(const struct pmu_counters *pmu)
{
    return core_counters(pmu, core_find_event(pmu->core, "cycles"));
}

static unsigned add_constraint(struct pmu_counters *pmu, unsigned selected,
                               const struct event *event, uint64_t counters)
{
    const struct constraint constraint = {
        .selected = selected, .event = event, .counters = counters, .leader = NO_INDEX};
    g_array_append_val(pmu->constraints, constraint);
    return pmu->constraints->len - 1;
}

static void set_up_core(struct pmu_counters *pmu, const struct machine *machine,
                        const struct plan_limits *limits)
{
    const struct core *core = machine->types[pmu->core_type].core;
    pmu->core = core;
    pmu->counters_assumed = core->counters_assumed;
    pmu->general = first_bits(machine_general_counters(machine, pmu->core_type));
    pmu->hardware_group_words = (core->groups->len + 63) / 64;
    read_registers(pmu);

    /* The NMI watchdog is a pinned cycles event of the kernel's own. */
    pmu->has_watchdog = machine->has_watchdog && !core->traits->watchdog_uses_timer;
    if (pmu->has_watchdog) {
        candidate_add(&pmu->always_on, add_constraint(pmu, NO_INDEX, NULL, cycles_counters(pmu)));
    }
    pmu->held = MIN(limits ? limits->held[pmu->core_type] : 0,
                    (unsigned)__builtin_popcountll(pmu->general));
    for (unsigned i = 0; i < pmu->held; i++) {
        candidate_add(&pmu->always_on, add_constraint(pmu, NO_INDEX, NULL, pmu->general));
    }
}

/* False for MSRs, energy and free-running counters, where each event has a register of its own. */
static bool has_few_counters(const char *pmu)
{
    return (g_str_has_prefix(pmu, "uncore_") && !strstr(pmu, "free_running")) ||
           g_str_has_prefix(pmu, "amd_");
}

static struct pmu_counters *find_pmu(struct selection_pmus *pmus, struct pmu_counters wanted,
                                     const struct plan_limits *limits)
{
    for (size_t i = 0; i < pmus->all->len; i++) {
        struct pmu_counters *pmu = g_ptr_array_index(pmus->all, i);
        if (pmu->resource == wanted.resource && pmu->core_type == wanted.core_type &&
            g_strcmp0(pmu->name, wanted.name) == 0) {
            return pmu;
        }
    }
    const struct machine *machine = pmus->selection->machine;
    struct pmu_counters *pmu = g_memdup2(&wanted, sizeof wanted);
    pmu->owner = pmus;
    pmu->constraints = g_array_new(false, false, sizeof(struct constraint));
    if (pmu->resource == PLAN_CORE) {
        set_up_core(pmu, machine, limits);
    } else if (pmu->resource == PLAN_BREAKPOINTS) {
        const unsigned slots = limits && limits->breakpoint_slots ? limits->breakpoint_slots
                                                                  : machine->breakpoint_slots;
        pmu->general = first_bits(slots ? slots : USUAL_COUNTERS);
    } else if (wanted.name) {
        pmu->counters_assumed = true;
        pmu->general = has_few_counters(wanted.name) ? first_bits(USUAL_COUNTERS) : UINT64_MAX;
    }
    g_ptr_array_add(pmus->all, pmu);
    return pmu;
}

static void fill_core_constraint(const struct pmu_counters *pmu, struct constraint *constraint,
                                 unsigned domains)
{
    const struct event *event = constraint->event;
    constraint->counters = core_counters(pmu, event);
    constraint->alone = event->alone;
    constraint->paired = event->paired;
    const char *sharing = pmu->core->traits->cores_with_shared_domains;
    if (sharing && text_list_has(sharing, pmu->core->name)) {
        constraint->domains = domains ? domains : DOMAIN_ALL;
    }
    struct term term;
    for (const char *terms = event->terms; term_next(&terms, &term);) {
        for (unsigned i = 0; i < pmu->register_count; i++) {
            if (text_equal_caseless(term.name, pmu->register_names[i])) {
                constraint->registers |= 1U << i;
                constraint->register_values[i] = term.number;
            }
        }
    }
    if (pmu->hardware_group_words == 0) {
        return;
    }
    constraint->hardware_groups = g_new0(uint64_t, pmu->hardware_group_words);
    for (size_t i = 0; i < pmu->core->groups->len; i++) {
        const bool is_member = hardware_group_counters(pmu->core->groups->pdata[i], event) != 0;
        constraint->hardware_groups[i / 64] |= (uint64_t)is_member << i % 64;
    }
}

static struct event_pmu find_event_pmu(struct selection_pmus *pmus, unsigned index,
                                       const struct plan_limits *limits)
{
    const struct selected_event *selected = selection_event(pmus->selection, index);
    const struct event *event = selected->event;
    if (!event || (limits && limits->left_out && limits->left_out[index]) ||
        (event->kind != EVENT_COUNTED && event->kind != EVENT_CORE_TIME)) {
        return (struct event_pmu){0};
    }
    struct pmu_counters wanted = {.resource = PLAN_OTHER_PMU, .name = event->pmu};
    if (event_uses_core_counter(event)) {
        if (pmus->selection->machine->types[selected->core_type].core->simulated) {
            return (struct event_pmu){.is_counted = true};
        }
        wanted = (struct pmu_counters){.resource = PLAN_CORE, .core_type = selected->core_type};
    } else if (text_list_has("software tracepoint task", event->pmu)) {
        return (struct event_pmu){.is_counted = true};
    } else if (g_str_equal(event->pmu, "breakpoint")) {
        wanted = (struct pmu_counters){.resource = PLAN_BREAKPOINTS};
    }

    struct pmu_counters *pmu = find_pmu(pmus, wanted, limits);
    const unsigned added = add_constraint(pmu, index, event, pmu->general);
    struct constraint *constraint = &g_array_index(pmu->constraints, struct constraint, added);
    if (event->kind == EVENT_CORE_TIME) {
        constraint->counters = cycles_counters(pmu);
        candidate_add(&pmu->always_on, added);
    } else if (pmu->core) {
        fill_core_constraint(pmu, constraint,
                             limits && limits->domains ? limits->domains[index]
                                                       : selected->modifiers.domains);
    }
    return (struct event_pmu){true, pmu, added};
}

/* An event whose leader cannot be opened cannot be opened either. */
static void link_leader(struct selection_pmus *pmus, size_t index)
{
    const struct selected_event *selected = selection_event(pmus->selection, index);
    struct event_pmu *event_pmu = &pmus->by_event[index];
    if (!event_pmu->pmu || !event_pmu->pmu->core || !*selected->event->leader) {
        return;
    }
    const struct event *leader = core_find_event(event_pmu->pmu->core, selected->event->leader);
    size_t found = 0;
    if (!leader || leader == selected->event ||
        !selected_find(pmus->selection, leader, selected->core_type, &selected->modifiers,
                       &found)) {
        return;
    }
    if (pmus->by_event[found].pmu == event_pmu->pmu) {
        g_array_index(event_pmu->pmu->constraints, struct constraint, event_pmu->constraint)
            .leader = pmus->by_event[found].constraint;
    } else {
        *event_pmu = (struct event_pmu){0};
    }
}

/* A software event in braces joins the group of the hardware events there, unless it would then
 * count on only one core type, or only system-wide. */
static void add_braced_software_events(struct selection_pmus *pmus, const GArray *brace)
{
    struct pmu_counters *hardware = NULL;
    for (size_t i = 0; !hardware && i < brace->len; i++) {
        hardware = pmus->by_event[g_array_index(brace, size_t, i)].pmu;
    }
    if (!hardware || hardware->resource == PLAN_OTHER_PMU ||
        (hardware->resource == PLAN_CORE && pmus->selection->machine->type_count > 1)) {
        return;
    }
    for (size_t i = 0; i < brace->len; i++) {
        const size_t index = g_array_index(brace, size_t, i);
        struct event_pmu *event_pmu = &pmus->by_event[index];
        if (event_pmu->is_counted && !event_pmu->pmu) {
            event_pmu->pmu = hardware;
            event_pmu->constraint =
                add_constraint(hardware, index, selection_event(pmus->selection, index)->event, 0);
        }
    }
}

static void pmu_counters_free(struct pmu_counters *pmu)
{
    for (unsigned i = 0; i < pmu->constraints->len; i++) {
        g_free(pmu_constraint(pmu, i)->hardware_groups);
    }
    g_array_unref(pmu->constraints);
    g_free(pmu);
}

struct selection_pmus *selection_pmus_new(const struct selection *selection,
                                          const struct plan_limits *limits)
{
    struct selection_pmus *pmus = g_new(struct selection_pmus, 1);
    *pmus = (struct selection_pmus){
        selection, g_ptr_array_new_with_free_func((GDestroyNotify)pmu_counters_free),
        g_new0(struct event_pmu, selection->events->len + 1)};
    for (unsigned i = 0; i < selection->events->len; i++) {
        pmus->by_event[i] = find_event_pmu(pmus, i, limits);
    }
    for (size_t i = 0; i < selection->events->len; i++) {
        link_leader(pmus, i);
    }
    for (size_t i = 0; i < selection->braces->len; i++) {
        add_braced_software_events(pmus, g_ptr_array_index(selection->braces, i));
    }
    return pmus;
}

void selection_pmus_free(struct selection_pmus *pmus)
{
    g_ptr_array_unref(pmus->all);
    g_free(pmus->by_event);
    g_free(pmus);
}

bool pmu_is_in_no_group(const struct pmu_counters *pmu, const struct constraint *constraint)
{
    for (size_t word = 0; constraint->hardware_groups && word < pmu->hardware_group_words; word++) {
        if (constraint->hardware_groups[word]) {
            return false;
        }
    }
    return constraint->hardware_groups != NULL;
}

static void append_once(GArray *constraints, unsigned constraint)
{
    for (size_t i = 0; i < constraints->len; i++) {
        if (g_array_index(constraints, unsigned, i) == constraint) {
            return;
        }
    }
    g_array_append_val(constraints, constraint);
}

GArray *pmu_constraints_of(const struct pmu_counters *pmu, const size_t *events, size_t count)
{
    GArray *constraints = g_array_new(false, false, sizeof(unsigned));
    for (size_t i = 0; i < count; i++) {
        const struct event_pmu *event_pmu = &pmu->owner->by_event[events[i]];
        if (event_pmu->pmu != pmu || is_core_time(pmu_constraint(pmu, event_pmu->constraint))) {
            continue;
        }
        if (pmu_constraint(pmu, event_pmu->constraint)->leader != NO_INDEX) {
            append_once(constraints, pmu_constraint(pmu, event_pmu->constraint)->leader);
        }
        append_once(constraints, event_pmu->constraint);
    }
    return constraints;
}
