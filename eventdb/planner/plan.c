/* Collects the groups of each PMU into a plan, and finds the placements that each row reads. */
#include "eventdb/planner/plan.h"

#include "eventdb/planner/explain.h"
#include "eventdb/planner/fit.h"
#include "eventdb/planner/grouping.h"

/* The kernel refuses a group whose read would pass 16 KiB. */
enum {
    MOST_UNLIMITED_MEMBERS = 512
};

#define NO_PLACEMENT SIZE_MAX

struct plan_draft {
    const struct selection *selection;
    const bool *alone;
    struct selection_pmus *pmus;
    GArray *groups, *placements;
    GPtrArray *warnings;
};

/* For finding the placements to read a row's events from, in a finished plan. */
struct binder {
    const struct plan *plan;
    size_t *first, *next; /* linked lists of placements: by event, by placement */
    bool *is_braced;      /* by placement */
    size_t *scores;       /* by group; all 0 between uses */
};

static void start_group(struct plan_draft *draft, struct plan_group group)
{
    group.first = draft->placements->len;
    g_array_append_val(draft->groups, group);
}

static void place(struct plan_draft *draft, size_t event, int counter)
{
    g_assert(draft->groups->len > 0 && event < draft->selection->events->len);
    const struct placement placement = {event, draft->groups->len - 1, counter};
    g_array_append_val(draft->placements, placement);
    g_array_index(draft->groups, struct plan_group, placement.group).count++;
}

static void add_unlimited(struct plan_draft *draft)
{
    for (int apart = 0; apart < 2; apart++) {
        for (size_t i = 0, members = 0; i < draft->selection->events->len; i++) {
            const struct event_pmu *event_pmu = &draft->pmus->by_event[i];
            const bool pinned = selection_event(draft->selection, i)->modifiers.pinned;
            if (!event_pmu->is_counted || event_pmu->pmu ||
                apart != (pinned || (draft->alone && draft->alone[i]))) {
                continue;
            }
            if (apart || members++ % MOST_UNLIMITED_MEMBERS == 0) {
                start_group(draft, (struct plan_group){.resource = PLAN_UNLIMITED,
                                                       .coverage = 1,
                                                       .pinned = pinned});
            }
            place(draft, i, PLAN_NO_COUNTER);
        }
    }
}

static uint64_t blocked_by(const struct pmu_counters *pmu, const struct candidate_group *candidate)
{
    uint64_t blocked = 0;
    for (unsigned i = 0; i < candidate->count; i++) {
        const struct constraint *constraint = pmu_constraint(pmu, candidate->members[i]);
        blocked |= pmu_is_in_no_group(pmu, constraint) ? UINT64_MAX
                   : constraint->alone                 ? pmu->general
                                                       : 0;
    }
    return blocked;
}

static void add_group(struct plan_draft *draft, const struct pmu_counters *pmu,
                      const struct packed_group *packed, struct plan_group group)
{
    /* A pinned group that runs is among the PMU's `always_on` already. */
    const bool is_always_on = packed->pinned && !packed->never_runs;
    const struct candidate_group *always_on = &pmu->always_on;
    struct assignment assignment;
    fit_assign(pmu, is_always_on ? &(struct candidate_group){0} : &packed->candidate, &assignment);
    group.core_type = pmu->core_type;
    group.pinned = packed->pinned;
    group.hardware_group = assignment.hardware_group;
    group.blocked = blocked_by(pmu, always_on) | blocked_by(pmu, &packed->candidate);
    for (unsigned i = 0; i < always_on->count; i++) {
        if (assignment.counters[i] != PLAN_NO_COUNTER) {
            const uint64_t bits = pmu_constraint(pmu, always_on->members[i])->paired ? 3 : 1;
            group.held |= bits << assignment.counters[i];
        }
    }
    if (packed->never_runs) {
        g_autofree char *reason = explain_in_words(pmu, &packed->candidate);
        g_ptr_array_add(draft->warnings, g_strconcat("no counter is left: ", reason, NULL));
        group.coverage = 0;
    } else if (pmu->resource == PLAN_BREAKPOINTS) {
        group.coverage = group.pass == 0;
    }
    start_group(draft, group);
    for (unsigned i = 0; i < packed->candidate.count; i++) {
        const unsigned constraint = packed->candidate.members[i];
        int counter = is_always_on ? PLAN_NO_COUNTER : assignment.counters[always_on->count + i];
        for (unsigned k = always_on->count; is_always_on && k-- > 0;) {
            counter = always_on->members[k] == constraint ? assignment.counters[k] : counter;
        }
        place(draft, pmu_constraint(pmu, constraint)->selected, counter);
    }
}

/* Says why selected events take turns although a hardware group holds them. */
static void warn_of_refusals(struct plan_draft *draft, const struct pmu_counters *pmu)
{
    for (size_t i = 0; pmu->core && i < pmu->core->groups->len; i++) {
        const struct hardware_group *group = pmu->core->groups->pdata[i];
        struct candidate_group candidate = {0};
        uint64_t used = 0;
        for (unsigned k = 0; group->refused_counters && k < pmu->constraints->len; k++) {
            const struct event *event = pmu_constraint(pmu, k)->event;
            const uint64_t counters = event ? hardware_group_counters(group, event) : 0;
            if (counters & group->refused_counters & ~used) {
                candidate_add(&candidate, k);
                used |= counters;
            }
        }
        if (hardware_group_is_refused(group, used) &&
            fit_assign(pmu, &candidate, &(struct assignment){0}) == OBSTACLE_LINUX) {
            g_ptr_array_add(draft->warnings, explain_in_words(pmu, &candidate));
        }
    }
}

static void add_pmu(struct plan_draft *draft, struct pmu_counters *pmu)
{
    warn_of_refusals(draft, pmu);
    g_autoptr(GArray) groups = grouping_make(pmu, draft->alone);
    if (pmu->is_unproven) {
        g_ptr_array_add(draft->warnings,
                        g_strdup("fewer groups may be possible: the formulas share their events "
                                 "in too many ways to try them all"));
    }
    for (unsigned i = 0; i < pmu->constraints->len; i++) {
        if (is_core_time(pmu_constraint(pmu, i))) {
            add_group(draft, pmu, &(struct packed_group){.candidate = {1, {i}}, .pinned = true},
                      (struct plan_group){.resource = PLAN_CORE_TIME, .coverage = 1});
        }
    }
    size_t turns = 0;
    for (size_t i = 0; i < groups->len; i++) {
        const struct packed_group *packed = &g_array_index(groups, struct packed_group, i);
        turns += !packed->pinned && !packed->never_runs;
    }
    for (size_t i = 0, pass = 0; i < groups->len; i++) {
        const struct packed_group *packed = &g_array_index(groups, struct packed_group, i);
        const bool takes_turns = !packed->pinned && !packed->never_runs;
        add_group(draft, pmu, packed,
                  (struct plan_group){.resource = pmu->resource,
                                      .pass = takes_turns ? pass++ : 0,
                                      .coverage = takes_turns ? 1.0 / (double)turns : 1});
    }
}

/* The group with most of the unbound events; among equals, the one that has them in braces. The
 * second pass sets the scores back to 0. */
static size_t best_group(const struct binder *binder, const size_t *events, size_t count,
                         const size_t *bound)
{
    const struct placement *placements = binder->plan->placements;
    size_t best = binder->plan->group_count;
    for (int clearing = 0; clearing < 2; clearing++) {
        for (size_t i = 0; i < count; i++) {
            for (size_t at = binder->first[events[i]];
                 bound[i] == NO_PLACEMENT && at != NO_PLACEMENT; at = binder->next[at]) {
                size_t *score = &binder->scores[placements[at].group];
                *score = clearing ? 0 : *score + count + 1 + binder->is_braced[at];
                best = !clearing && *score > binder->scores[best] ? placements[at].group : best;
            }
        }
    }
    return best;
}

/* Reads the events from as few groups as it can. Free with g_free. */
static size_t *bind_events(const struct binder *binder, const size_t *events, size_t count)
{
    size_t *bound = g_new(size_t, count + 1);
    for (size_t i = 0; i < count; i++) {
        bound[i] = NO_PLACEMENT;
    }
    for (size_t left = count; left > 0;) {
        const size_t group = best_group(binder, events, count, bound);
        for (size_t i = 0; i < count; i++) {
            for (size_t at = binder->first[events[i]];
                 bound[i] == NO_PLACEMENT && at != NO_PLACEMENT; at = binder->next[at]) {
                if (binder->plan->placements[at].group == group) {
                    bound[i] = at;
                    left--;
                }
            }
        }
    }
    return bound;
}

/* On a machine with several core types, braces stand for a group on each. */
static bool is_together(const struct plan *plan, const size_t *bound, size_t count)
{
    const struct plan_group *seen[MACHINE_MAX_CORE_TYPES] = {0};
    const struct plan_group *any = NULL;
    for (size_t i = 0; i < count; i++) {
        if (plan->placements[bound[i]].group == plan->group_count) {
            continue;
        }
        const struct plan_group *group = &plan->groups[plan->placements[bound[i]].group];
        if ((any && any->resource != group->resource) ||
            (group->resource != PLAN_UNLIMITED && seen[group->core_type] &&
             seen[group->core_type] != group)) {
            return false;
        }
        seen[group->core_type] = any = group;
    }
    return true;
}

static void check_brace(const struct plan_draft *draft, const struct binder *binder,
                        const GArray *brace)
{
    const size_t *events = &g_array_index(brace, size_t, 0);
    g_autofree size_t *bound = bind_events(binder, events, brace->len);
    for (size_t i = 0; i < brace->len; i++) {
        binder->is_braced[bound[i]] = true;
    }
    if (!is_together(binder->plan, bound, brace->len)) {
        g_autofree char *reason = explain_apart(draft->pmus, events, brace->len);
        g_ptr_array_add(
            draft->warnings,
            g_strdup_printf(
                "the group {%s,%s%s} is split: %s",
                selection_event(draft->selection, events[0])->name, brace->len > 2 ? "...," : "",
                selection_event(draft->selection, events[brace->len - 1])->name, reason));
    }
}

static void bind_rows(const struct plan_draft *draft, struct plan *plan)
{
    const struct selection *selection = draft->selection;
    g_autofree size_t *first = g_new(size_t, selection->events->len + 1);
    g_autofree size_t *next = g_new(size_t, plan->placement_count + 1);
    g_autofree bool *is_braced = g_new0(bool, plan->placement_count + 1);
    g_autofree size_t *scores = g_new0(size_t, plan->group_count + 1);
    for (size_t i = 0; i < selection->events->len; i++) {
        first[i] = NO_PLACEMENT;
    }
    for (size_t i = plan->placement_count; i-- > 0;) {
        next[i] = first[plan->placements[i].event];
        first[plan->placements[i].event] = i;
    }
    const struct binder binder = {plan, first, next, is_braced, scores};
    for (size_t i = 0; i < selection->braces->len; i++) {
        check_brace(draft, &binder, g_ptr_array_index(selection->braces, i));
    }
    for (size_t i = 0; i < plan->row_count; i++) {
        const struct row *row = selection_row(selection, i);
        plan->bindings[i] = bind_events(&binder, row->operands, row->operand_count);
    }
}

struct plan *plan_new(const struct selection *selection, const struct plan_limits *limits)
{
    struct plan_draft draft = {.selection = selection,
                               .alone = limits ? limits->alone : NULL,
                               .pmus = selection_pmus_new(selection, limits),
                               .groups = g_array_new(false, false, sizeof(struct plan_group)),
                               .placements = g_array_new(false, false, sizeof(struct placement)),
                               .warnings = g_ptr_array_new_with_free_func(g_free)};
    for (size_t i = 0; i < draft.pmus->all->len; i++) {
        add_pmu(&draft, g_ptr_array_index(draft.pmus->all, i));
    }
    add_unlimited(&draft);
    for (size_t i = 0; i < selection->events->len; i++) {
        if (!draft.pmus->by_event[i].is_counted) {
            const struct placement placement = {i, draft.groups->len, PLAN_NO_COUNTER};
            g_array_append_val(draft.placements, placement);
        }
    }

    struct plan *plan = g_new(struct plan, 1);
    *plan = (struct plan){.group_count = draft.groups->len,
                          .placement_count = draft.placements->len,
                          .pass_count = 1,
                          .row_count = selection->rows->len,
                          .bindings = g_new(size_t *, selection->rows->len + 1),
                          .warnings = draft.warnings};
    plan->groups = (void *)g_array_free(draft.groups, false);
    plan->placements = (void *)g_array_free(draft.placements, false);
    for (size_t i = 0; i < plan->group_count; i++) {
        plan->pass_count = MAX(plan->pass_count, plan->groups[i].pass + 1);
    }
    bind_rows(&draft, plan);
    selection_pmus_free(draft.pmus);
    return plan;
}

void plan_free(struct plan *plan)
{
    if (!plan) {
        return;
    }
    for (size_t i = 0; i < plan->row_count; i++) {
        g_free(plan->bindings[i]);
    }
    g_free(plan->bindings);
    g_free(plan->groups);
    g_free(plan->placements);
    g_ptr_array_unref(plan->warnings);
    g_free(plan);
}

size_t plan_turn_count(const struct plan *plan)
{
    size_t turns = 1;
    for (size_t i = 0; i < plan->group_count; i++) {
        if (plan->groups[i].resource != PLAN_BREAKPOINTS) {
            turns = MAX(turns, plan->groups[i].pass + 1);
        }
    }
    return turns;
}

double plan_row_coverage(const struct selection *selection, const struct plan *plan, size_t row)
{
    double coverage = 1;
    for (size_t i = 0; i < selection_row(selection, row)->operand_count; i++) {
        const size_t group = plan->placements[plan->bindings[row][i]].group;
        coverage = MIN(coverage, group < plan->group_count ? plan->groups[group].coverage : 0);
    }
    return coverage;
}

char *plan_counter_name(const struct selection *selection, const struct plan_group *group,
                        int counter)
{
    if (counter == PLAN_NO_COUNTER) {
        return NULL;
    }
    return group->resource == PLAN_BREAKPOINTS
               ? g_strdup_printf("%d", counter)
               : g_strdup(selection->machine->types[group->core_type].core->counter_names[counter]);
}

const char *plan_pmu_name(const struct selection *selection, const struct selected_event *selected)
{
    const struct core_type *type = &selection->machine->types[selected->core_type];
    if (!event_uses_core_counter(selected->event)) {
        return selected->event->pmu;
    }
    return type->pmu ? type->pmu : type->core->name;
}
