#include "eventdb/planner/grouping.h"

#include "eventdb/planner/fit.h"
#include "eventdb/planner/pack.h"

#include <stdlib.h>

struct grouping {
    const struct selection *selection;
    struct pmu_counters *pmu;
    GArray *groups;
    bool *has_group;      /* by constraint: it takes no part in the packing */
    GArray *units;        /* candidate groups whose members must stay together */
    GArray *pieces;       /* the parts of a row or braces too large for one group */
    bool *brace_is_taken; /* by brace: it has become a pinned group */
};

/* Whether it is a selected event that still needs a group. */
static bool is_wanted(const struct grouping *grouping, unsigned index)
{
    const struct constraint *constraint = pmu_constraint(grouping->pmu, index);
    return constraint->event && !is_core_time(constraint) &&
           grouping->pmu->owner->by_event[constraint->selected].is_counted &&
           !grouping->has_group[index];
}

static struct candidate_group single(const struct pmu_counters *pmu, unsigned constraint)
{
    struct candidate_group candidate = {0};
    candidate_add_with_leader(&candidate, pmu, constraint);
    return candidate;
}

static GArray *brace_constraints(const struct grouping *grouping, size_t index)
{
    const GArray *brace = g_ptr_array_index(grouping->selection->braces, index);
    return pmu_constraints_of(grouping->pmu, &g_array_index(brace, size_t, 0), brace->len);
}

static void add_unpacked(struct grouping *grouping, const struct candidate_group *candidate,
                         bool pinned)
{
    struct packed_group packed = {.candidate = *candidate, .pinned = pinned};
    for (unsigned i = 0; i < candidate->count; i++) {
        grouping->has_group[candidate->members[i]] = true;
    }
    packed.never_runs = !fit_check(grouping->pmu, candidate);
    for (unsigned i = 0; pinned && !packed.never_runs && i < candidate->count; i++) {
        struct candidate_group *always_on = &grouping->pmu->always_on;
        if (always_on->count < CANDIDATE_MAX_MEMBERS) {
            always_on->members[always_on->count++] = candidate->members[i];
        }
    }
    g_array_append_val(grouping->groups, packed);
}

/* Braces with a pinned member are pinned as a whole. Any other pinned event has a group to itself,
 * but for those that share a leader. */
static void add_pinned_groups(struct grouping *grouping)
{
    const struct pmu_counters *pmu = grouping->pmu;
    for (size_t i = 0; i < grouping->selection->braces->len; i++) {
        g_autoptr(GArray) constraints = brace_constraints(grouping, i);
        bool pinned = false;
        for (size_t k = 0; k < constraints->len; k++) {
            pinned |= pmu_selected(pmu, g_array_index(constraints, unsigned, k))->modifiers.pinned;
        }
        struct candidate_group candidate;
        if (pinned && fit_check_list(pmu, constraints, &candidate)) {
            add_unpacked(grouping, &candidate, true);
            grouping->brace_is_taken[i] = true;
        }
    }
    for (unsigned i = 0; i < pmu->constraints->len; i++) {
        if (!is_wanted(grouping, i) || !pmu_selected(pmu, i)->modifiers.pinned) {
            continue;
        }
        struct candidate_group candidate = single(pmu, i);
        for (unsigned k = i + 1; k < pmu->constraints->len; k++) {
            if (is_wanted(grouping, k) && pmu_constraint(pmu, k)->leader == candidate.members[0]) {
                candidate_add(&candidate, k);
            }
        }
        add_unpacked(grouping, &candidate, true);
    }
}

static void add_single_groups(struct grouping *grouping, const bool *alone)
{
    for (unsigned i = 0; i < grouping->pmu->constraints->len; i++) {
        const struct candidate_group candidate = single(grouping->pmu, i);
        if (is_wanted(grouping, i) &&
            ((alone && alone[pmu_constraint(grouping->pmu, i)->selected]) ||
             !fit_check(grouping->pmu, &candidate))) {
            add_unpacked(grouping, &candidate, false);
        }
    }
}

/* Keeps the events of a row or braces together, or else in a few pieces. Frees `list`. With
 * `keeps_pinned`, it also repeats events that are only pinned through other braces. */
static void add_unit(struct grouping *grouping, GArray *list, bool keeps_pinned)
{
    const struct pmu_counters *pmu = grouping->pmu;
    g_autoptr(GArray) constraints = list;
    g_autoptr(GArray) singles = g_array_new(false, false, sizeof(struct candidate_group));
    struct candidate_group unit = {0};
    bool is_whole = true;
    for (size_t i = 0; constraints->len > 1 && i < constraints->len; i++) {
        const unsigned constraint = g_array_index(constraints, unsigned, i);
        const struct candidate_group own = single(pmu, constraint);
        if (is_wanted(grouping, constraint) ||
            (keeps_pinned && !pmu_selected(pmu, constraint)->modifiers.pinned &&
             candidate_has(&pmu->always_on, constraint) && fit_check(pmu, &own))) {
            g_array_append_val(singles, own);
            is_whole &= candidate_join(&unit, &own);
        }
    }
    if (singles->len < 2) {
        return;
    }
    if (is_whole && fit_check(pmu, &unit)) {
        g_array_append_val(grouping->units, unit);
        return;
    }
    g_autoptr(GArray) pieces = pack_units(pmu, singles, NULL);
    g_array_append_vals(grouping->pieces, pieces->data, pieces->len);
}

static void collect_units(struct grouping *grouping)
{
    const struct selection *selection = grouping->selection;
    for (size_t i = 0; i < selection->braces->len; i++) {
        if (!grouping->brace_is_taken[i]) {
            add_unit(grouping, brace_constraints(grouping, i), true);
        }
    }
    for (size_t i = 0; i < selection->rows->len; i++) {
        const struct row *row = selection_row(selection, i);
        if (row->operand_count > 1) {
            add_unit(grouping, pmu_constraints_of(grouping->pmu, row->operands, row->operand_count),
                     false);
        }
    }
    g_autofree bool *in_unit = g_new0(bool, grouping->pmu->constraints->len + 1);
    for (size_t i = 0; i < grouping->units->len; i++) {
        const struct candidate_group *unit =
            &g_array_index(grouping->units, struct candidate_group, i);
        for (unsigned k = 0; k < unit->count; k++) {
            in_unit[unit->members[k]] = true;
        }
    }
    for (unsigned i = 0; i < grouping->pmu->constraints->len; i++) {
        if (is_wanted(grouping, i) && !in_unit[i]) {
            const struct candidate_group unit = single(grouping->pmu, i);
            g_array_append_val(grouping->units, unit);
        }
    }
}

/* Packs the units; and the pieces too, unless keeping those whole would take one more group. */
static GArray *pack(struct grouping *grouping)
{
    GArray *bins = pack_units(grouping->pmu, grouping->units, &grouping->pmu->is_unproven);
    if (grouping->pieces->len == 0) {
        return bins;
    }
    g_array_append_vals(grouping->units, grouping->pieces->data, grouping->pieces->len);
    GArray *with_pieces = pack_units(grouping->pmu, grouping->units, NULL);
    const bool is_free = with_pieces->len <= bins->len;
    g_array_unref(is_free ? bins : with_pieces);
    return is_free ? with_pieces : bins;
}

static int compare_members(const void *left, const void *right)
{
    const unsigned *a = left;
    const unsigned *b = right;
    return (*a > *b) - (*a < *b);
}

static int compare_groups(const void *left, const void *right)
{
    const struct packed_group *a = left;
    const struct packed_group *b = right;
    if (a->pinned || b->pinned) {
        return b->pinned - a->pinned;
    }
    for (unsigned i = 0; i < MIN(a->candidate.count, b->candidate.count); i++) {
        if (a->candidate.members[i] != b->candidate.members[i]) {
            return compare_members(&a->candidate.members[i], &b->candidate.members[i]);
        }
    }
    return 0;
}

/* The kernel needs a required leader first, and reads "pinned" from the first event only. */
static void put_leader_first(const struct pmu_counters *pmu, struct candidate_group *candidate)
{
    unsigned leader = NO_INDEX;
    for (unsigned i = 0; leader == NO_INDEX && i < candidate->count; i++) {
        leader = pmu_constraint(pmu, candidate->members[i])->leader;
    }
    for (unsigned i = 0; leader == NO_INDEX && i < candidate->count; i++) {
        leader = pmu_selected(pmu, candidate->members[i])->modifiers.pinned ? candidate->members[i]
                                                                            : NO_INDEX;
    }
    if (leader != NO_INDEX) {
        struct candidate_group ordered = {1, {leader}};
        candidate_join(&ordered, candidate);
        *candidate = ordered;
    }
}

GArray *grouping_make(struct pmu_counters *pmu, const bool *alone)
{
    const struct selection *selection = pmu->owner->selection;
    g_autofree bool *has_group = g_new0(bool, pmu->constraints->len + 1);
    g_autofree bool *brace_is_taken = g_new0(bool, selection->braces->len + 1);
    g_autoptr(GArray) units = g_array_new(false, false, sizeof(struct candidate_group));
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(struct candidate_group));
    GArray *groups = g_array_new(false, false, sizeof(struct packed_group));
    struct grouping grouping = {selection, pmu, groups, has_group, units, pieces, brace_is_taken};
    add_pinned_groups(&grouping);
    add_single_groups(&grouping, alone);
    collect_units(&grouping);

    g_autoptr(GArray) bins = pack(&grouping);
    for (size_t i = 0; i < bins->len; i++) {
        struct packed_group packed = {.candidate = g_array_index(bins, struct candidate_group, i)};
        qsort(packed.candidate.members, packed.candidate.count, sizeof *packed.candidate.members,
              compare_members);
        g_array_append_val(groups, packed);
    }
    g_array_sort(groups, compare_groups);
    for (size_t i = 0; i < groups->len; i++) {
        put_leader_first(pmu, &g_array_index(groups, struct packed_group, i).candidate);
    }
    return groups;
}
