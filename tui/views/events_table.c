/* The hits of the Events view as a table: sorted, and for export. */
#include "tui/views/events.h"

#include "backend/export/listing_table.h"

/* Compared by number, then by text, and equal ones keep the order of the search. */
struct events_key {
    uint64_t number;
    const char *text;
};

struct events_sorting {
    const struct events_key *keys; /* by hit */
    int direction;
};

static struct events_key key_of(struct events_list *rows, uint32_t hit)
{
    const struct listing item = search_hit(rows->search, hit);
    const bool is_formula = rows->kind == SEARCH_METRICS;
    switch (rows->list.sort_column) {
    case EVENTS_CORE:
        return (struct events_key){0, item.core};
    case EVENTS_NAME:
        return (struct events_key){0, item.name};
    case EVENTS_FIT:
        return (struct events_key){events_list_verdict(rows, hit), ""};
    case EVENTS_CODE:
        return (struct events_key){*item.code ? g_ascii_strtoull(item.code, NULL, 16) : UINT64_MAX,
                                   item.kind};
    case EVENTS_COUNTERS: {
        const char *text = is_formula ? item.unit : item.counters;
        return (struct events_key){!*text, text};
    }
    default:
        return (struct events_key){0, events_label(&item)};
    }
}

static int compare_hits(const void *a, const void *b, void *context)
{
    const struct events_sorting *sorting = context;
    const struct events_key *first = &sorting->keys[*(const uint32_t *)a];
    const struct events_key *second = &sorting->keys[*(const uint32_t *)b];
    const int order = (first->number > second->number) - (first->number < second->number);
    return sorting->direction * (order ? order : g_ascii_strcasecmp(first->text, second->text));
}

void events_table_sort(struct events_list *rows)
{
    const uint32_t count = (uint32_t)search_hit_count(rows->search);
    const bool keeps_order = rows->list.sort_column == EVENTS_MARK;
    g_array_set_size(rows->order, count);
    for (uint32_t i = 0; i < count; i++) {
        g_array_index(rows->order, uint32_t, i) =
            keeps_order && rows->list.descending ? count - 1 - i : i;
    }
    if (keeps_order) {
        return;
    }
    g_autofree struct events_key *keys = g_new(struct events_key, count);
    for (uint32_t hit = 0; hit < count; hit++) {
        keys[hit] = key_of(rows, hit);
    }
    struct events_sorting sorting = {keys, rows->list.descending ? -1 : 1};
    g_array_sort_with_data(rows->order, compare_hits, &sorting);
}

struct table *events_table_new(struct events_list *rows, const struct picks *picks,
                               const struct machine *host)
{
    struct table *hits = listing_table_new(rows->search, rows->kind, host);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (size_t column = 0; column < hits->column_count; column++) {
        g_strv_builder_add(builder, hits->columns[column]);
    }
    g_strv_builder_add_many(builder, "picked", "if_picked", NULL);
    g_auto(GStrv) columns = g_strv_builder_end(builder);
    struct table *table = table_new((const char *const *)columns);
    rows->picks = picks;
    events_list_finish_sort(rows);
    for (guint i = 0; i < rows->order->len; i++) {
        const uint32_t hit = g_array_index(rows->order, uint32_t, i);
        for (size_t column = 0; column < hits->column_count; column++) {
            table_add(table, hits->cell(hits, hit, column));
        }
        const enum pick_verdict verdict = events_list_verdict(rows, hit);
        table_add(table, cell_text(verdict == VERDICT_PICKED ? "yes" : "no"));
        table_add(table, cell_text(events_verdict_word(verdict)));
    }
    listing_table_free(hits);
    return table;
}
