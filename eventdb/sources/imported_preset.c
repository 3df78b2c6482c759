#include "eventdb/sources/imported_preset.h"

#include "eventdb/formula/formula.h"

#include <string.h>

enum {
    MAX_DEPTH = 8 /* of formulas within formulas; a user's file may have made a cycle */
};

struct relation {
    const struct core *core, *relative, *generic;
};

static guint count_shared_events(const struct core *core, const struct core *other)
{
    guint count = 0;
    for (guint i = 0; i < other->events->len; i++) {
        const struct event *event = other->events->pdata[i];
        count += event->origins & ORIGIN_BUILTIN && core_find_event(core, event->name);
    }
    return count;
}

static guint count_builtin_events(const struct core *core)
{
    return count_shared_events(core, core);
}

bool imported_presets_prefer(const struct core *core, const struct core *candidate,
                             const struct core *best)
{
    const guint shared = count_shared_events(core, candidate);
    const guint most = best ? count_shared_events(core, best) : 0;
    return shared > most ||
           (best && shared == most && count_builtin_events(candidate) < count_builtin_events(best));
}

static bool carries_over(const struct relation *relation, const struct metric *metric,
                         unsigned depth);

static bool name_carries_over(const struct relation *relation, const char *name, unsigned depth)
{
    const struct metric *used = core_find_event(relation->relative, name)
                                    ? NULL
                                    : core_find_metric(relation->relative, name);
    if (used) {
        return carries_over(relation, used, depth + 1);
    }
    return core_find_event(relation->core, name) || core_find_event(relation->generic, name) ||
           g_str_equal(name, "duration_time");
}

/* Whether it takes the last cache to be level 3, which on Silvermont, say, is level 2. */
static bool assumes_cache_levels(const struct metric *metric)
{
    return (g_str_has_prefix(metric->name, "l2") || g_str_has_prefix(metric->name, "l3")) &&
           (strstr(metric->formula, "LONGEST_LAT_CACHE") || strstr(metric->formula, "llc_"));
}

/* Whether it sums over vector widths, and stops short of the core's widest. */
static bool omits_wide_vectors(const struct core *core, const struct metric *metric)
{
    bool is_wide = false;
    if (strstr(metric->formula, "256B") && !strstr(metric->formula, "512B")) {
        for (guint i = 0; !is_wide && i < core->events->len; i++) {
            is_wide = strstr(((const struct event *)core->events->pdata[i])->name, ".512B");
        }
    }
    return is_wide;
}

/* Whether a formula of the relative means the same on the core. A literal, such as the length of a
 * vector, is a fact about the relative alone, and so is the shape of its top-down tree. */
static bool carries_over(const struct relation *relation, const struct metric *metric,
                         unsigned depth)
{
    const struct metric *own = core_find_metric(relation->core, metric->name);
    if (depth == MAX_DEPTH || !own || !(own->origins & ORIGIN_BUILTIN) || *metric->parent ||
        assumes_cache_levels(metric) || omits_wide_vectors(relation->core, metric)) {
        return false;
    }
    struct formula *formula = formula_parse(metric->formula, NULL, NULL, NULL);
    bool holds = formula != NULL;
    for (size_t i = 0; holds && i < formula->count; i++) {
        const struct formula_node *node = &formula->nodes[i];
        holds = node->op == FORMULA_NAME ? name_carries_over(relation, node->name, depth)
                                         : node->name == NULL;
    }
    g_clear_pointer(&formula, formula_free);
    return holds;
}

/* Whether its formula is one over other presets. */
static bool is_derived(const struct core *core, const struct metric *metric)
{
    struct formula *formula = formula_parse(metric->formula, NULL, NULL, NULL);
    bool found = false;
    for (size_t i = 0; formula && !found && i < formula->count; i++) {
        found =
            formula->nodes[i].op == FORMULA_NAME && core_find_metric(core, formula->nodes[i].name);
    }
    g_clear_pointer(&formula, formula_free);
    return found;
}

void imported_presets_take(struct core *core, const struct core *relative,
                           const struct core *generic)
{
    const struct relation relation = {core, relative, generic};
    for (guint i = 0; i < core->metrics->len; i++) {
        struct metric *own = core->metrics->pdata[i];
        const struct metric *theirs = core_find_metric(relative, own->name);
        if (!theirs || !(own->origins & ORIGIN_BUILTIN) || own->origins & ORIGIN_USER) {
            continue;
        }
        /* The relative may know that two of its presets cannot be combined. */
        const bool is_ruled_out = *theirs->unavailable && is_derived(core, own);
        if (is_ruled_out || carries_over(&relation, theirs, 0)) {
            own->formula = theirs->formula;
            own->unavailable = theirs->unavailable;
            own->description = theirs->description;
        }
    }
}
