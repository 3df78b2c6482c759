#include "eventdb/planner/explain.h"

#include "base/text.h"
#include "eventdb/planner/fit.h"

#include <string.h>

enum {
    SEARCH_STEPS = 500000
};

struct subset_search {
    const struct pool *pool;
    GArray *demands; /* those that are alike stand together */
    struct team team;
    long steps;
};

static int compare_needs(const void *left, const void *right, void *context)
{
    const struct pool *pool = context;
    const struct demand *a = pool_demand(pool, *(const unsigned *)left);
    const struct demand *b = pool_demand(pool, *(const unsigned *)right);
    const uint64_t own[] = {a->counters, a->alone, a->paired, a->leader, a->registers};
    const uint64_t other[] = {b->counters, b->alone, b->paired, b->leader, b->registers};
    const int order = memcmp(own, other, sizeof own);
    if (order == 0 && a->hardware_groups) {
        return strcmp(a->event->name, b->event->name);
    }
    return order ? order
                 : memcmp(a->register_values, b->register_values, sizeof a->register_values);
}

/* Adds `missing` more demands, from `next` on, in every way that differs. */
static bool find_misfit(struct subset_search *search, size_t next, unsigned missing)
{
    if (missing == 0) {
        search->steps--;
        return !fit_holds(search->pool, &search->team);
    }
    const unsigned *demands = &g_array_index(search->demands, unsigned, 0);
    for (size_t i = next; i + missing <= search->demands->len && search->steps > 0; i++) {
        if (i > next && compare_needs(&demands[i - 1], &demands[i], (void *)search->pool) == 0) {
            continue;
        }
        search->team.members[search->team.count++] = demands[i];
        if (find_misfit(search, i + 1, missing - 1)) {
            return true;
        }
        search->team.count--;
    }
    return false;
}

/* A misfit from which no member can go. */
static struct team irreducible(const struct pool *pool, const GArray *demands)
{
    struct team team = {0};
    for (size_t i = 0; i < demands->len && fit_holds(pool, &team); i++) {
        team_add(&team, g_array_index(demands, unsigned, i));
    }
    for (unsigned i = team.count; i-- > 0;) {
        struct team fewer = team;
        fewer.count--;
        memmove(&fewer.members[i], &team.members[i + 1], (fewer.count - i) * sizeof(unsigned));
        if (!fit_holds(pool, &fewer)) {
            team = fewer;
        }
    }
    return team;
}

struct team explain_smallest(const struct pool *pool, const GArray *demands)
{
    const struct team known = irreducible(pool, demands);
    g_autoptr(GArray) sorted = g_array_copy((GArray *)demands);
    g_array_sort_with_data(sorted, compare_needs, (void *)pool);
    struct subset_search search = {.pool = pool, .demands = sorted, .steps = SEARCH_STEPS};
    for (unsigned size = 1; size < known.count; size++) {
        if (find_misfit(&search, 0, size)) {
            struct team ordered = {0};
            for (size_t i = 0; i < demands->len; i++) {
                if (team_has(&search.team, g_array_index(demands, unsigned, i))) {
                    team_add(&ordered, g_array_index(demands, unsigned, i));
                }
            }
            return ordered;
        }
    }
    return known;
}

static const char *demand_name(const struct pools *pools, const struct pool *pool, unsigned demand)
{
    return selection_event(pools->selection, pool_demand(pool, demand)->selected)->name;
}

static void append_counters(GString *out, const struct pool *pool, uint64_t counters)
{
    const int count = __builtin_popcountll(counters);
    if (pool->resource == PLAN_BREAKPOINTS) {
        g_string_append_printf(out, "there %s %d breakpoint slot%s", count == 1 ? "is" : "are",
                               count, count == 1 ? "" : "s");
    } else if (pool->is_guessed) {
        g_string_append_printf(out, "%s is taken to have %d for them",
                               pool->core ? "a core without counter data" : pool->pmu, count);
    } else if ((counters & pool->general) == pool->general) {
        g_string_append_printf(out, "%s has %d for them", pool->core->title, count);
    } else {
        g_string_append_printf(out, "on %s only counter%s ", pool->core->title,
                               count == 1 ? "" : "s");
        for (int i = 0; counters; counters &= counters - 1, i++) {
            g_string_append(out, text_list_joint(i, count));
            g_string_append(out, pool->core->counter_names[__builtin_ctzll(counters)]);
        }
        g_string_append(out, " can count them");
    }
}

static void append_residents(GString *out, const struct pool *pool, uint64_t counters)
{
    unsigned own = 0;
    bool watchdog = false;
    for (unsigned i = 0; i < pool->residents.count; i++) {
        const struct demand *resident = pool_demand(pool, pool->residents.members[i]);
        own += resident->event && resident->counters & counters;
        watchdog |= i == 0 && pool->has_watchdog && !(resident->counters & ~counters);
    }
    if (watchdog) {
        g_string_append(out, "; the NMI watchdog holds one");
    }
    if (pool->held > 0 && counters & pool->general) {
        g_string_append_printf(out, "; another program holds %u", pool->held);
    }
    if (own > 0) {
        g_string_append_printf(out, "; pinned events hold %u", own);
    }
}

static void append_shortage(GString *out, const struct pool *pool, const struct team *team)
{
    uint64_t counters = 0;
    unsigned pairs = 0;
    for (unsigned i = 0; i < team->count; i++) {
        const struct demand *demand = pool_demand(pool, team->members[i]);
        counters |= demand->counters;
        pairs += demand->paired;
    }
    const unsigned needed = team->count + pairs;
    if (pool->hardware_group_words > 0 && needed <= (unsigned)__builtin_popcountll(counters) &&
        pool->residents.count == 0) {
        g_string_append_printf(out,
                               " need the same counter in each hardware group of %s that "
                               "holds them",
                               pool->core->title);
        return;
    }
    g_string_append_printf(out, " need%s %u %s%s%s, and ", team->count == 1 ? "s" : "", needed,
                           pool->resource == PLAN_BREAKPOINTS ? "slot" : "counter",
                           needed == 1 ? "" : "s",
                           pairs ? ", as a paired event takes an even one and the next" : "");
    append_counters(out, pool, counters);
    append_residents(out, pool, counters);
}

static bool is_in_no_group(const struct pool *pool, const struct demand *demand)
{
    for (size_t word = 0; demand->hardware_groups && word < pool->hardware_group_words; word++) {
        if (demand->hardware_groups[word]) {
            return false;
        }
    }
    return demand->hardware_groups != NULL;
}

char *explain_in_words(const struct pools *pools, const struct pool *pool, const struct team *team)
{
    GString *out = g_string_new(NULL);
    const char *loner = NULL;
    for (unsigned i = 0; i < team->count; i++) {
        const struct demand *demand = pool_demand(pool, team->members[i]);
        const char *name = demand_name(pools, pool, team->members[i]);
        g_string_append_printf(out, "%s%s", text_list_joint(i, team->count), name);
        loner = !loner && (demand->alone || is_in_no_group(pool, demand)) ? name : loner;
    }
    struct seating seating;
    const enum obstacle obstacle = fit_seat(pool, team, &seating);
    const char *beside = team->count == 1 ? " and the pinned events" : "";
    if (obstacle == OBSTACLE_HARDWARE_GROUP && loner) {
        g_string_append_printf(out,
                               "%s cannot run together: %s is in no hardware group of %s, so "
                               "it runs alone",
                               beside, loner, pool->core->title);
    } else if (obstacle == OBSTACLE_HARDWARE_GROUP) {
        g_string_append_printf(out, "%s share no hardware group on %s", beside, pool->core->title);
    } else if (obstacle == OBSTACLE_ALONE) {
        g_string_append_printf(out,
                               " cannot run together: %s allows no other event on a general "
                               "counter",
                               loner ? loner : "a pinned event");
    } else if (obstacle == OBSTACLE_REGISTER) {
        g_string_append_printf(out, "%s need different values in the %s register, and %s has %u",
                               beside, pool->register_names[seating.short_register],
                               pool->core->title, pool->register_copies[seating.short_register]);
    } else if (obstacle == OBSTACLE_LEADERS) {
        g_string_append(out, " need different group leaders");
    } else if (obstacle == OBSTACLE_NONE) {
        g_string_append_printf(out, " fill a group, which takes %d events", TEAM_MAX_MEMBERS);
    } else {
        append_shortage(out, pool, team);
    }
    return g_string_free(out, false);
}
