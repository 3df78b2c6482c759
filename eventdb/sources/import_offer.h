/* What an import of Linux's event data would add to a core. The figures are built in; the data
 * is not. */
#pragma once

#include "eventdb/machine.h"

struct import_offer {
    unsigned vendor_events; /* all that the data lists for the core's own PMU */
    unsigned events;        /* those that are not built in; libpfm4 may give some of them */
    unsigned uncore_events, metrics;
};

/* False, with zeros, when the core has imported data or an import would add nothing. Call it after
 * catalog_load_fully. */
bool import_offer_find(const struct core *core, struct import_offer *offer);

/* Each gives a sentence that says what an import would add, to the machine's cores or to all, and
 * how to get it; or NULL if it would add nothing. Free with g_free. */
char *import_offer_for_machine(const struct machine *machine);
char *import_offer_for_catalog(struct catalog *catalog);

/* What import_offer_for_machine says, within 78 columns, and with a capital. */
char *import_offer_in_brief(const struct machine *machine);
