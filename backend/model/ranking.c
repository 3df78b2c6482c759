#include "backend/model/ranking.h"

#include <string.h>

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

static long double samples_of(const struct profile *profile, const struct profile_entry *entry,
                              const struct row *row, long double count)
{
    if (profile_totals(profile)) {
        return profile_count(profile, entry, SAMPLED_SAMPLES);
    }
    if (!profile_keeps_samples(profile)) {
        return count;
    }
    long double samples = row ? 0 : profile_samples(profile, entry, 0);
    for (size_t i = 0; row && i < row->operand_count; i++) {
        samples += profile_samples(profile, entry, row->operands[i]);
    }
    return samples;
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
    *ranking =
        (struct ranking){.table = {.column_count = G_N_ELEMENTS(columns) - 1,
                                   .columns = columns,
                                   .cell = ranking_cell},
                         .entries = g_new(struct ranked_entry, profile_entry_count(profile) + 1)};
    for (size_t i = 0; i < profile_entry_count(profile); i++) {
        const struct profile_entry *entry = profile_entry(profile, i);
        const long double count = count_of(profile, entry, row);
        if (count > 0) {
            ranking->entries[ranking->table.row_count++] =
                (struct ranked_entry){entry, count, samples_of(profile, entry, row, count)};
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
