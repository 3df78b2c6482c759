#include "eventdb/planner/fit.h"

enum {
    MOST_EVENTS = 2 * CANDIDATE_MAX_MEMBERS
};

#define EVEN_COUNTERS UINT64_C(0x5555555555555555)

/* A bipartite matching of events to counters: first the PMU's `always_on`, then the candidate's. */
struct matching {
    const struct pmu_counters *pmu;
    unsigned count;
    const struct constraint *events[MOST_EVENTS];
    uint64_t allowed[MOST_EVENTS];
    int counters[MOST_EVENTS];
    unsigned owners[CORE_MAX_COUNTERS];
    uint64_t taken;
};

static uint64_t bit(int counter)
{
    return UINT64_C(1) << counter;
}

/* A fixed counter first, as the kernel does. Events that are always on take the highest general
 * one, since some other events can only use the low ones. */
static int best_counter(const struct matching *matching, unsigned event, uint64_t vacant)
{
    const uint64_t fixed = vacant & ~matching->pmu->general;
    if (fixed) {
        return __builtin_ctzll(fixed);
    }
    return event < matching->pmu->always_on.count ? CORE_MAX_COUNTERS - 1 - __builtin_clzll(vacant)
                                                  : __builtin_ctzll(vacant);
}

/* Finds an augmenting path that avoids the `closed` counters. */
static bool assign_single(struct matching *matching, unsigned event, uint64_t *closed)
{
    const uint64_t vacant = matching->allowed[event] & ~matching->taken & ~*closed;
    int counter = vacant ? best_counter(matching, event, vacant) : PLAN_NO_COUNTER;
    while (counter == PLAN_NO_COUNTER) {
        const uint64_t open = matching->allowed[event] & ~*closed;
        if (!open) {
            return false;
        }
        const int wanted = __builtin_ctzll(open);
        *closed |= bit(wanted);
        if (assign_single(matching, matching->owners[wanted], closed)) {
            counter = wanted;
        }
    }
    matching->taken |= bit(counter);
    matching->owners[counter] = event;
    matching->counters[event] = counter;
    return true;
}

static bool assign_singles(struct matching *matching, uint64_t pairs)
{
    matching->taken = 0;
    for (unsigned event = 0; event < matching->count; event++) {
        uint64_t closed = pairs;
        if (!matching->events[event]->counters) {
            matching->counters[event] = PLAN_NO_COUNTER;
        } else if (!matching->events[event]->paired && !assign_single(matching, event, &closed)) {
            return false;
        }
    }
    return true;
}

/* Tries each even counter for the paired events from `event` on. `pairs` is what earlier ones took.
 * Events with equal constraints go in rising order, above `passed`, so no order is tried twice. */
static bool assign_pairs(struct matching *matching, unsigned event, uint64_t pairs, uint64_t passed)
{
    const unsigned previous = event - 1;
    while (event < matching->count && !matching->events[event]->paired) {
        event++;
    }
    if (event == matching->count) {
        return assign_singles(matching, pairs);
    }
    uint64_t open = matching->allowed[event] & EVEN_COUNTERS & matching->pmu->general >> 1 & ~pairs;
    if (passed && matching->allowed[previous] == matching->allowed[event]) {
        open &= ~passed;
    }
    for (; open; open &= open - 1) {
        const int counter = __builtin_ctzll(open);
        matching->counters[event] = counter;
        if (assign_pairs(matching, event + 1, pairs | bit(counter) | bit(counter + 1),
                         bit(counter + 1) - 1)) {
            return true;
        }
    }
    return false;
}

static bool assign_all(struct matching *matching)
{
    uint64_t reachable = 0;
    int needed = 0;
    for (unsigned event = 0; event < matching->count; event++) {
        const struct constraint *constraint = matching->events[event];
        reachable |=
            matching->allowed[event] | (constraint->paired ? matching->allowed[event] << 1 : 0);
        needed += (constraint->counters != 0) + constraint->paired;
    }
    return needed <= __builtin_popcountll(reachable) && assign_pairs(matching, 0, 0, 0);
}

static bool has_two_leaders(const struct pmu_counters *pmu, const struct candidate_group *candidate)
{
    unsigned leader = NO_INDEX;
    for (unsigned i = 0; i < candidate->count; i++) {
        const unsigned own = pmu_constraint(pmu, candidate->members[i])->leader;
        if (own != NO_INDEX && leader != NO_INDEX && own != leader) {
            return true;
        }
        leader = MIN(leader, own);
    }
    return false;
}

static bool register_suffices(const struct matching *matching, unsigned index)
{
    uint64_t values[MOST_EVENTS];
    unsigned count = 0;
    for (unsigned event = 0; event < matching->count; event++) {
        const struct constraint *constraint = matching->events[event];
        if (constraint->registers >> index & 1) {
            unsigned same = 0;
            while (same < count && values[same] != constraint->register_values[index]) {
                same++;
            }
            values[same] = constraint->register_values[index];
            count += same == count;
        }
    }
    return count <= matching->pmu->register_copies[index];
}

static enum obstacle assign_in_hardware_group(struct matching *matching,
                                              struct assignment *assignment)
{
    const struct pmu_counters *pmu = matching->pmu;
    enum obstacle obstacle = OBSTACLE_HARDWARE_GROUP;
    for (size_t word = 0; word < pmu->hardware_group_words; word++) {
        uint64_t shared = UINT64_MAX;
        for (unsigned event = 0; shared && event < matching->count; event++) {
            const uint64_t *groups = matching->events[event]->hardware_groups;
            shared &= groups ? groups[word] : UINT64_MAX;
        }
        for (; shared; shared &= shared - 1) {
            const struct hardware_group *group =
                g_ptr_array_index(pmu->core->groups, word * 64 + __builtin_ctzll(shared));
            uint64_t used = 0;
            for (unsigned event = 0; event < matching->count; event++) {
                if (matching->events[event]->hardware_groups) {
                    matching->allowed[event] =
                        hardware_group_counters(group, matching->events[event]->event);
                    used |= matching->allowed[event];
                }
            }
            if (!assign_all(matching)) {
                obstacle = OBSTACLE_COUNTERS;
                continue;
            }
            assignment->hardware_group = group;
            /* Linux sees events and not groups, so another group with them would fare no better. */
            return hardware_group_is_refused(group, used) ? OBSTACLE_LINUX : OBSTACLE_NONE;
        }
    }
    return obstacle;
}

/* Beside an event that must be alone, the other selected events may use only fixed counters. */
static bool assign_beside_alone(struct matching *matching)
{
    for (unsigned alone = 0; alone < matching->count; alone++) {
        for (unsigned event = 0; matching->events[alone]->alone && event < matching->count;
             event++) {
            const struct constraint *constraint = matching->events[event];
            if (event != alone && constraint->event && !is_core_time(constraint)) {
                matching->allowed[event] &= ~matching->pmu->general;
            }
        }
    }
    return assign_all(matching);
}

static enum obstacle match(struct matching *matching, const struct pmu_counters *pmu,
                           const struct candidate_group *candidate, struct assignment *assignment)
{
    const unsigned always_on = pmu->always_on.count;
    g_assert(always_on <= CANDIDATE_MAX_MEMBERS && candidate->count <= CANDIDATE_MAX_MEMBERS);
    matching->pmu = pmu;
    matching->count = always_on + candidate->count;
    unsigned grouped = 0;
    unsigned registers = 0;
    unsigned domains = 0;
    bool has_alone = false, mixes_domains = false;
    for (unsigned event = 0; event < matching->count; event++) {
        const struct constraint *constraint =
            pmu_constraint(pmu, event < always_on ? pmu->always_on.members[event]
                                                  : candidate->members[event - always_on]);
        matching->events[event] = constraint;
        matching->allowed[event] = constraint->counters;
        grouped += constraint->hardware_groups != NULL;
        registers |= constraint->registers;
        has_alone |= constraint->alone;
        domains = domains ? domains : constraint->domains;
        mixes_domains |= constraint->domains && constraint->domains != domains;
    }

    assignment->hardware_group = NULL;
    if (mixes_domains) {
        return OBSTACLE_DOMAINS;
    }
    for (; registers; registers &= registers - 1) {
        assignment->short_register = __builtin_ctz(registers);
        if (!register_suffices(matching, assignment->short_register)) {
            return OBSTACLE_REGISTER;
        }
    }
    if (grouped > 0) {
        const enum obstacle obstacle = assign_in_hardware_group(matching, assignment);
        if (obstacle != OBSTACLE_HARDWARE_GROUP || grouped > 1) {
            return obstacle;
        }
    }
    if (has_alone ? !assign_beside_alone(matching) : !assign_all(matching)) {
        return has_alone && candidate->count > 1 ? OBSTACLE_ALONE : OBSTACLE_COUNTERS;
    }
    return has_two_leaders(pmu, candidate) ? OBSTACLE_LEADERS : OBSTACLE_NONE;
}

enum obstacle fit_assign(const struct pmu_counters *pmu, const struct candidate_group *candidate,
                         struct assignment *assignment)
{
    struct matching matching = {0};
    const enum obstacle obstacle = match(&matching, pmu, candidate, assignment);
    const bool has_counters = obstacle == OBSTACLE_NONE && !pmu->counters_assumed;
    for (unsigned event = 0; event < matching.count; event++) {
        assignment->counters[event] = has_counters ? matching.counters[event] : PLAN_NO_COUNTER;
    }
    return obstacle;
}

bool fit_check(const struct pmu_counters *pmu, const struct candidate_group *candidate)
{
    struct matching matching;
    struct assignment assignment;
    return match(&matching, pmu, candidate, &assignment) == OBSTACLE_NONE;
}

bool fit_check_list(const struct pmu_counters *pmu, const GArray *constraints,
                    struct candidate_group *candidate)
{
    candidate->count = MIN(constraints->len, CANDIDATE_MAX_MEMBERS);
    for (unsigned i = 0; i < candidate->count; i++) {
        candidate->members[i] = g_array_index(constraints, unsigned, i);
    }
    return candidate->count == constraints->len && fit_check(pmu, candidate);
}
