#include "backend/model/profile.h"

#include <string.h>

/* The counts of a sampled profile. */
enum {
    SAMPLED_EVENTS,
    SAMPLED_SAMPLES,
    SAMPLED_COUNTS
};

struct profile {
    size_t event_count, place_count;
    size_t *places; /* or NULL, where each event has its own */
    bool is_sampled;
    GPtrArray *entries;
    GHashTable *by_name; /* a set of the entries, as of the last search */
    GStringChunk *objects;
};

static guint hash_entry(gconstpointer key)
{
    const struct profile_entry *entry = key;
    return g_str_hash(entry->symbol) * 31 + g_str_hash(entry->object);
}

static gboolean same_entry(gconstpointer first, gconstpointer second)
{
    const struct profile_entry *a = first, *b = second;
    return g_str_equal(a->symbol, b->symbol) && g_str_equal(a->object, b->object);
}

struct profile *profile_new(size_t event_count)
{
    struct profile *profile = g_new(struct profile, 1);
    *profile = (struct profile){.event_count = event_count,
                                .place_count = event_count,
                                .entries = g_ptr_array_new_with_free_func(g_free),
                                .by_name = g_hash_table_new(hash_entry, same_entry),
                                .objects = g_string_chunk_new(4096)};
    return profile;
}

struct profile *profile_new_packed(size_t event_count, size_t *places)
{
    struct profile *profile = profile_new(event_count);
    profile->places = places;
    profile->place_count = 0;
    for (size_t i = 0; i < event_count; i++) {
        profile->place_count = MAX(profile->place_count, places[i] + 1);
    }
    return profile;
}

struct profile *profile_new_sampled(void)
{
    struct profile *profile = profile_new(SAMPLED_COUNTS);
    profile->is_sampled = true;
    return profile;
}

void profile_free(struct profile *profile)
{
    g_hash_table_unref(profile->by_name);
    g_ptr_array_unref(profile->entries);
    g_string_chunk_free(profile->objects);
    g_free(profile->places);
    g_free(profile);
}

struct profile_entry *profile_add(struct profile *profile, const char *symbol, const char *object)
{
    GPtrArray *entries = profile->entries;
    const char *last = entries->len > 0 ? profile_entry(profile, entries->len - 1)->object : NULL;
    const size_t size = sizeof(struct profile_entry) + profile->place_count * sizeof(uint64_t);
    const size_t symbol_size = strlen(symbol) + 1;
    struct profile_entry *entry = g_malloc0(size + symbol_size);
    entry->symbol = memcpy((char *)entry + size, symbol, symbol_size);
    entry->object =
        g_strcmp0(last, object) == 0 ? last : g_string_chunk_insert_const(profile->objects, object);
    g_ptr_array_add(entries, entry);
    return entry;
}

struct profile_entry *profile_find(struct profile *profile, const char *symbol, const char *object)
{
    for (size_t i = g_hash_table_size(profile->by_name); i < profile->entries->len; i++) {
        g_hash_table_add(profile->by_name, g_ptr_array_index(profile->entries, i));
    }
    const struct profile_entry wanted = {symbol, object};
    struct profile_entry *entry = g_hash_table_lookup(profile->by_name, &wanted);
    return entry ? entry : profile_add(profile, symbol, object);
}

void profile_add_sample(struct profile_entry *entry, uint64_t events)
{
    entry->counts[SAMPLED_EVENTS] += events;
    entry->counts[SAMPLED_SAMPLES]++;
}

void profile_move_samples(struct profile_entry *from, struct profile_entry *to, uint64_t events,
                          uint64_t samples)
{
    from->counts[SAMPLED_EVENTS] -= events;
    from->counts[SAMPLED_SAMPLES] -= samples;
    to->counts[SAMPLED_EVENTS] += events;
    to->counts[SAMPLED_SAMPLES] += samples;
}

void profile_reset(struct profile *profile)
{
    for (size_t i = 0; i < profile->entries->len; i++) {
        struct profile_entry *entry = g_ptr_array_index(profile->entries, i);
        memset(entry->counts, 0, profile->place_count * sizeof *entry->counts);
    }
}

size_t profile_event_count(const struct profile *profile)
{
    return profile->event_count;
}

size_t profile_entry_count(const struct profile *profile)
{
    return profile->entries->len;
}

const struct profile_entry *profile_entry(const struct profile *profile, size_t index)
{
    return g_ptr_array_index(profile->entries, index);
}

uint64_t profile_count(const struct profile *profile, const struct profile_entry *entry,
                       size_t event)
{
    return entry->counts[profile->places ? profile->places[event] : event];
}

const char *profile_short_object(const struct profile_entry *entry)
{
    const char *slash = strrchr(entry->object, '/');
    return slash ? slash + 1 : entry->object;
}

bool ranking_takes_row(const struct row *row)
{
    return row->is_count && row->formula;
}

const struct row *ranking_choose_row(const struct schema *schema, bool is_chosen, GError **error)
{
    if (is_chosen && schema->rows->len != 1) {
        error_usage(error, "functions are ranked by one event or count; give -e just that");
        return NULL;
    }
    for (size_t i = 0; i < schema->rows->len; i++) {
        const struct row *row = schema_row(schema, i);
        if (schema_can_count(schema, row) && ranking_takes_row(row)) {
            return row;
        }
    }
    const struct row *only = schema->rows->len == 1 ? schema_row(schema, 0) : NULL;
    if (!only) {
        error_failed(error, "there is no count to rank by");
    } else if (schema_can_count(schema, only)) {
        error_usage(error, "%s is a ratio, which has no shares; give -e a count", only->name);
    } else {
        error_failed(error, "%s: %s", only->name,
                     schema_reason(schema, only, schema_row_status(schema, only)));
    }
    return NULL;
}

static long double count_of(const struct profile *profile, const struct profile_entry *entry,
                            const struct row *row)
{
    if (!row) {
        return (long double)profile_count(profile, entry, 0);
    }
    long double operands[ROW_MAX_OPERANDS];
    operands[0] = 0;
    for (size_t i = 0; i < row->operand_count; i++) {
        operands[i] = (long double)profile_count(profile, entry, row->operands[i]);
    }
    return formula_evaluate(row->formula, operands, 0) * row->scale;
}

static int by_name(const void *first, const void *second)
{
    const struct profile_entry *a = ((const struct ranked_entry *)first)->entry;
    const struct profile_entry *b = ((const struct ranked_entry *)second)->entry;
    const int order = strcmp(a->symbol, b->symbol);
    return order ? order : strcmp(a->object, b->object);
}

static int largest_first(const void *first, const void *second, void *context G_GNUC_UNUSED)
{
    const struct ranked_entry *a = first, *b = second;
    return (a->count < b->count) - (a->count > b->count);
}

static struct cell ranking_cell(const struct table *table, size_t row, size_t column)
{
    const struct ranking *ranking = (const struct ranking *)table;
    const struct ranked_entry *ranked = &ranking->entries[row];
    /* Sorted entries are scattered over memory, and tables are read from the top. */
    __builtin_prefetch(ranking->entries[MIN(row + 4, table->row_count - 1)].entry);
    switch (column) {
    case 0:
        return cell_number(ranked->count / ranking->total);
    case 1:
        return cell_number(ranked->samples);
    case 2:
        return cell_text(ranked->entry->symbol);
    default:
        return cell_text(ranked->entry->object);
    }
}

struct ranking *ranking_new(const struct profile *profile, const struct row *row)
{
    static const char *const columns[] = {"share", "samples", "symbol", "object", NULL};
    struct ranking *ranking = g_new(struct ranking, 1);
    *ranking = (struct ranking){.table = {.column_count = G_N_ELEMENTS(columns) - 1,
                                          .columns = columns,
                                          .cell = ranking_cell},
                                .entries = g_new(struct ranked_entry, profile->entries->len + 1)};
    for (size_t i = 0; i < profile->entries->len; i++) {
        const struct profile_entry *entry = profile_entry(profile, i);
        const long double count = count_of(profile, entry, row);
        if (count > 0) {
            ranking->entries[ranking->table.row_count++] = (struct ranked_entry){
                entry, count, profile->is_sampled ? entry->counts[SAMPLED_SAMPLES] : count};
            ranking->total += count;
        }
    }
    /* Names are compared while they are still in the order of memory; the second sort is stable. */
    qsort(ranking->entries, ranking->table.row_count, sizeof *ranking->entries, by_name);
    g_qsort_with_data(ranking->entries, (int)ranking->table.row_count, sizeof *ranking->entries,
                      largest_first, NULL);
    return ranking;
}

void ranking_free(struct ranking *ranking)
{
    g_free(ranking->entries);
    g_free(ranking);
}
