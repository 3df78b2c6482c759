#include "backend/model/ranking.h"

#include <inttypes.h>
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

static int by_name(const void *first, const void *second)
{
    const struct code_group *a = *(const void *const *)first, *b = *(const void *const *)second;
    int order = strcmp(a->symbol, b->symbol);
    order = order ? order : strcmp(a->object, b->object);
    order = order ? order : strcmp(a->name, b->name);
    order = order ? order : strcmp(a->file, b->file);
    order = order ? order : (a->line > b->line) - (a->line < b->line);
    order = order ? order : (a->address > b->address) - (a->address < b->address);
    return order ? order : a->tid - b->tid;
}

static int largest_first(const void *first, const void *second, void *context G_GNUC_UNUSED)
{
    const struct code_group *a = *(const void *const *)first, *b = *(const void *const *)second;
    const int order = (a->own < b->own) - (a->own > b->own);
    return order ? order : (a->total < b->total) - (a->total > b->total);
}

static struct cell known_number(long double number)
{
    return number > 0 ? cell_number(number) : cell_text(NULL);
}

static struct cell address_cell(uint64_t address)
{
    static char text[sizeof "0xffffffffffffffff"];
    g_snprintf(text, sizeof text, "0x%" PRIx64, address);
    return cell_text(address ? text : NULL);
}

static struct cell ranking_cell(const struct table *table, size_t row, size_t column)
{
    const struct ranking *ranking = (const struct ranking *)table;
    const struct code_group *group = ranking->groups[row];
    /* Sorted groups are scattered over memory, and tables are read from the top. */
    __builtin_prefetch(ranking->groups[MIN(row + 4, table->row_count - 1)]);
    switch (ranking->columns[column]) {
    case RANKING_SHARE:
        return cell_number(group->own / ranking->total);
    case RANKING_SAMPLES:
        return cell_number(group->samples);
    case RANKING_SYMBOL:
        return cell_text(group->symbol);
    case RANKING_OBJECT:
        return cell_text(group->object);
    case RANKING_TOTAL:
        return cell_number(group->total / ranking->total);
    case RANKING_FILE:
        return cell_text(group->file);
    case RANKING_LINE:
        return known_number(group->line);
    case RANKING_ADDRESS:
        return address_cell(group->address);
    case RANKING_PID:
        return known_number(group->pid);
    case RANKING_TID:
        return known_number(group->tid);
    default:
        return cell_text(group->name);
    }
}

static void choose_columns(struct ranking *ranking, enum profile_key key, bool with_totals)
{
    static const char *const names[RANKING_COLUMN_COUNT] = {"share", "samples", "symbol", "object",
                                                            "total", "file",    "line",   "address",
                                                            "pid",   "tid",     "name"};
    const bool has_line = key == KEY_OF_LINE || key == KEY_OF_ADDRESS;
    const bool is_there[RANKING_COLUMN_COUNT] = {[RANKING_TOTAL] = with_totals,
                                                 [RANKING_FILE] = has_line,
                                                 [RANKING_LINE] = has_line,
                                                 [RANKING_ADDRESS] = key == KEY_OF_ADDRESS,
                                                 [RANKING_PID] = key == KEY_OF_THREAD,
                                                 [RANKING_TID] = key == KEY_OF_THREAD,
                                                 [RANKING_NAME] =
                                                     key == KEY_OF_THREAD || key == KEY_OF_NAME};
    for (enum ranking_column column = 0; column < RANKING_COLUMN_COUNT; column++) {
        if (column <= RANKING_OBJECT || is_there[column]) {
            ranking->columns[ranking->table.column_count] = column;
            ranking->column_names[ranking->table.column_count++] = names[column];
        }
    }
}

struct ranking *ranking_new(const struct profile *profile, const struct profile_query *query,
                            bool with_totals)
{
    struct call_tree *tree = call_tree_new(profile, query);
    struct ranking *ranking = g_new(struct ranking, 1);
    *ranking = (struct ranking){.table = {.columns = ranking->column_names, .cell = ranking_cell},
                                .tree = tree,
                                .total = call_tree_node(tree, CALL_ROOT)->total,
                                .groups = g_new(const struct code_group *, tree->groups->len + 1)};
    choose_columns(ranking, query->key, with_totals);
    for (guint i = 0; i < tree->groups->len; i++) {
        const struct code_group *group = call_tree_group(tree, i);
        if (group->key == query->key && (with_totals ? group->total : group->own) > 0) {
            ranking->groups[ranking->table.row_count++] = group;
        }
    }
    /* Names are compared while they are still in the order of memory; the second sort is stable. */
    qsort(ranking->groups, ranking->table.row_count, sizeof(gpointer), by_name);
    g_qsort_with_data(ranking->groups, (int)ranking->table.row_count, sizeof(gpointer),
                      largest_first, NULL);
    return ranking;
}

void ranking_free(struct ranking *ranking)
{
    call_tree_free(ranking->tree);
    g_free(ranking->groups);
    g_free(ranking);
}
