/* hwtop list: events, metrics, sets or hardware groups. */
#include "cli/commands.h"

#include "backend/export/group_table.h"
#include "backend/export/listing_table.h"
#include "base/datafile.h"
#include "base/text.h"
#include "cli/import.h"
#include "cli/list_layout.h"
#include "cli/output.h"
#include "eventdb/browser/group_search.h"
#include "eventdb/selection/set.h"

static bool print_table(const struct options *options, const struct table *table, GError **error)
{
    if (!output_is_aligned(options)) {
        return output_table(options, table, error);
    }
    struct output output;
    const bool is_open = output_open(&output, options, error);
    if (is_open && output.width > 0) {
        g_autoptr(GString) text = g_string_new(NULL);
        list_layout_append(text, table, output.width);
        output_write(&output, text, error);
    } else if (is_open) {
        output_write_table(&output, table, error);
    }
    return output_close(&output, error);
}

static bool print_and_free_table(const struct options *options, struct table *table, GError **error)
{
    const bool done = print_table(options, table, error);
    table_free(table);
    return done;
}

static char *set_words(const struct set *set)
{
    GString *words = g_string_new(NULL);
    g_string_printf(words, "%s %s ", set->title, set->description);
    for (guint i = 0; i < set->items->len; i++) {
        const struct set_item *item = set->items->pdata[i];
        g_string_append_printf(words, "%s%s", i > 0 ? "," : "", item->text);
    }
    return g_string_free(words, false);
}

static void add_matching_sets(struct table *table, const GPtrArray *sets, const struct query *query)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    g_autofree struct search_entry *entries = g_new(struct search_entry, sets->len);
    for (guint i = 0; i < sets->len; i++) {
        const struct set *set = sets->pdata[i];
        g_ptr_array_add(texts, set_words(set));
        entries[i] = (struct search_entry){set->name, "", texts->pdata[i]};
    }
    g_autofree bool *is_match = search_entries(entries, sets->len, query);
    for (guint i = 0; i < sets->len; i++) {
        const struct set *set = sets->pdata[i];
        if (is_match[i]) {
            table_add(table, cell_text(set->name));
            table_add(table, cell_text(set->is_builtin ? "built-in" : "user"));
            table_add(table, cell_text(set->core));
            table_add(table, cell_number(set->items->len));
            table_add(table, cell_text(set->title));
            table_add(table, cell_text(set->description));
        }
    }
}

static bool list_sets(const struct options *options, const struct query *query, GError **error)
{
    struct table *table = table_new(
        (const char *[]){"name", "source", "core", "items", "title", "description", NULL});
    g_auto(GStrv) names = datafile_names(SET_FOLDER);
    g_autoptr(GPtrArray) sets = g_ptr_array_new_with_free_func((GDestroyNotify)set_free);
    for (char **name = names; *name; name++) {
        g_autoptr(GError) problem = NULL;
        struct set *set = set_load(*name, &problem);
        if (set) {
            g_ptr_array_add(sets, set);
        } else {
            output_message("%s", problem->message);
        }
    }
    add_matching_sets(table, sets, query);
    return print_and_free_table(options, table, error);
}

static bool list_groups(struct invocation *invocation, const struct query *query, GError **error)
{
    const struct machine *machine = invocation_machine(invocation, error);
    struct table *table =
        machine ? group_table_new(machine, invocation->options->all_cores, query, error) : NULL;
    return table && print_and_free_table(invocation->options, table, error);
}

/* The kinds of event that perf list takes as a word. */
struct listed_kind {
    struct catalog *catalog;
    const char *pmu; /* as in struct event; "" for every other PMU */
};

static const char *pmu_of_word(const char *word)
{
    static const char *const kinds[][2] = {{"hw hardware", "hardware"},
                                           {"sw software", "software"},
                                           {"cache hwcache", "hw_cache"},
                                           {"tracepoint", "tracepoint"},
                                           {"pmu", ""}};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (text_list_has(kinds[i][0], word)) {
            return kinds[i][1];
        }
    }
    return NULL;
}

static bool is_of_kind(const struct listing *item, const void *context)
{
    const struct listed_kind *kind = context;
    const struct event *event =
        core_find_event(catalog_core(kind->catalog, item->core, NULL), item->name);
    const char *pmu = event && event->pmu ? event->pmu : "";
    return *kind->pmu ? g_str_equal(pmu, kind->pmu)
                      : !text_list_has("hardware software hw_cache tracepoint", pmu);
}

static struct search *run_search(struct invocation *invocation, enum search_kind kind,
                                 const struct query *query)
{
    struct search *search = invocation->options->all_cores
                                ? search_new_all(invocation->catalog, kind)
                                : search_new(invocation->machine, kind);
    search_run(search, query);
    return search;
}

static void explain_miss(const struct search *search)
{
    if (search_note(search)) {
        output_message("%s", search_note(search));
    }
    if (search_best_rank(search) == SEARCH_PARTLY) {
        output_message("these rows lack the fewest words");
    }
}

/* Names a metric that matches better than any event, or the reverse, as the browser would show it.
 */
static void offer_other_kind(struct invocation *invocation, const struct query *query,
                             enum search_rank best)
{
    const bool has_metrics = invocation->options->metrics;
    struct search *other =
        run_search(invocation, has_metrics ? SEARCH_EVENTS : SEARCH_METRICS, query);
    if (search_best_rank(other) < MIN(best, SEARCH_PARTLY)) {
        const struct listing first = search_hit(other, 0);
        output_message("the %s %s matches; %s --metrics to list it", first.kind, first.name,
                       has_metrics ? "leave out" : "add");
    }
    search_free(other);
    g_autoptr(GPtrArray) groups = group_search(invocation->machine->types[0].core, query);
    if (groups->len > 0) {
        output_message("a hardware group matches; list --groups shows it");
    }
}

static bool list_hits(struct invocation *invocation, const struct query *query, const char *pmu,
                      GError **error)
{
    const struct options *options = invocation->options;
    const struct machine *machine = invocation_machine(invocation, error);
    if (!machine) {
        return false;
    }
    const enum search_kind kind = options->metrics ? SEARCH_METRICS : SEARCH_EVENTS;
    struct search *search = run_search(invocation, kind, query);
    /* A program would take them for matches. */
    if (!output_is_aligned(options)) {
        search_drop_partial(search);
    }
    if (pmu) {
        search_keep(search, is_of_kind, &(struct listed_kind){invocation->catalog, pmu});
    }
    struct machine *host = machine->is_host ? NULL : machine_new_host(invocation->catalog);
    struct table *table = listing_table_new(search, kind, host ? host : machine);
    if (output_is_aligned(options)) {
        listing_table_make_brief(table);
    }
    const bool done = print_table(options, table, error);
    if (done) {
        explain_miss(search);
    }
    const enum search_rank best = search_best_rank(search);
    if (done && query->root->first && best > SEARCH_ALL_IN_NAME &&
        (table->row_count == 0 || output_is_aligned(options))) {
        offer_other_kind(invocation, query, best);
    }
    if (done && !pmu && !options->all_cores) {
        import_suggest(invocation, false, table->row_count > 0);
    }
    listing_table_free(table);
    machine_free(host);
    search_free(search);
    return done;
}

bool command_list(struct invocation *invocation, GError **error)
{
    const struct options *options = invocation->options;
    g_autofree char *text = g_strjoinv(" ", (char **)options_operands(options));
    const char *pmu = options->sets || options->groups || options->metrics || options->core
                          ? NULL
                          : pmu_of_word(text);
    struct query *query = query_parse(pmu ? "" : text, error);
    if (!query) {
        return false;
    }
    const bool done = options->sets     ? list_sets(options, query, error)
                      : options->groups ? list_groups(invocation, query, error)
                                        : list_hits(invocation, query, pmu, error);
    query_free(query);
    return done;
}
