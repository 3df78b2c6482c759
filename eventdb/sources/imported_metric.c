#include "eventdb/sources/imported_metric.h"

#include "eventdb/core_edit.h"
#include "eventdb/formula/formula.h"

#include <string.h>

#define NODE_PREFIX "tma_"
#define VENDOR_PREFIX "vendor_"

static bool awaits_formula(const struct metric *metric)
{
    return !*metric->formula && !*metric->unavailable && !metric->is_preset;
}

/* Whether it is a portable metric over a preset that this core does not have. */
static bool lacks_preset(const struct core *core, const struct metric *metric)
{
    struct formula *formula = metric->origins == ORIGIN_BUILTIN && *metric->formula
                                  ? formula_parse(metric->formula, NULL, NULL, NULL)
                                  : NULL;
    bool lacks = false;
    for (size_t i = 0; formula && !lacks && i < formula->count; i++) {
        const struct formula_node *node = &formula->nodes[i];
        const struct metric *used = node->op == FORMULA_NAME && !core_find_event(core, node->name)
                                        ? core_find_metric(core, node->name)
                                        : NULL;
        lacks = used && used->is_preset && !*used->formula;
    }
    g_clear_pointer(&formula, formula_free);
    return lacks;
}

/* Intel's top-down node tma_NAME supplies the formula of the built-in metric NAME. */
static struct metric *take_portable_node(struct core *core, const char *name)
{
    struct metric *node = g_str_has_prefix(name, NODE_PREFIX)
                              ? (struct metric *)core_find_metric(core, name + strlen(NODE_PREFIX))
                              : NULL;
    if (!node || !awaits_formula(node)) {
        return NULL;
    }
    g_autofree char *aliases = g_strconcat(node->aliases, " ", name, NULL);
    node->aliases = core_keep(core, g_strchug(aliases));
    return node;
}

enum metric_import imported_metric_take(struct core *core, const char *name, struct metric **metric)
{
    struct metric *known = (struct metric *)core_find_metric(core, name);
    known = known ? known : take_portable_node(core, name);
    if (known && known->is_preset) {
        /* Formulas rely on a preset being a count, and the vendor's metric may not be one. */
        g_autofree char *other = g_strconcat(VENDOR_PREFIX, name, NULL);
        return imported_metric_take(core, other, metric);
    }
    *metric = known ? known : core_take_metric(core, name);
    if (!known) {
        return METRIC_IMPORT_ALL;
    }
    if (awaits_formula(known)) {
        known->origins = 0;
        return METRIC_IMPORT_FORMULA;
    }
    if (!lacks_preset(core, known)) {
        return METRIC_IMPORT_NOTHING;
    }
    /* The vendor may mean another ratio by the name, so the built-in texts are dropped too. */
    const char *own_name = known->name;
    *known = METRIC_BLANK;
    known->name = own_name;
    return METRIC_IMPORT_ALL;
}
