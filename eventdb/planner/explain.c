#include "eventdb/planner/explain.h"

#include "base/text.h"
#include "eventdb/planner/fit.h"

#include <string.h>

enum {
    SEARCH_STEPS = 500000
};

struct subset_search {
    const struct pmu_counters *pmu;
    GArray *constraints; /* sorted, so that equal ones are neighbours */
    struct candidate_group candidate;
    long steps;
};

static int compare_constraints(const void *left, const void *right, void *context)
{
    const struct pmu_counters *pmu = context;
    const struct constraint *a = pmu_constraint(pmu, *(const unsigned *)left);
    const struct constraint *b = pmu_constraint(pmu, *(const unsigned *)right);
    const uint64_t own[] = {a->counters, a->alone, a->paired, a->leader, a->registers, a->domains};
    const uint64_t other[] = {b->counters, b->alone,     b->paired,
                              b->leader,   b->registers, b->domains};
    const int order = memcmp(own, other, sizeof own);
    if (order == 0 && a->hardware_groups) {
        return strcmp(a->event->name, b->event->name);
    }
    return order ? order
                 : memcmp(a->register_values, b->register_values, sizeof a->register_values);
}

/* Tries each distinct way to add `missing` constraints from `next` on, until one does not fit. */
static bool find_unschedulable(struct subset_search *search, size_t next, unsigned missing)
{
    if (missing == 0) {
        search->steps--;
        return !fit_check(search->pmu, &search->candidate);
    }
    const unsigned *constraints = &g_array_index(search->constraints, unsigned, 0);
    for (size_t i = next; i + missing <= search->constraints->len && search->steps > 0; i++) {
        if (i > next &&
            compare_constraints(&constraints[i - 1], &constraints[i], (void *)search->pmu) == 0) {
            continue;
        }
        search->candidate.members[search->candidate.count++] = constraints[i];
        if (find_unschedulable(search, i + 1, missing - 1)) {
            return true;
        }
        search->candidate.count--;
    }
    return false;
}

/* A set that does not fit, but would without any one member. A smaller one may exist. */
static struct candidate_group irreducible(const struct pmu_counters *pmu, const GArray *constraints)
{
    struct candidate_group candidate = {0};
    for (size_t i = 0; i < constraints->len && fit_check(pmu, &candidate); i++) {
        candidate_add(&candidate, g_array_index(constraints, unsigned, i));
    }
    for (unsigned i = candidate.count; i-- > 0;) {
        struct candidate_group fewer = candidate;
        fewer.count--;
        memmove(&fewer.members[i], &candidate.members[i + 1], (fewer.count - i) * sizeof(unsigned));
        if (!fit_check(pmu, &fewer)) {
            candidate = fewer;
        }
    }
    return candidate;
}

struct candidate_group explain_smallest(const struct pmu_counters *pmu, const GArray *constraints)
{
    const struct candidate_group known = irreducible(pmu, constraints);
    g_autoptr(GArray) sorted = g_array_copy((GArray *)constraints);
    g_array_sort_with_data(sorted, compare_constraints, (void *)pmu);
    struct subset_search search = {.pmu = pmu, .constraints = sorted, .steps = SEARCH_STEPS};
    for (unsigned size = 1; size < known.count; size++) {
        if (find_unschedulable(&search, 0, size)) {
            struct candidate_group ordered = {0};
            for (size_t i = 0; i < constraints->len; i++) {
                if (candidate_has(&search.candidate, g_array_index(constraints, unsigned, i))) {
                    candidate_add(&ordered, g_array_index(constraints, unsigned, i));
                }
            }
            return ordered;
        }
    }
    return known;
}

static void append_counters(GString *out, const struct pmu_counters *pmu, uint64_t counters)
{
    const int count = __builtin_popcountll(counters);
    if (pmu->resource == PLAN_BREAKPOINTS) {
        g_string_append_printf(out, "there %s %d breakpoint slot%s", count == 1 ? "is" : "are",
                               count, count == 1 ? "" : "s");
    } else if (pmu->counters_assumed) {
        g_string_append_printf(out, "%s is taken to have %d for them",
                               pmu->core ? "a core without counter data" : pmu->name, count);
    } else if ((counters & pmu->general) == pmu->general) {
        g_string_append_printf(out, "%s has %d for them", pmu->core->title, count);
    } else {
        g_string_append_printf(out, "on %s only counter%s ", pmu->core->title,
                               count == 1 ? "" : "s");
        for (int i = 0; counters; counters &= counters - 1, i++) {
            g_string_append(out, text_list_joint(i, count));
            g_string_append(out, pmu->core->counter_names[__builtin_ctzll(counters)]);
        }
        g_string_append(out, " can count them");
    }
}

static void append_always_on(GString *out, const struct pmu_counters *pmu, uint64_t counters)
{
    unsigned own = 0;
    bool watchdog = false;
    for (unsigned i = 0; i < pmu->always_on.count; i++) {
        const struct constraint *holder = pmu_constraint(pmu, pmu->always_on.members[i]);
        own += holder->event && holder->counters & counters;
        watchdog |= i == 0 && pmu->has_watchdog && !(holder->counters & ~counters);
    }
    if (watchdog) {
        g_string_append(out, "; the NMI watchdog holds one");
    }
    if (pmu->held > 0 && counters & pmu->general) {
        g_string_append_printf(out, "; another program holds %u", pmu->held);
    }
    if (own > 0) {
        g_string_append_printf(out, "; pinned events hold %u", own);
    }
}

static void append_shortage(GString *out, const struct pmu_counters *pmu,
                            const struct candidate_group *candidate)
{
    uint64_t counters = 0;
    unsigned pairs = 0;
    for (unsigned i = 0; i < candidate->count; i++) {
        const struct constraint *constraint = pmu_constraint(pmu, candidate->members[i]);
        counters |= constraint->counters;
        pairs += constraint->paired;
    }
    const unsigned needed = candidate->count + pairs;
    if (pmu->hardware_group_words > 0 && needed <= (unsigned)__builtin_popcountll(counters) &&
        pmu->always_on.count == 0) {
        g_string_append_printf(out,
                               " need the same counter in each hardware group of %s that "
                               "holds them",
                               pmu->core->title);
        return;
    }
    g_string_append_printf(out, " need%s %u %s%s%s, and ", candidate->count == 1 ? "s" : "", needed,
                           pmu->resource == PLAN_BREAKPOINTS ? "slot" : "counter",
                           needed == 1 ? "" : "s",
                           pairs ? ", as a paired event takes an even one and the next" : "");
    append_counters(out, pmu, counters);
    append_always_on(out, pmu, counters);
}

char *explain_in_words(const struct pmu_counters *pmu, const struct candidate_group *candidate)
{
    GString *out = g_string_new(NULL);
    const char *alone = NULL;
    for (unsigned i = 0; i < candidate->count; i++) {
        const struct constraint *constraint = pmu_constraint(pmu, candidate->members[i]);
        const char *name = pmu_selected(pmu, candidate->members[i])->name;
        g_string_append_printf(out, "%s%s", text_list_joint(i, candidate->count), name);
        alone = !alone && (constraint->alone || pmu_is_in_no_group(pmu, constraint)) ? name : alone;
    }
    struct assignment assignment;
    const enum obstacle obstacle = fit_assign(pmu, candidate, &assignment);
    const char *beside = candidate->count == 1 ? " and the pinned events" : "";
    if (obstacle == OBSTACLE_HARDWARE_GROUP && alone) {
        g_string_append_printf(out,
                               "%s cannot run together: %s is in no hardware group of %s, so "
                               "it runs alone",
                               beside, alone, pmu->core->title);
    } else if (obstacle == OBSTACLE_HARDWARE_GROUP) {
        g_string_append_printf(out, "%s share no hardware group on %s", beside, pmu->core->title);
    } else if (obstacle == OBSTACLE_LINUX) {
        g_string_append_printf(
            out, "%s are in hardware group %s of %s, but Linux refuses to count them all at once",
            beside, assignment.hardware_group->id, pmu->core->title);
    } else if (obstacle == OBSTACLE_DOMAINS) {
        g_string_append_printf(
            out, "%s differ in :u, :k or :h, which %s sets for all its counters at once", beside,
            pmu->core->title);
    } else if (obstacle == OBSTACLE_ALONE) {
        g_string_append_printf(out,
                               " cannot run together: %s allows no other event on a general "
                               "counter",
                               alone ? alone : "a pinned event");
    } else if (obstacle == OBSTACLE_REGISTER) {
        g_string_append_printf(out, "%s need different values in the %s register, and %s has %u",
                               beside, pmu->register_names[assignment.short_register],
                               pmu->core->title, pmu->register_copies[assignment.short_register]);
    } else if (obstacle == OBSTACLE_LEADERS) {
        g_string_append(out, " need different group leaders");
    } else if (obstacle == OBSTACLE_NONE) {
        g_string_append_printf(out, " fill a group, which takes %d events", CANDIDATE_MAX_MEMBERS);
    } else {
        append_shortage(out, pmu, candidate);
    }
    return g_string_free(out, false);
}

char *explain_apart(const struct selection_pmus *pmus, const size_t *events, size_t count)
{
    const struct pmu_counters *seen = NULL;
    bool is_mixed = false;
    for (size_t i = 0; i < count; i++) {
        const struct event_pmu *event_pmu = &pmus->by_event[events[i]];
        is_mixed |= event_pmu->is_counted && (!event_pmu->pmu || (seen && seen != event_pmu->pmu));
        if (!event_pmu->pmu || event_pmu->pmu == seen) {
            continue;
        }
        seen = event_pmu->pmu;
        g_autoptr(GArray) constraints = pmu_constraints_of(seen, events, count);
        struct candidate_group candidate;
        if (!fit_check_list(seen, constraints, &candidate)) {
            candidate = explain_smallest(seen, constraints);
            return explain_in_words(seen, &candidate);
        }
    }
    return g_strdup(is_mixed && seen ? "its events are on different PMUs"
                                     : "one of its events needs a group of its own");
}
