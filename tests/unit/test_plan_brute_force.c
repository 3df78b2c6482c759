/* The planner against a brute force that shares no code with it. */
#include "base/text.h"
#include "eventdb/planner/conflict.h"
#include "eventdb/planner/plan.h"
#include "tests/unit/support/unit.h"

#include <string.h>

enum {
    MOST_EVENTS = 12,
    ROUNDS = 40,
};

static struct catalog *catalog;

/* A selection of few events, each a bit of a subset. */
struct problem {
    const struct selection *selection;
    const struct core *core;
    unsigned count;
    bool fits[1U << MOST_EVENTS];
};

static const struct event *event_at(const struct problem *problem, unsigned index)
{
    return selection_event(problem->selection, index)->event;
}

static uint64_t general_counters(const struct core *core)
{
    return (UINT64_C(1) << core->general_count) - 1;
}

/* Tries every counter for every event. The watchdog is the event after the last. `tried` has each
 * state that has failed, since many orders of choosing lead to the same one. */
static bool try_assign(const struct problem *problem, unsigned subset, uint64_t taken,
                       const struct hardware_group *group, GHashTable *tried)
{
    const uint64_t state = taken << (MOST_EVENTS + 1) | subset;
    if (!g_hash_table_add(tried, g_memdup2(&state, sizeof state))) {
        return false;
    }
    if (!subset) {
        return true;
    }
    const unsigned index = __builtin_ctz(subset);
    const struct event *event = index < problem->count ? event_at(problem, index)
                                                       : core_find_event(problem->core, "cycles");
    for (unsigned counter = 0; counter < problem->core->counter_count; counter++) {
        const uint64_t counters = (event->paired ? UINT64_C(3) : UINT64_C(1)) << counter;
        const bool may = group ? counter < group->event_count && group->events[counter] == event
                               : event->counters >> counter & 1;
        if (may && !(counters & taken) && !(event->paired && counter % 2) &&
            try_assign(problem, subset & (subset - 1), taken | counters, group, tried)) {
            return true;
        }
    }
    return false;
}

static bool can_assign(const struct problem *problem, unsigned subset, uint64_t taken,
                       const struct hardware_group *group)
{
    assert_true(problem->core->counter_count < 64 - MOST_EVENTS);
    g_autoptr(GHashTable) tried = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return try_assign(problem, subset, taken, group, tried);
}

static bool registers_suffice(const struct problem *problem, unsigned subset)
{
    static const char *const names[] = {"offcore_rsp=", "frontend=", "ldlat="};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *limit = strstr(problem->core->registers, names[i]);
        g_autoptr(GHashTable) values = g_hash_table_new(g_str_hash, g_str_equal);
        for (unsigned rest = subset; limit && rest; rest &= rest - 1) {
            char *term = strstr(event_at(problem, __builtin_ctz(rest))->terms, names[i]);
            if (term) {
                g_hash_table_add(values, term);
            }
        }
        if (limit && g_hash_table_size(values) > (unsigned)(limit[strlen(names[i])] - '0')) {
            return false;
        }
    }
    return true;
}

static unsigned with_leader(const struct problem *problem, size_t index)
{
    const struct selected_event *selected = selection_event(problem->selection, index);
    unsigned subset = 1U << index;
    for (unsigned i = 0; *selected->event->leader && i < problem->count; i++) {
        const struct selected_event *other = selection_event(problem->selection, i);
        if (other->event == core_find_event(problem->core, selected->event->leader) &&
            other->modifiers.domains == selected->modifiers.domains) {
            subset |= 1U << i;
        }
    }
    return subset;
}

/* The POWER cores that have groups also have one setting of the domains for all counters. */
static bool linux_takes(const struct problem *problem, unsigned subset,
                        const struct hardware_group *group)
{
    const struct selected_event *first = selection_event(problem->selection, __builtin_ctz(subset));
    g_auto(GStrv) refused = text_split_list(group->linux_refuses);
    unsigned found = 0;
    for (unsigned rest = subset; rest; rest &= rest - 1) {
        const struct selected_event *selected =
            selection_event(problem->selection, __builtin_ctz(rest));
        if (g_str_equal(problem->core->arch, "powerpc") &&
            selected->modifiers.domains != first->modifiers.domains) {
            return false;
        }
        found += text_list_has(group->linux_refuses, selected->event->name);
    }
    return !*refused || found < g_strv_length(refused);
}

static bool subset_fits(const struct problem *problem, unsigned subset)
{
    const struct core *core = problem->core;
    const bool is_single = (subset & (subset - 1)) == 0;
    const unsigned watchdog = (unsigned)problem->selection->machine->has_watchdog << problem->count;
    for (size_t i = 0; i < core->groups->len; i++) {
        const struct hardware_group *group = g_ptr_array_index(core->groups, i);
        if (can_assign(problem, subset, 0, group) && linux_takes(problem, subset, group)) {
            return true;
        }
    }
    if (core->groups->len > 0 && !is_single) {
        return false;
    }
    unsigned leaders = 0;
    for (unsigned i = 0; i < problem->count; i++) {
        leaders |= subset >> i & 1 ? with_leader(problem, i) & ~(1U << i) : 0;
        if (subset >> i & 1 && event_at(problem, i)->alone &&
            !can_assign(problem, subset & ~(1U << i), general_counters(core), NULL)) {
            return false;
        }
    }
    return __builtin_popcount(leaders) < 2 && registers_suffice(problem, subset) &&
           can_assign(problem, subset | watchdog, 0, NULL);
}

static unsigned row_subset(const struct problem *problem, const struct row *row)
{
    unsigned subset = 0;
    for (size_t i = 0; i < row->operand_count; i++) {
        subset |= with_leader(problem, row->operands[i]);
    }
    return subset;
}

/* Whether so many subsets that fit can hold all the units, given the full ones in `chosen`. */
static bool can_cover(const struct problem *problem, const GArray *units, const GArray *full,
                      unsigned *chosen, unsigned used, unsigned most)
{
    for (size_t i = 0; i < units->len; i++) {
        const unsigned unit = g_array_index(units, unsigned, i);
        unsigned holder = 0;
        while (holder < used && unit & ~chosen[holder]) {
            holder++;
        }
        if (holder < used) {
            continue;
        }
        for (size_t k = 0; used < most && k < full->len; k++) {
            chosen[used] = g_array_index(full, unsigned, k);
            if (!(unit & ~chosen[used]) &&
                can_cover(problem, units, full, chosen, used + 1, most)) {
                return true;
            }
        }
        return false;
    }
    return true;
}

static bool fewer_groups_do(const struct problem *problem, unsigned groups)
{
    g_autoptr(GArray) units = g_array_new(false, false, sizeof(unsigned));
    g_autoptr(GArray) full = g_array_new(false, false, sizeof(unsigned));
    for (size_t i = 0; i < problem->selection->rows->len + problem->count; i++) {
        const size_t rows = problem->selection->rows->len;
        const unsigned unit = i < rows ? row_subset(problem, selection_row(problem->selection, i))
                                       : with_leader(problem, i - rows);
        if (problem->fits[unit]) {
            g_array_append_val(units, unit);
        }
    }
    for (unsigned subset = 1; subset < 1U << problem->count; subset++) {
        bool is_full = problem->fits[subset];
        for (unsigned i = 0; i < problem->count; i++) {
            is_full &= subset >> i & 1 || !problem->fits[subset | 1U << i];
        }
        if (is_full) {
            g_array_append_val(full, subset);
        }
    }
    unsigned chosen[4 * MOST_EVENTS];
    return can_cover(problem, units, full, chosen, 0, groups - 1);
}

static void check_group(const struct problem *problem, const struct plan *plan,
                        const struct plan_group *group)
{
    unsigned subset = 0;
    uint64_t taken = group->held;
    for (size_t i = group->first; i < group->first + group->count; i++) {
        const struct placement *placement = &plan->placements[i];
        const struct event *event = event_at(problem, placement->event);
        subset |= 1U << placement->event;
        if (group->hardware_group) {
            assert_ptr_equal(group->hardware_group->events[placement->counter], event);
        } else {
            assert_true(event->counters >> placement->counter & 1);
        }
        const uint64_t counters = (event->paired ? UINT64_C(3) : UINT64_C(1)) << placement->counter;
        assert_false(taken & counters);
        taken |= counters;
        const unsigned leader = with_leader(problem, placement->event) & ~(1U << placement->event);
        assert_true(!leader || leader == 1U << plan->placements[group->first].event);
    }
    assert_true(problem->fits[subset]);
    assert_true(group->coverage == 1.0 / (double)plan->group_count);
}

static void check_conflict(const struct problem *problem)
{
    int smallest = INT_MAX;
    for (unsigned subset = 1; subset < 1U << problem->count; subset++) {
        smallest = problem->fits[subset] ? smallest : MIN(smallest, __builtin_popcount(subset));
    }
    struct conflict *conflict = conflict_find(problem->selection);
    assert_int_equal(conflict ? (int)conflict->events->len : INT_MAX, smallest);
    if (!conflict) {
        return;
    }
    unsigned named = 0;
    for (size_t i = 0; i < conflict->events->len; i++) {
        named |= 1U << g_array_index(conflict->events, size_t, i);
    }
    assert_false(problem->fits[named]);
    unsigned rest = 0;
    for (size_t i = 0, dropped = 0; i < problem->selection->rows->len; i++) {
        if (dropped < conflict->rows->len && g_array_index(conflict->rows, size_t, dropped) == i) {
            dropped++;
        } else {
            rest |= row_subset(problem, selection_row(problem->selection, i));
        }
    }
    assert_true(problem->fits[rest]);
    conflict_free(conflict);
}

static void check_against_brute_force(const struct selection *selection)
{
    struct problem problem = {
        selection, selection->machine->types[0].core, selection->events->len, {true}};
    for (unsigned subset = 1; subset < 1U << problem.count; subset++) {
        problem.fits[subset] = problem.fits[subset & (subset - 1)] && subset_fits(&problem, subset);
    }
    struct plan *plan = plan_new(selection, NULL);
    for (size_t i = 0; i < plan->group_count; i++) {
        check_group(&problem, plan, &plan->groups[i]);
    }
    for (size_t i = 0; i < plan->row_count; i++) {
        const struct row *row = selection_row(selection, i);
        for (size_t k = 0; k < row->operand_count; k++) {
            const struct placement *placement = &plan->placements[plan->bindings[i][k]];
            assert_int_equal(placement->event, row->operands[k]);
            assert_true(placement->group < plan->group_count);
            assert_true(!problem.fits[row_subset(&problem, row)] ||
                        placement->group == plan->placements[plan->bindings[i][0]].group);
        }
    }
    assert_false(plan->group_count > 0 && fewer_groups_do(&problem, plan->group_count));
    plan_free(plan);
    check_conflict(&problem);
}

static const struct event *random_event(const struct core *core, GRand *random)
{
    /* A second and third draw favour the events that have a constraint. */
    for (int draws = 1;; draws++) {
        const struct event *event =
            g_ptr_array_index(core->events, g_rand_int_range(random, 0, (int)core->events->len));
        const bool is_plain = !event->alone && !event->paired && !*event->terms &&
                              event->counters == general_counters(core);
        if (event->kind == EVENT_COUNTED && !event->pmu && (!is_plain || draws >= 3)) {
            return event;
        }
    }
}

static char *random_item(const struct core *core, GRand *random)
{
    const int kind = g_rand_int_range(random, 0, 10);
    if (kind < 2) {
        const struct metric *metric =
            g_ptr_array_index(core->metrics, g_rand_int_range(random, 0, (int)core->metrics->len));
        return g_strdup(metric->name);
    }
    const char *name = random_event(core, random)->name;
    if (kind < 4) {
        return g_strdup_printf("m%u=%s / %s", g_rand_int(random), name,
                               random_event(core, random)->name);
    }
    return g_strconcat(name, kind == 4 ? ":u" : "", NULL);
}

static bool is_small_and_on_core(const struct selection *selection)
{
    for (size_t i = 0; i < selection->events->len; i++) {
        const struct event *event = selection_event(selection, i)->event;
        if (event->pmu || event->kind != EVENT_COUNTED) {
            return false;
        }
    }
    return selection->events->len <= MOST_EVENTS;
}

static struct selection *random_selection(const struct machine *machine, GRand *random)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new_null_terminated(0, g_free, true);
    struct selection *selection = NULL;
    for (int left = g_rand_int_range(random, 1, 15); left > 0 || !selection; left--) {
        g_ptr_array_add(items, random_item(machine->types[0].core, random));
        struct selection *larger = selection_new(machine, (const char *const *)items->pdata, NULL);
        if (larger && is_small_and_on_core(larger)) {
            selection_free(selection);
            selection = larger;
        } else {
            selection_free(larger);
            g_ptr_array_remove_index(items, items->len - 1);
        }
    }
    return selection;
}

static void every_core_agrees_with_brute_force(void **state G_GNUC_UNUSED)
{
    g_auto(GStrv) names = catalog_file_core_names(catalog);
    GRand *random = g_rand_new_with_seed(4);
    size_t tested = 0;
    for (char **name = names; *name; name++) {
        struct machine *machine = machine_new_for_core(catalog, *name, NULL);
        const struct core *core = machine->types[0].core;
        for (int round = 0; !core->counters_assumed && !core->simulated && round < ROUNDS;
             round++) {
            machine->has_watchdog = core->groups->len == 0 && round % 3 == 0;
            struct selection *selection = random_selection(machine, random);
            check_against_brute_force(selection);
            selection_free(selection);
            tested += round == 0;
        }
        machine_free(machine);
    }
    g_rand_free(random);
    assert_true(tested >= 25);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_core_agrees_with_brute_force),
    };
    catalog = catalog_new();
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    catalog_free(catalog);
    return failures;
}
