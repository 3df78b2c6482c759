/* Packs greedily, packs again in other orders, and ends with branch and bound. Work is counted in
 * steps and not in time, so that a selection always gets the same plan. */
#include "eventdb/planner/pack.h"

#include "eventdb/planner/fit.h"

enum {
    PROVEN_EVENTS = 12,
    SEARCHED_UNITS = 256,
    /* A step tries one unit in one group. The Bell numbers up to the 12th add up to 5,034,584, so
     * 12 units cannot take more. More units over as few events can: that is a covering design. */
    PROOF_STEPS = 5034585,
    SEARCH_STEPS = 8000,
    REPACK_STEPS = 40000,
    MOST_REPACKS = 40,
};

struct unit {
    const struct candidate_group *candidate;
    double weight; /* roughly the share of a group that it takes */
    unsigned bin;  /* in the latest greedy packing */
    unsigned rank; /* of that bin in the next */
};

struct packer {
    const struct pmu_counters *pmu;
    GArray *units;       /* struct unit */
    GArray *bins, *best; /* struct candidate_group */
    unsigned best_placements;
    unsigned event_count, least_bins;
    unsigned *uses; /* by constraint: how many bins hold it */
    unsigned repeats;
    long steps; /* the budget that is left */
};

static struct candidate_group *candidate_at(const GArray *candidates, size_t index)
{
    return &g_array_index(candidates, struct candidate_group, index);
}

static struct unit *unit_at(const struct packer *packer, size_t index)
{
    return &g_array_index(packer->units, struct unit, index);
}

static unsigned count_missing(const struct candidate_group *bin, const struct candidate_group *unit)
{
    unsigned missing = 0;
    for (unsigned i = 0; i < unit->count; i++) {
        missing += !candidate_has(bin, unit->members[i]);
    }
    return missing;
}

/* Leaves the bin as it was unless the unit fits in. */
static bool try_join(const struct pmu_counters *pmu, struct candidate_group *bin,
                     const struct candidate_group *unit)
{
    const unsigned before = bin->count;
    if (candidate_join(bin, unit) && fit_check(pmu, bin)) {
        return true;
    }
    bin->count = before;
    return false;
}

static double constraint_weight(const struct pmu_counters *pmu, const struct constraint *constraint)
{
    if (constraint->hardware_groups) {
        int groups = 0;
        for (size_t word = 0; word < pmu->hardware_group_words; word++) {
            groups += __builtin_popcountll(constraint->hardware_groups[word]);
        }
        return 1.0 / (1 + groups);
    }
    if (constraint->alone || !constraint->counters) {
        return constraint->alone;
    }
    return (1.0 + constraint->paired + (constraint->registers != 0)) /
           __builtin_popcountll(constraint->counters);
}

static int compare_weights(const void *left, const void *right)
{
    const struct unit *a = left;
    const struct unit *b = right;
    if ((a->candidate->count > 1) != (b->candidate->count > 1)) {
        return a->candidate->count > 1 ? -1 : 1;
    }
    return (a->weight < b->weight) - (a->weight > b->weight);
}

static int compare_ranks(const void *left, const void *right)
{
    const struct unit *a = left;
    const struct unit *b = right;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

/* A lower bound on the bins: N events that are confined to K counters need N / K of them. */
static unsigned least_bins(const struct packer *packer)
{
    const struct pmu_counters *pmu = packer->pmu;
    uint64_t tried[CORE_MAX_COUNTERS];
    unsigned tried_count = 0;
    unsigned least = 1;
    for (unsigned i = 0; i < pmu->constraints->len && tried_count < G_N_ELEMENTS(tried); i++) {
        const uint64_t counters = pmu_constraint(pmu, i)->counters;
        unsigned same = 0;
        while (same < tried_count && tried[same] != counters) {
            same++;
        }
        if (same < tried_count || pmu->hardware_group_words > 0) {
            continue;
        }
        tried[tried_count++] = counters;
        int room = __builtin_popcountll(counters);
        int needed = 0;
        for (unsigned k = 0; k < pmu->constraints->len; k++) {
            const uint64_t own = pmu_constraint(pmu, k)->counters;
            if (own && !(own & ~counters)) {
                needed += packer->uses[k] > 0;
                room -= candidate_has(&pmu->always_on, k);
            }
        }
        least = room > 0 ? MAX(least, (unsigned)((needed + room - 1) / room)) : least;
    }
    return least;
}

static void keep_if_better(struct packer *packer)
{
    unsigned placements = 0;
    for (size_t i = 0; i < packer->bins->len; i++) {
        placements += candidate_at(packer->bins, i)->count;
    }
    if (packer->best->len == 0 || packer->bins->len < packer->best->len ||
        (packer->bins->len == packer->best->len && placements < packer->best_placements)) {
        g_array_set_size(packer->best, 0);
        g_array_append_vals(packer->best, packer->bins->data, packer->bins->len);
        packer->best_placements = placements;
    }
}

static bool is_ideal(const struct packer *packer)
{
    return packer->best->len <= packer->least_bins &&
           packer->best_placements == packer->event_count;
}

/* Each unit goes to the first of the bins that already hold most of its events. */
static void pack_greedily(struct packer *packer)
{
    GArray *bins = g_array_set_size(packer->bins, 0);
    for (size_t i = 0; i < packer->units->len; i++) {
        struct unit *unit = unit_at(packer, i);
        unsigned least = UINT_MAX;
        unit->bin = bins->len;
        for (unsigned k = 0; k < bins->len && least > 0; k++, packer->steps--) {
            struct candidate_group *bin = candidate_at(bins, k);
            const unsigned before = bin->count;
            const unsigned missing = count_missing(bin, unit->candidate);
            if (missing < least && (missing == 0 || try_join(packer->pmu, bin, unit->candidate))) {
                bin->count = before;
                least = missing;
                unit->bin = k;
            }
        }
        if (unit->bin == bins->len) {
            g_array_append_vals(bins, unit->candidate, 1);
        } else {
            candidate_join(candidate_at(bins, unit->bin), unit->candidate);
        }
    }
    keep_if_better(packer);
}

/* Culberson's iterated greedy: taking the units bin by bin, in any order of bins, tends to need no
 * more bins, and often fewer. */
static void repack(struct packer *packer)
{
    GRand *random = g_rand_new_with_seed(1);
    packer->steps += REPACK_STEPS;
    for (unsigned round = 0; round < MOST_REPACKS && packer->steps > 0 && !is_ideal(packer);
         round++) {
        const unsigned count = packer->bins->len;
        g_autofree unsigned *ranks = g_new(unsigned, count);
        for (unsigned i = 0; i < count; i++) {
            ranks[i] = round % 2 ? g_rand_int(random) : count - i;
        }
        for (size_t i = 0; i < packer->units->len; i++) {
            unit_at(packer, i)->rank = ranks[unit_at(packer, i)->bin];
        }
        g_array_sort(packer->units, compare_ranks);
        pack_greedily(packer);
    }
    g_rand_free(random);
}

static bool is_covered(const GArray *bins, const struct candidate_group *unit, size_t except)
{
    for (size_t i = 0; i < bins->len; i++) {
        if (i != except && count_missing(candidate_at(bins, i), unit) == 0) {
            return true;
        }
    }
    return false;
}

/* Looks for fewer bins, or with `or_repeats` for as many bins with fewer repeated events. */
static void search(struct packer *packer, size_t next, bool or_repeats)
{
    GArray *bins = packer->bins;
    while (next < packer->units->len &&
           is_covered(bins, unit_at(packer, next)->candidate, SIZE_MAX)) {
        next++;
    }
    if (next == packer->units->len) {
        keep_if_better(packer);
        return;
    }
    const struct candidate_group *unit = unit_at(packer, next)->candidate;
    const unsigned count = bins->len;
    for (unsigned k = 0; k <= count && packer->steps-- > 0; k++) {
        const unsigned needed = MAX(MAX(count, k + 1), packer->least_bins);
        if (needed >= packer->best->len + or_repeats) {
            break;
        }
        g_array_set_size(bins, MAX(count, k + 1));
        const unsigned before = k < count ? candidate_at(bins, k)->count : 0;
        candidate_at(bins, k)->count = before;
        if (try_join(packer->pmu, candidate_at(bins, k), unit)) {
            for (unsigned i = before; i < candidate_at(bins, k)->count; i++) {
                packer->repeats += packer->uses[candidate_at(bins, k)->members[i]]++ > 0;
            }
            if (!or_repeats || packer->event_count + packer->repeats < packer->best_placements) {
                search(packer, next + 1, or_repeats);
            }
            for (struct candidate_group *bin = candidate_at(bins, k); bin->count > before;
                 bin->count--) {
                packer->repeats -= --packer->uses[bin->members[bin->count - 1]] > 0;
            }
        }
        g_array_set_size(bins, count);
    }
}

static bool is_needed(const struct packer *packer, size_t bin, unsigned constraint)
{
    for (size_t i = 0; i < packer->units->len; i++) {
        const struct candidate_group *unit = unit_at(packer, i)->candidate;
        if (candidate_has(unit, constraint) &&
            count_missing(candidate_at(packer->best, bin), unit) == 0 &&
            !is_covered(packer->best, unit, bin)) {
            return true;
        }
    }
    return false;
}

/* Takes an event that is in several bins out of each one in which no unit needs it. */
static void drop_repeats(struct packer *packer)
{
    for (size_t k = 0; k < packer->best->len; k++) {
        for (unsigned i = 0; i < candidate_at(packer->best, k)->count; i++) {
            packer->uses[candidate_at(packer->best, k)->members[i]]++;
        }
    }
    for (size_t k = packer->best->len; k-- > 0;) {
        struct candidate_group *bin = candidate_at(packer->best, k);
        for (unsigned i = bin->count; i-- > 0;) {
            if (packer->uses[bin->members[i]] > 1 && !is_needed(packer, k, bin->members[i])) {
                packer->uses[bin->members[i]]--;
                bin->members[i] = bin->members[--bin->count];
            }
        }
        if (bin->count == 0) {
            g_array_remove_index(packer->best, k);
        }
    }
}

static void weigh_units(struct packer *packer, const GArray *units)
{
    for (size_t i = 0; i < units->len; i++) {
        struct unit unit = {.candidate = candidate_at(units, i)};
        for (unsigned k = 0; k < unit.candidate->count; k++) {
            const unsigned constraint = unit.candidate->members[k];
            unit.weight += constraint_weight(packer->pmu, pmu_constraint(packer->pmu, constraint));
            packer->event_count += packer->uses[constraint]++ == 0;
        }
        g_array_append_val(packer->units, unit);
    }
    packer->least_bins = least_bins(packer);
    for (size_t i = 0; i < packer->pmu->constraints->len; i++) {
        packer->uses[i] = 0;
    }
    g_array_sort(packer->units, compare_weights);
}

GArray *pack_units(const struct pmu_counters *pmu, const GArray *units, bool *gave_up)
{
    g_autoptr(GArray) weighed = g_array_new(false, false, sizeof(struct unit));
    g_autoptr(GArray) bins = g_array_new(false, false, sizeof(struct candidate_group));
    g_autofree unsigned *uses = g_new0(unsigned, pmu->constraints->len + 1);
    struct packer packer = {.pmu = pmu,
                            .units = weighed,
                            .bins = bins,
                            .best = g_array_new(false, false, sizeof(struct candidate_group)),
                            .uses = uses};
    weigh_units(&packer, units);
    pack_greedily(&packer);
    if (packer.best->len <= 1) {
        return packer.best;
    }
    if (packer.event_count > PROVEN_EVENTS) {
        repack(&packer);
    }
    if (packer.event_count <= PROVEN_EVENTS || units->len <= SEARCHED_UNITS) {
        g_array_sort(weighed, compare_weights);
        g_array_set_size(bins, 0);
        packer.steps = packer.event_count <= PROVEN_EVENTS ? PROOF_STEPS : SEARCH_STEPS;
        search(&packer, 0, false);
        if (gave_up && packer.event_count <= PROVEN_EVENTS && packer.steps <= 0) {
            *gave_up = true;
        }
        packer.steps = packer.best_placements > packer.event_count ? SEARCH_STEPS : 0;
        search(&packer, 0, true);
    }
    drop_repeats(&packer);
    return packer.best;
}
