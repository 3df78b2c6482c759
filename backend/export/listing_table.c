#include "backend/export/listing_table.h"

#include "eventdb/browser/describe.h"

static const char *const EVENT_COLUMNS[] = {"core", "name",      "code",        "counters",
                                            "tags", "countable", "description", "label"};
static const char *const BRIEF_EVENT_COLUMNS[] = {"core", "name",      "code", "counters",
                                                  "tags", "countable", "label"};
static const char *const METRIC_COLUMNS[] = {"core",      "name",       "kind",   "unit",
                                             "available", "countable",  "reason", "formula",
                                             "tags",      "description"};

/* Worked out once for each row, since an aligned table asks for every cell twice. */
struct availability {
    bool is_known, is_available, is_countable;
    char *reason;
};

struct listing_table {
    struct table table;
    const struct search *search;
    const struct machine *host;
    struct availability *verdicts;
};

/* Whether the host has this core, decided without loading the core. */
static bool may_be_here(const struct machine *host, const char *core)
{
    return machine_find_type(host, core) < host->type_count ||
           g_str_equal(core, catalog_generic(host->catalog)->name);
}

static const struct availability *find_availability(const struct listing_table *list, size_t row,
                                                    const struct listing *item)
{
    struct availability *verdict = &list->verdicts[row];
    if (verdict->is_known) {
        return verdict;
    }
    verdict->is_known = true;
    const struct machine *host = list->host;
    if (may_be_here(host, item->core)) {
        verdict->reason =
            describe_obstacle_here(host, catalog_core(host->catalog, item->core, NULL), item->name);
        verdict->is_countable = !verdict->reason;
    }
    verdict->is_available = verdict->is_countable;
    if (!verdict->is_countable && list->table.columns == METRIC_COLUMNS) {
        struct machine *machine = machine_new_for_core(host->catalog, item->core, NULL);
        char *lack = machine ? describe_obstacle(machine, item->name) : NULL;
        verdict->is_available = !lack;
        if (lack) {
            g_free(verdict->reason);
            verdict->reason = lack;
        }
        machine_free(machine);
    }
    return verdict;
}

static const char *yes_or_no(bool holds)
{
    return holds ? "yes" : "no";
}

static struct cell make_cell(const struct table *table, size_t row, size_t column)
{
    const struct listing_table *list = (const struct listing_table *)table;
    const struct listing item = search_hit(list->search, row);
    const struct availability *verdict = find_availability(list, row, &item);
    const char *countable = yes_or_no(verdict->is_countable);
    const char *text = table->columns == BRIEF_EVENT_COLUMNS ? item.label : item.description;
    const char *const event_cells[] = {item.core, item.name, item.code, item.counters,
                                       item.tags, countable, text,      item.label};
    const char *const metric_cells[] = {
        item.core, item.name,       item.kind,    item.unit, yes_or_no(verdict->is_available),
        countable, verdict->reason, item.formula, item.tags, item.description};
    return cell_text(table->columns == METRIC_COLUMNS ? metric_cells[column] : event_cells[column]);
}

struct table *listing_table_new(const struct search *search, enum search_kind kind,
                                const struct machine *host)
{
    const bool has_events = kind == SEARCH_EVENTS;
    struct listing_table *list = g_new(struct listing_table, 1);
    *list =
        (struct listing_table){.table = {.column_count = has_events ? G_N_ELEMENTS(EVENT_COLUMNS)
                                                                    : G_N_ELEMENTS(METRIC_COLUMNS),
                                         .row_count = search_hit_count(search),
                                         .columns = has_events ? EVENT_COLUMNS : METRIC_COLUMNS,
                                         .cell = make_cell},
                               .search = search,
                               .host = host,
                               .verdicts = g_new0(struct availability, search_hit_count(search))};
    return &list->table;
}

void listing_table_make_brief(struct table *table)
{
    if (table->columns == EVENT_COLUMNS) {
        table->columns = BRIEF_EVENT_COLUMNS;
        table->column_count = G_N_ELEMENTS(BRIEF_EVENT_COLUMNS);
    }
}

void listing_table_free(struct table *table)
{
    struct listing_table *list = (struct listing_table *)table;
    for (size_t row = 0; row < table->row_count; row++) {
        g_free(list->verdicts[row].reason);
    }
    g_free(list->verdicts);
    g_free(list);
}
