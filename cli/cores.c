/* hwtop cores: the known cores. */
#include "cli/commands.h"

#include "cli/import.h"
#include "cli/output.h"
#include "eventdb/browser/describe.h"
#include "eventdb/sources/import_offer.h"

#include <math.h>

static void add_core(struct table *table, const struct machine *host, const struct core *core)
{
    unsigned events = 0, metrics = 0;
    for (guint i = 0; i < core->events->len; i++) {
        events += ((const struct event *)core->events->pdata[i])->origins != ORIGIN_KERNEL;
    }
    for (guint i = 0; i < core->metrics->len; i++) {
        metrics += *((const struct metric *)core->metrics->pdata[i])->formula != '\0';
    }
    const bool has_counters = !core->counters_assumed && !core->simulated;
    g_autofree char *sources = describe_origins(core->origins);
    table_add(table, cell_text(core->name));
    table_add(table, cell_text(core->arch));
    table_add(table, cell_number(events));
    table_add(table, cell_number(metrics));
    table_add(table, cell_number(has_counters ? (double)core->general_count : NAN));
    table_add(table, cell_number(has_counters ? (double)(core->counter_count - core->general_count)
                                              : NAN));
    table_add(table,
              cell_text(machine_find_type(host, core->name) < host->type_count ? "yes" : "no"));
    table_add(table, cell_text(sources));
    table_add(table, cell_text(core->vendor));
    table_add(table, cell_text(core->title));
    struct import_offer offer;
    import_offer_find(core, &offer);
    table_add(table, cell_number(offer.events + offer.uncore_events));
    table_add(table, cell_number(offer.metrics));
}

bool command_cores(struct invocation *invocation, GError **error)
{
    const struct machine *host = invocation_machine(invocation, error);
    if (!host) {
        return false;
    }
    struct table *table = table_new(
        (const char *[]){"core", "arch", "events", "metrics", "counters", "fixed", "host", "source",
                         "vendor", "title", "import_events", "import_metrics", NULL});
    g_auto(GStrv) names = catalog_core_names(invocation->catalog);
    for (char **name = names; *name; name++) {
        const struct core *core = catalog_core(invocation->catalog, *name, NULL);
        catalog_load_fully(invocation->catalog, core);
        add_core(table, host, core);
    }
    if (!output_and_free_table(invocation->options, table, error)) {
        return false;
    }
    import_suggest(invocation, true, true);
    return true;
}
