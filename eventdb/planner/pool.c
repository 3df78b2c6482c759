#include "eventdb/planner/pool.h"

#include "base/text.h"
#include "eventdb/encoding/terms.h"
#include "eventdb/selection/selected.h"

#include <linux/perf_event.h>
#include <string.h>

/* Most uncore boxes have this many counters, and most processors this many breakpoint slots. */
enum {
    USUAL_COUNTERS = 4
};

static uint64_t first_bits(unsigned count)
{
    return count >= CORE_MAX_COUNTERS ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static void read_registers(struct pool *pool)
{
    g_auto(GStrv) words = text_split_list(pool->core->registers);
    for (char **word = words; *word && pool->register_count < POOL_MAX_REGISTERS; word++) {
        struct term term;
        if (term_next(&(const char *){*word}, &term)) {
            pool->register_names[pool->register_count] = g_strdup(term.name);
            pool->register_copies[pool->register_count++] = CLAMP(term.number, 1, TEAM_MAX_MEMBERS);
        }
    }
}

/* Where the counters are assumed, cycles and instructions each get one more: the cores of the last
 * decade have either fixed counters for them, or six general ones. */
static uint64_t core_counters(const struct pool *pool, const struct event *event)
{
    const struct core *core = pool->core;
    const uint64_t counters =
        event && !event->pmu && event->counters ? event->counters : pool->general;
    if (!pool->is_guessed) {
        return counters;
    }
    const bool is_generic = event && g_strcmp0(event->pmu, "hardware") == 0;
    if (!event || event == core_find_event(core, "cycles") ||
        (is_generic && event->code == PERF_COUNT_HW_CPU_CYCLES)) {
        return counters | UINT64_C(1) << (CORE_MAX_COUNTERS - 2);
    }
    if (event == core_find_event(core, "instructions") ||
        (is_generic && event->code == PERF_COUNT_HW_INSTRUCTIONS)) {
        return counters | UINT64_C(1) << (CORE_MAX_COUNTERS - 1);
    }
    return counters;
}

static uint64_t cycles_counters(const struct pool *pool)
{
    return core_counters(pool, core_find_event(pool->core, "cycles"));
}

static unsigned add_demand(struct pool *pool, unsigned selected, const struct event *event,
                           uint64_t counters)
{
    const struct demand demand = {
        .selected = selected, .event = event, .counters = counters, .leader = POOL_NOBODY};
    g_array_append_val(pool->demands, demand);
    return pool->demands->len - 1;
}

static void set_up_core(struct pool *pool, const struct machine *machine,
                        const struct plan_limits *limits)
{
    const struct core *core = machine->types[pool->core_type].core;
    pool->core = core;
    pool->is_guessed = core->counters_assumed;
    pool->general = first_bits(core->general_count);
    pool->hardware_group_words = (core->groups->len + 63) / 64;
    read_registers(pool);

    /* The watchdog is a pinned cycles event, but for POWER's, which runs on a timer. */
    pool->has_watchdog = machine->has_watchdog && !g_str_equal(core->arch, "powerpc");
    if (pool->has_watchdog) {
        team_add(&pool->residents, add_demand(pool, POOL_NOBODY, NULL, cycles_counters(pool)));
    }
    pool->held = MIN(limits ? limits->held[pool->core_type] : 0,
                     (unsigned)__builtin_popcountll(pool->general));
    for (unsigned i = 0; i < pool->held; i++) {
        team_add(&pool->residents, add_demand(pool, POOL_NOBODY, NULL, pool->general));
    }
}

/* MSRs, energy and free-running counters are always there to be read. */
static bool has_few_counters(const char *pmu)
{
    return (g_str_has_prefix(pmu, "uncore_") && !strstr(pmu, "free_running")) ||
           g_str_has_prefix(pmu, "amd_");
}

static struct pool *find_pool(struct pools *pools, struct pool wanted,
                              const struct plan_limits *limits)
{
    for (size_t i = 0; i < pools->all->len; i++) {
        struct pool *pool = g_ptr_array_index(pools->all, i);
        if (pool->resource == wanted.resource && pool->core_type == wanted.core_type &&
            g_strcmp0(pool->pmu, wanted.pmu) == 0) {
            return pool;
        }
    }
    const struct machine *machine = pools->selection->machine;
    struct pool *pool = g_memdup2(&wanted, sizeof wanted);
    pool->demands = g_array_new(false, false, sizeof(struct demand));
    if (pool->resource == PLAN_CORE) {
        set_up_core(pool, machine, limits);
    } else if (pool->resource == PLAN_BREAKPOINTS) {
        const unsigned slots = limits && limits->breakpoint_slots ? limits->breakpoint_slots
                                                                  : machine->breakpoint_slots;
        pool->general = first_bits(slots ? slots : USUAL_COUNTERS);
    } else if (wanted.pmu) {
        pool->is_guessed = true;
        pool->general = has_few_counters(wanted.pmu) ? first_bits(USUAL_COUNTERS) : UINT64_MAX;
    }
    g_ptr_array_add(pools->all, pool);
    return pool;
}

static void describe_core_demand(const struct pool *pool, struct demand *demand)
{
    const struct event *event = demand->event;
    demand->counters = core_counters(pool, event);
    demand->alone = event->alone;
    demand->paired = event->paired;
    struct term term;
    for (const char *terms = event->terms; term_next(&terms, &term);) {
        for (unsigned i = 0; i < pool->register_count; i++) {
            if (text_equal_caseless(term.name, pool->register_names[i])) {
                demand->registers |= 1U << i;
                demand->register_values[i] = term.number;
            }
        }
    }
    if (pool->hardware_group_words == 0) {
        return;
    }
    demand->hardware_groups = g_new0(uint64_t, pool->hardware_group_words);
    for (size_t i = 0; i < pool->core->groups->len; i++) {
        const struct hardware_group *group = g_ptr_array_index(pool->core->groups, i);
        for (size_t counter = 0; counter < group->event_count; counter++) {
            demand->hardware_groups[i / 64] |= (uint64_t)(group->events[counter] == event)
                                               << i % 64;
        }
    }
}

static struct home find_home(struct pools *pools, unsigned index, const struct plan_limits *limits)
{
    const struct selected_event *selected = selection_event(pools->selection, index);
    const struct event *event = selected->event;
    if (!event || (limits && limits->left_out && limits->left_out[index]) ||
        (event->kind != EVENT_COUNTED && event->kind != EVENT_CORE_TIME)) {
        return (struct home){0};
    }
    struct pool wanted = {.resource = PLAN_OTHER_PMU, .pmu = event->pmu};
    if (event_uses_core_counter(event)) {
        if (pools->selection->machine->types[selected->core_type].core->simulated) {
            return (struct home){.is_counted = true};
        }
        wanted = (struct pool){.resource = PLAN_CORE, .core_type = selected->core_type};
    } else if (g_str_equal(event->pmu, "software") || g_str_equal(event->pmu, "tracepoint")) {
        return (struct home){.is_counted = true};
    } else if (g_str_equal(event->pmu, "breakpoint")) {
        wanted = (struct pool){.resource = PLAN_BREAKPOINTS};
    }

    struct pool *pool = find_pool(pools, wanted, limits);
    const unsigned added = add_demand(pool, index, event, pool->general);
    struct demand *demand = &g_array_index(pool->demands, struct demand, added);
    if (event->kind == EVENT_CORE_TIME) {
        demand->counters = cycles_counters(pool);
        team_add(&pool->residents, added);
    } else if (pool->core) {
        describe_core_demand(pool, demand);
    }
    return (struct home){true, pool, added};
}

/* An event whose leader cannot be opened cannot be opened either. */
static void link_leader(struct pools *pools, size_t index)
{
    const struct selected_event *selected = selection_event(pools->selection, index);
    struct home *home = &pools->homes[index];
    if (!home->pool || !home->pool->core || !*selected->event->leader) {
        return;
    }
    const struct event *leader = core_find_event(home->pool->core, selected->event->leader);
    size_t found = 0;
    if (!leader || leader == selected->event ||
        !selected_find(pools->selection, leader, selected->core_type, &selected->modifiers,
                       &found)) {
        return;
    }
    if (pools->homes[found].pool == home->pool) {
        g_array_index(home->pool->demands, struct demand, home->demand).leader =
            pools->homes[found].demand;
    } else {
        *home = (struct home){0};
    }
}

/* Software events follow their braces into a hardware group, unless they would then count on only
 * one core type or only system-wide. */
static void bring_along(struct pools *pools, const GArray *brace)
{
    struct pool *host = NULL;
    for (size_t i = 0; !host && i < brace->len; i++) {
        host = pools->homes[g_array_index(brace, size_t, i)].pool;
    }
    if (!host || host->resource == PLAN_OTHER_PMU ||
        (host->resource == PLAN_CORE && pools->selection->machine->type_count > 1)) {
        return;
    }
    for (size_t i = 0; i < brace->len; i++) {
        const size_t index = g_array_index(brace, size_t, i);
        struct home *home = &pools->homes[index];
        if (home->is_counted && !home->pool) {
            home->pool = host;
            home->demand =
                add_demand(host, index, selection_event(pools->selection, index)->event, 0);
        }
    }
}

static void pool_free(struct pool *pool)
{
    for (unsigned i = 0; i < pool->demands->len; i++) {
        g_free(pool_demand(pool, i)->hardware_groups);
    }
    for (unsigned i = 0; i < pool->register_count; i++) {
        g_free(pool->register_names[i]);
    }
    g_array_unref(pool->demands);
    g_free(pool);
}

struct pools *pools_new(const struct selection *selection, const struct plan_limits *limits)
{
    struct pools *pools = g_new(struct pools, 1);
    *pools = (struct pools){selection, g_ptr_array_new_with_free_func((GDestroyNotify)pool_free),
                            g_new0(struct home, selection->events->len + 1)};
    for (unsigned i = 0; i < selection->events->len; i++) {
        pools->homes[i] = find_home(pools, i, limits);
    }
    for (size_t i = 0; i < selection->events->len; i++) {
        link_leader(pools, i);
    }
    for (size_t i = 0; i < selection->braces->len; i++) {
        bring_along(pools, g_ptr_array_index(selection->braces, i));
    }
    return pools;
}

void pools_free(struct pools *pools)
{
    g_ptr_array_unref(pools->all);
    g_free(pools->homes);
    g_free(pools);
}

static void append_once(GArray *demands, unsigned demand)
{
    for (size_t i = 0; i < demands->len; i++) {
        if (g_array_index(demands, unsigned, i) == demand) {
            return;
        }
    }
    g_array_append_val(demands, demand);
}

GArray *pools_demands(const struct pools *pools, const struct pool *pool, const size_t *events,
                      size_t count)
{
    GArray *demands = g_array_new(false, false, sizeof(unsigned));
    for (size_t i = 0; i < count; i++) {
        const struct home *home = &pools->homes[events[i]];
        if (home->pool != pool || demand_is_core_time(pool_demand(pool, home->demand))) {
            continue;
        }
        if (pool_demand(pool, home->demand)->leader != POOL_NOBODY) {
            append_once(demands, pool_demand(pool, home->demand)->leader);
        }
        append_once(demands, home->demand);
    }
    return demands;
}
