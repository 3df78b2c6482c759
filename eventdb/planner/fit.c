#include "eventdb/planner/fit.h"

enum {
    MOST_GUESTS = 2 * TEAM_MAX_MEMBERS
};

#define EVEN_COUNTERS UINT64_C(0x5555555555555555)

/* A bipartite matching of guests, who are the residents and then the team, to counters. */
struct matching {
    const struct pool *pool;
    unsigned count;
    const struct demand *guests[MOST_GUESTS];
    uint64_t allowed[MOST_GUESTS];
    int seats[MOST_GUESTS];
    unsigned owners[CORE_MAX_COUNTERS];
    uint64_t taken;
};

static uint64_t bit(int counter)
{
    return UINT64_C(1) << counter;
}

/* A fixed counter first, as the kernel does. Residents then fill from the top, since it is the
 * low counters that some events cannot do without. */
static int best_counter(const struct matching *matching, unsigned guest, uint64_t vacant)
{
    const uint64_t fixed = vacant & ~matching->pool->general;
    if (fixed) {
        return __builtin_ctzll(fixed);
    }
    return guest < matching->pool->residents.count ? CORE_MAX_COUNTERS - 1 - __builtin_clzll(vacant)
                                                   : __builtin_ctzll(vacant);
}

/* Finds an augmenting path that avoids the `closed` counters. */
static bool seat_single(struct matching *matching, unsigned guest, uint64_t *closed)
{
    const uint64_t vacant = matching->allowed[guest] & ~matching->taken & ~*closed;
    int counter = vacant ? best_counter(matching, guest, vacant) : PLAN_NO_COUNTER;
    while (counter == PLAN_NO_COUNTER) {
        const uint64_t open = matching->allowed[guest] & ~*closed;
        if (!open) {
            return false;
        }
        const int wanted = __builtin_ctzll(open);
        *closed |= bit(wanted);
        if (seat_single(matching, matching->owners[wanted], closed)) {
            counter = wanted;
        }
    }
    matching->taken |= bit(counter);
    matching->owners[counter] = guest;
    matching->seats[guest] = counter;
    return true;
}

static bool seat_singles(struct matching *matching, uint64_t pairs)
{
    matching->taken = 0;
    for (unsigned guest = 0; guest < matching->count; guest++) {
        uint64_t closed = pairs;
        if (!matching->guests[guest]->counters) {
            matching->seats[guest] = PLAN_NO_COUNTER;
        } else if (!matching->guests[guest]->paired && !seat_single(matching, guest, &closed)) {
            return false;
        }
    }
    return true;
}

/* Tries each place for the paired events from `guest` on. Equal ones sit in order. */
static bool seat_pairs(struct matching *matching, unsigned guest, uint64_t pairs, uint64_t passed)
{
    const unsigned previous = guest - 1;
    while (guest < matching->count && !matching->guests[guest]->paired) {
        guest++;
    }
    if (guest == matching->count) {
        return seat_singles(matching, pairs);
    }
    uint64_t open =
        matching->allowed[guest] & EVEN_COUNTERS & matching->pool->general >> 1 & ~pairs;
    if (passed && matching->allowed[previous] == matching->allowed[guest]) {
        open &= ~passed;
    }
    for (; open; open &= open - 1) {
        const int counter = __builtin_ctzll(open);
        matching->seats[guest] = counter;
        if (seat_pairs(matching, guest + 1, pairs | bit(counter) | bit(counter + 1),
                       bit(counter + 1) - 1)) {
            return true;
        }
    }
    return false;
}

static bool seat_all(struct matching *matching)
{
    uint64_t reachable = 0;
    int needed = 0;
    for (unsigned guest = 0; guest < matching->count; guest++) {
        const struct demand *demand = matching->guests[guest];
        reachable |=
            matching->allowed[guest] | (demand->paired ? matching->allowed[guest] << 1 : 0);
        needed += (demand->counters != 0) + demand->paired;
    }
    return needed <= __builtin_popcountll(reachable) && seat_pairs(matching, 0, 0, 0);
}

static bool has_two_leaders(const struct pool *pool, const struct team *team)
{
    unsigned leader = POOL_NOBODY;
    for (unsigned i = 0; i < team->count; i++) {
        const unsigned own = pool_demand(pool, team->members[i])->leader;
        if (own != POOL_NOBODY && leader != POOL_NOBODY && own != leader) {
            return true;
        }
        leader = MIN(leader, own);
    }
    return false;
}

static bool register_suffices(const struct matching *matching, unsigned index)
{
    uint64_t values[MOST_GUESTS];
    unsigned count = 0;
    for (unsigned guest = 0; guest < matching->count; guest++) {
        const struct demand *demand = matching->guests[guest];
        if (demand->registers >> index & 1) {
            unsigned same = 0;
            while (same < count && values[same] != demand->register_values[index]) {
                same++;
            }
            values[same] = demand->register_values[index];
            count += same == count;
        }
    }
    return count <= matching->pool->register_copies[index];
}

static uint64_t counters_in_group(const struct hardware_group *group, const struct event *event)
{
    uint64_t counters = 0;
    for (size_t i = 0; i < MIN(group->event_count, CORE_MAX_COUNTERS); i++) {
        counters |= (uint64_t)(group->events[i] == event) << i;
    }
    return counters;
}

static enum obstacle seat_in_hardware_group(struct matching *matching, struct seating *seating)
{
    const struct pool *pool = matching->pool;
    enum obstacle obstacle = OBSTACLE_HARDWARE_GROUP;
    for (size_t word = 0; word < pool->hardware_group_words; word++) {
        uint64_t shared = UINT64_MAX;
        for (unsigned guest = 0; shared && guest < matching->count; guest++) {
            const uint64_t *groups = matching->guests[guest]->hardware_groups;
            shared &= groups ? groups[word] : UINT64_MAX;
        }
        for (; shared; shared &= shared - 1) {
            const struct hardware_group *group =
                g_ptr_array_index(pool->core->groups, word * 64 + __builtin_ctzll(shared));
            for (unsigned guest = 0; guest < matching->count; guest++) {
                if (matching->guests[guest]->hardware_groups) {
                    matching->allowed[guest] =
                        counters_in_group(group, matching->guests[guest]->event);
                }
            }
            if (seat_all(matching)) {
                seating->hardware_group = group;
                return OBSTACLE_NONE;
            }
            obstacle = OBSTACLE_COUNTERS;
        }
    }
    return obstacle;
}

/* Leaves the other selected events only the fixed counters. */
static bool seat_beside_loner(struct matching *matching)
{
    for (unsigned loner = 0; loner < matching->count; loner++) {
        for (unsigned guest = 0; matching->guests[loner]->alone && guest < matching->count;
             guest++) {
            const struct demand *demand = matching->guests[guest];
            if (guest != loner && demand->event && !demand_is_core_time(demand)) {
                matching->allowed[guest] &= ~matching->pool->general;
            }
        }
    }
    return seat_all(matching);
}

static enum obstacle match(struct matching *matching, const struct pool *pool,
                           const struct team *team, struct seating *seating)
{
    const unsigned residents = pool->residents.count;
    matching->pool = pool;
    matching->count = residents + team->count;
    unsigned grouped = 0;
    unsigned registers = 0;
    bool has_loner = false;
    for (unsigned guest = 0; guest < matching->count; guest++) {
        const struct demand *demand =
            pool_demand(pool, guest < residents ? pool->residents.members[guest]
                                                : team->members[guest - residents]);
        matching->guests[guest] = demand;
        matching->allowed[guest] = demand->counters;
        grouped += demand->hardware_groups != NULL;
        registers |= demand->registers;
        has_loner |= demand->alone;
    }

    seating->hardware_group = NULL;
    for (; registers; registers &= registers - 1) {
        seating->short_register = __builtin_ctz(registers);
        if (!register_suffices(matching, seating->short_register)) {
            return OBSTACLE_REGISTER;
        }
    }
    if (grouped > 0) {
        const enum obstacle obstacle = seat_in_hardware_group(matching, seating);
        if (obstacle != OBSTACLE_HARDWARE_GROUP || grouped > 1) {
            return obstacle;
        }
    }
    if (has_loner ? !seat_beside_loner(matching) : !seat_all(matching)) {
        return has_loner && team->count > 1 ? OBSTACLE_ALONE : OBSTACLE_COUNTERS;
    }
    return has_two_leaders(pool, team) ? OBSTACLE_LEADERS : OBSTACLE_NONE;
}

enum obstacle fit_seat(const struct pool *pool, const struct team *team, struct seating *seating)
{
    struct matching matching = {0};
    const enum obstacle obstacle = match(&matching, pool, team, seating);
    const unsigned residents = pool->residents.count;
    for (unsigned guest = 0; guest < matching.count; guest++) {
        *(guest < residents ? &seating->residents[guest] : &seating->members[guest - residents]) =
            obstacle == OBSTACLE_NONE && !pool->is_guessed ? matching.seats[guest]
                                                           : PLAN_NO_COUNTER;
    }
    return obstacle;
}

bool fit_holds(const struct pool *pool, const struct team *team)
{
    struct matching matching;
    struct seating seating;
    return match(&matching, pool, team, &seating) == OBSTACLE_NONE;
}

bool fit_holds_list(const struct pool *pool, const GArray *demands, struct team *team)
{
    team->count = MIN(demands->len, TEAM_MAX_MEMBERS);
    for (unsigned i = 0; i < team->count; i++) {
        team->members[i] = g_array_index(demands, unsigned, i);
    }
    return team->count == demands->len && fit_holds(pool, team);
}
