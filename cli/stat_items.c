#include "cli/stat_items.h"

#include "base/text.h"

/* What each -d adds. */
static const char *const details[] = {
    "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
    "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
    "L1-dcache-prefetches,L1-dcache-prefetch-misses"};

/* A vendor's metric groups are imported as tags. */
static bool add_group(const struct machine *machine, const char *name, GPtrArray *items)
{
    const guint before = items->len;
    for (size_t type = 0; type < machine->type_count; type++) {
        const struct core *core = machine->types[type].core;
        catalog_load_fully(machine->catalog, core);
        for (guint i = 0; !core_find_metric(core, name) && i < core->metrics->len; i++) {
            const struct metric *metric = core->metrics->pdata[i];
            if (text_list_has(metric->tags, name)) {
                g_ptr_array_add(items, g_strdup(metric->name));
            }
        }
    }
    return items->len > before;
}

static void add_metric(const struct machine *machine, const char *name, GPtrArray *items)
{
    if (text_equal_caseless(name, "TopdownL1")) {
        g_ptr_array_add(items, g_strdup("topdown/*"));
    } else if (text_equal_caseless(name, "TopdownL2")) {
        g_ptr_array_add(items, g_strdup("topdown/*/*"));
    } else if (core_find_metric(machine->types[0].core, name) || !add_group(machine, name, items)) {
        g_ptr_array_add(items, g_strdup(name));
    }
}

bool stat_items_add(struct invocation *invocation, GError **error)
{
    const struct options *options = invocation->options;
    for (guint i = 0; i < options->metric_names->len; i++) {
        const struct machine *machine = invocation_machine(invocation, error);
        if (!machine) {
            return false;
        }
        add_metric(machine, options->metric_names->pdata[i], options->items);
    }
    if (options->items->len == 0 && !options->simulate &&
        (options->detail > 0 || format_is_perfs(options->format))) {
        g_ptr_array_add(options->items, g_strdup("@perf"));
    }
    for (size_t level = 0; level < MIN(options->detail, G_N_ELEMENTS(details)); level++) {
        g_ptr_array_add(options->items, g_strdup(details[level]));
    }
    return true;
}
