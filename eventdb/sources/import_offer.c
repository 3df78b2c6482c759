#include "eventdb/sources/import_offer.h"

#include "base/datafile.h"
#include "base/ini.h"
#include "base/text.h"

#include <stdlib.h>

#define SENTENCE                                                                                   \
    "an import would add %s: install the package hwtop-events, or run hwtop import on Linux's "    \
    "source"

static bool add_offer(const struct ini_entry *entry, void *offers, GError **error G_GNUC_UNUSED)
{
    if (entry->key) {
        struct import_offer *offer = g_new(struct import_offer, 1);
        unsigned *const figures[] = {&offer->vendor_events, &offer->events, &offer->uncore_events,
                                     &offer->metrics};
        char *rest = (char *)entry->value;
        for (size_t i = 0; i < G_N_ELEMENTS(figures); i++) {
            *figures[i] = (unsigned)strtoul(rest, &rest, 10);
        }
        g_hash_table_insert(offers, g_strdup(entry->key), offer);
    }
    return true;
}

/* struct import_offer, by the name of the core. */
static GHashTable *all_offers(void)
{
    static GHashTable *offers;
    if (!offers) {
        const struct embedded_file *file = datafile_find_builtin("index", "import_offers");
        offers = text_table_new(g_free, g_free);
        const bool is_read =
            ini_visit_text(file->name, file->text, file->size, add_offer, offers, NULL);
        g_assert(is_read);
    }
    return offers;
}

bool import_offer_find(const struct core *core, struct import_offer *offer)
{
    const struct import_offer *found =
        core->origins & ORIGIN_IMPORTED ? NULL : g_hash_table_lookup(all_offers(), core->name);
    *offer = found ? *found : (struct import_offer){0};
    return found != NULL;
}

static void add_count(GPtrArray *parts, unsigned count, const char *noun)
{
    if (count > 0) {
        g_ptr_array_add(parts, g_strdup_printf("%u %s%s", count, noun, count == 1 ? "" : "s"));
    }
}

static void append_offer(GString *phrase, const struct core *core, const struct import_offer *offer)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    if (offer->events > 0) {
        g_ptr_array_add(parts, g_strdup_printf("%s%u of the vendor's %u events",
                                               core->origins & ORIGIN_LIBPFM ? "up to " : "",
                                               offer->events, offer->vendor_events));
    }
    add_count(parts, offer->uncore_events, "uncore event");
    add_count(parts, offer->metrics, "metric");
    for (guint i = 0; i < parts->len; i++) {
        g_string_append(phrase, i == 0 ? "" : i + 1 == parts->len ? " and " : ", ");
        g_string_append(phrase, parts->pdata[i]);
    }
    g_string_append_printf(phrase, " to %s", core->name);
}

char *import_offer_for_machine(const struct machine *machine)
{
    g_autoptr(GString) phrase = g_string_new(NULL);
    for (size_t type = 0; type < machine->type_count; type++) {
        const struct core *core = machine->types[type].core;
        struct import_offer offer;
        catalog_load_fully(machine->catalog, core);
        if (machine_find_type(machine, core->name) == type && import_offer_find(core, &offer)) {
            g_string_append(phrase, phrase->len > 0 ? ", and " : "");
            append_offer(phrase, core, &offer);
        }
    }
    return phrase->len > 0 ? g_strdup_printf(SENTENCE, phrase->str) : NULL;
}

char *import_offer_in_brief(const struct machine *machine)
{
    unsigned events = 0, metrics = 0;
    bool may_be_fewer = false;
    for (size_t type = 0; type < machine->type_count; type++) {
        const struct core *core = machine->types[type].core;
        struct import_offer offer;
        catalog_load_fully(machine->catalog, core);
        if (machine_find_type(machine, core->name) == type && import_offer_find(core, &offer)) {
            events += offer.events + offer.uncore_events;
            metrics += offer.metrics;
            may_be_fewer |= offer.events > 0 && core->origins & ORIGIN_LIBPFM;
        }
    }
    const unsigned count = events > 0 ? events : metrics;
    return count == 0 ? NULL
                      : g_strdup_printf("%s%u more %s%s: install the package hwtop-events, or run "
                                        "hwtop import",
                                        may_be_fewer ? "Up to " : "", count,
                                        events > 0 ? "event" : "metric", count == 1 ? "" : "s");
}

char *import_offer_for_catalog(struct catalog *catalog)
{
    g_auto(GStrv) known = catalog_core_names(catalog);
    unsigned new_cores = 0, partial_cores = 0;
    GHashTableIter offers;
    g_hash_table_iter_init(&offers, all_offers());
    for (void *name; g_hash_table_iter_next(&offers, &name, NULL);) {
        if (!g_strv_contains((const char *const *)known, name)) {
            new_cores++;
            continue;
        }
        const struct core *core = catalog_core(catalog, name, NULL);
        catalog_load_fully(catalog, core);
        partial_cores += !(core->origins & ORIGIN_IMPORTED);
    }
    g_autofree char *phrase = g_strdup_printf(
        "events or metrics to %u of these cores, and bring %u more", partial_cores, new_cores);
    return new_cores + partial_cores > 0 ? g_strdup_printf(SENTENCE, phrase) : NULL;
}
