#include "eventdb/planner/share.h"

#include "eventdb/planner/fit.h"
#include "eventdb/planner/pack.h"

#include <stdlib.h>

struct sharing {
    const struct pools *pools;
    struct pool *pool;
    GArray *shares;
    bool *is_settled;     /* by demand: it has its group, and takes no part in the packing */
    GArray *units;        /* struct team: what must stay together */
    GArray *pieces;       /* struct team: the parts of what is too large to stay together */
    bool *brace_is_taken; /* by a pinned group */
};

static bool is_pinned(const struct sharing *sharing, unsigned demand)
{
    const unsigned selected = pool_demand(sharing->pool, demand)->selected;
    return selection_event(sharing->pools->selection, selected)->modifiers.pinned;
}

/* Whether it is a selected event that needs a group of this pool. */
static bool is_wanted(const struct sharing *sharing, unsigned index)
{
    const struct demand *demand = pool_demand(sharing->pool, index);
    return demand->event && !demand_is_core_time(demand) &&
           sharing->pools->homes[demand->selected].is_counted && !sharing->is_settled[index];
}

static struct team single(const struct pool *pool, unsigned demand)
{
    struct team team = {0};
    team_add_led(&team, pool, demand);
    return team;
}

static GArray *brace_demands(const struct sharing *sharing, size_t index)
{
    const GArray *brace = g_ptr_array_index(sharing->pools->selection->braces, index);
    return pools_demands(sharing->pools, sharing->pool, &g_array_index(brace, size_t, 0),
                         brace->len);
}

static void settle(struct sharing *sharing, const struct team *team, bool pinned)
{
    struct share share = {.team = *team, .pinned = pinned};
    for (unsigned i = 0; i < team->count; i++) {
        sharing->is_settled[team->members[i]] = true;
    }
    share.starved = !fit_holds(sharing->pool, team);
    for (unsigned i = 0; pinned && !share.starved && i < team->count; i++) {
        struct team *residents = &sharing->pool->residents;
        if (residents->count < TEAM_MAX_MEMBERS) {
            residents->members[residents->count++] = team->members[i];
        }
    }
    g_array_append_val(sharing->shares, share);
}

/* Braces with a pinned member are pinned as a whole. Any other pinned event has a group to itself,
 * but for those that share a leader. */
static void settle_pinned(struct sharing *sharing)
{
    const struct pool *pool = sharing->pool;
    for (size_t i = 0; i < sharing->pools->selection->braces->len; i++) {
        g_autoptr(GArray) demands = brace_demands(sharing, i);
        bool pinned = false;
        for (size_t k = 0; k < demands->len; k++) {
            pinned |= is_pinned(sharing, g_array_index(demands, unsigned, k));
        }
        struct team team;
        if (pinned && fit_holds_list(pool, demands, &team)) {
            settle(sharing, &team, true);
            sharing->brace_is_taken[i] = true;
        }
    }
    for (unsigned i = 0; i < pool->demands->len; i++) {
        if (!is_wanted(sharing, i) || !is_pinned(sharing, i)) {
            continue;
        }
        struct team team = single(pool, i);
        for (unsigned k = i + 1; k < pool->demands->len; k++) {
            if (is_wanted(sharing, k) && pool_demand(pool, k)->leader == team.members[0]) {
                team_add(&team, k);
            }
        }
        settle(sharing, &team, true);
    }
}

static void settle_loners(struct sharing *sharing, const bool *alone)
{
    for (unsigned i = 0; i < sharing->pool->demands->len; i++) {
        const struct team team = single(sharing->pool, i);
        if (is_wanted(sharing, i) && ((alone && alone[pool_demand(sharing->pool, i)->selected]) ||
                                      !fit_holds(sharing->pool, &team))) {
            settle(sharing, &team, false);
        }
    }
}

/* Takes the list. */
static void add_unit(struct sharing *sharing, GArray *list, bool keeps_pinned)
{
    const struct pool *pool = sharing->pool;
    g_autoptr(GArray) demands = list;
    g_autoptr(GArray) singles = g_array_new(false, false, sizeof(struct team));
    struct team unit = {0};
    bool is_whole = true;
    for (size_t i = 0; demands->len > 1 && i < demands->len; i++) {
        const unsigned demand = g_array_index(demands, unsigned, i);
        const struct team own = single(pool, demand);
        if (is_wanted(sharing, demand) ||
            (keeps_pinned && !is_pinned(sharing, demand) && team_has(&pool->residents, demand) &&
             fit_holds(pool, &own))) {
            g_array_append_val(singles, own);
            is_whole &= team_join(&unit, &own);
        }
    }
    if (singles->len < 2) {
        return;
    }
    if (is_whole && fit_holds(pool, &unit)) {
        g_array_append_val(sharing->units, unit);
        return;
    }
    g_autoptr(GArray) pieces = pack_units(pool, singles, NULL);
    g_array_append_vals(sharing->pieces, pieces->data, pieces->len);
}

static void collect_units(struct sharing *sharing)
{
    const struct selection *selection = sharing->pools->selection;
    for (size_t i = 0; i < selection->braces->len; i++) {
        if (!sharing->brace_is_taken[i]) {
            add_unit(sharing, brace_demands(sharing, i), true);
        }
    }
    for (size_t i = 0; i < selection->rows->len; i++) {
        const struct row *row = selection_row(selection, i);
        if (row->operand_count > 1) {
            add_unit(
                sharing,
                pools_demands(sharing->pools, sharing->pool, row->operands, row->operand_count),
                false);
        }
    }
    g_autofree bool *in_unit = g_new0(bool, sharing->pool->demands->len + 1);
    for (size_t i = 0; i < sharing->units->len; i++) {
        const struct team *unit = &g_array_index(sharing->units, struct team, i);
        for (unsigned k = 0; k < unit->count; k++) {
            in_unit[unit->members[k]] = true;
        }
    }
    for (unsigned i = 0; i < sharing->pool->demands->len; i++) {
        if (is_wanted(sharing, i) && !in_unit[i]) {
            const struct team unit = single(sharing->pool, i);
            g_array_append_val(sharing->units, unit);
        }
    }
}

/* What is too large for a group stays in its few pieces, unless that would cost a group. */
static GArray *pack(struct sharing *sharing)
{
    GArray *bins = pack_units(sharing->pool, sharing->units, &sharing->pool->is_unproven);
    if (sharing->pieces->len == 0) {
        return bins;
    }
    g_array_append_vals(sharing->units, sharing->pieces->data, sharing->pieces->len);
    GArray *with_pieces = pack_units(sharing->pool, sharing->units, NULL);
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

static int compare_shares(const void *left, const void *right)
{
    const struct share *a = left;
    const struct share *b = right;
    if (a->pinned || b->pinned) {
        return b->pinned - a->pinned;
    }
    for (unsigned i = 0; i < MIN(a->team.count, b->team.count); i++) {
        if (a->team.members[i] != b->team.members[i]) {
            return compare_members(&a->team.members[i], &b->team.members[i]);
        }
    }
    return 0;
}

/* The kernel wants a required leader first, and takes "pinned" from the first. */
static void put_leader_first(const struct sharing *sharing, struct team *team)
{
    unsigned leader = POOL_NOBODY;
    for (unsigned i = 0; leader == POOL_NOBODY && i < team->count; i++) {
        leader = pool_demand(sharing->pool, team->members[i])->leader;
    }
    for (unsigned i = 0; leader == POOL_NOBODY && i < team->count; i++) {
        leader = is_pinned(sharing, team->members[i]) ? team->members[i] : POOL_NOBODY;
    }
    if (leader != POOL_NOBODY) {
        struct team ordered = {1, {leader}};
        team_join(&ordered, team);
        *team = ordered;
    }
}

GArray *share_pool(const struct pools *pools, struct pool *pool, const bool *alone)
{
    g_autofree bool *is_settled = g_new0(bool, pool->demands->len + 1);
    g_autofree bool *brace_is_taken = g_new0(bool, pools->selection->braces->len + 1);
    g_autoptr(GArray) units = g_array_new(false, false, sizeof(struct team));
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(struct team));
    GArray *shares = g_array_new(false, false, sizeof(struct share));
    struct sharing sharing = {pools, pool, shares, is_settled, units, pieces, brace_is_taken};
    settle_pinned(&sharing);
    settle_loners(&sharing, alone);
    collect_units(&sharing);

    g_autoptr(GArray) bins = pack(&sharing);
    for (size_t i = 0; i < bins->len; i++) {
        struct share share = {.team = g_array_index(bins, struct team, i)};
        qsort(share.team.members, share.team.count, sizeof *share.team.members, compare_members);
        g_array_append_val(shares, share);
    }
    g_array_sort(shares, compare_shares);
    for (size_t i = 0; i < shares->len; i++) {
        put_leader_first(&sharing, &g_array_index(shares, struct share, i).team);
    }
    return shares;
}
