/* hwtop import: adds vendor event data to the user's database. */
#include "cli/import.h"

#include "cli/output.h"
#include "eventdb/browser/search.h"
#include "eventdb/import/import.h"
#include "eventdb/sources/import_offer.h"
#include "eventdb/sources/imported.h"

#include <unistd.h>

static void show_reading(const char *path, size_t number, size_t count)
{
    g_autofree char *name = g_path_get_basename(path);
    output_progress("reading %zu of %zu: %.40s", number, count, name);
}

static void show_skipped(const char *message)
{
    output_message("%s", message);
}

static void append_count(GString *out, size_t count, const char *noun, const char *after)
{
    g_string_append_printf(out, "%zu %s%s%s", count, noun, count == 1 ? "" : "s", after);
}

bool command_import(struct invocation *invocation, GError **error)
{
    struct import_totals totals;
    if (!import_path(options_operands(invocation->options)[0],
                     &(struct import_listener){show_reading, show_skipped}, &totals, error)) {
        g_prefix_error(error, "nothing was imported: ");
        return false;
    }
    /* Builds the search index now, so that the first search does not wait for it. */
    output_progress("indexing");
    search_free(search_new_all(invocation->catalog, SEARCH_EVENTS));
    search_free(search_new_all(invocation->catalog, SEARCH_METRICS));
    output_progress("%s", "");

    g_autofree char *folder = imported_path("");
    g_autoptr(GString) text = g_string_new("Imported ");
    append_count(text, totals.cores, "core", ", ");
    append_count(text, totals.core_events, "core event", ", ");
    append_count(text, totals.other_events, "uncore event", " and ");
    append_count(text, totals.metrics, "metric", " into ");
    g_string_append_printf(text, "%s; skipped %zu.\n", folder, totals.skipped);
    return output_print(text, error);
}

void import_suggest(const struct invocation *invocation, bool all_cores, bool has_rows)
{
    if (has_rows && !output_is_aligned(invocation->options)) {
        return;
    }
    g_autofree char *phrase = all_cores ? import_offer_for_catalog(invocation->catalog)
                                        : import_offer_for_machine(invocation->machine);
    if (phrase) {
        output_message("%s", phrase);
    }
}
