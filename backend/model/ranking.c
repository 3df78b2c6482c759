#include "backend/model/ranking.h"

#include "backend/model/call_graph.h"
#include "backend/model/notice.h"

#include <inttypes.h>

#define PREFETCH_ROWS ((size_t)4)
#define LEAST_DOUBT 0.0005 /* of the whole: less does not show in a percentage with one decimal */

bool ranking_takes_row(const struct row *row)
{
    return row->is_count && row->formula;
}

static const struct row *first_count(const struct schema *schema)
{
    for (size_t i = 0; i < schema->rows->len; i++) {
        const struct row *row = schema_row(schema, i);
        if (schema_can_count(schema, row) && ranking_takes_row(row)) {
            return row;
        }
    }
    return NULL;
}

static void explain_lack(const struct schema *schema, GError **error)
{
    const struct row *only = schema->rows->len == 1 ? schema_row(schema, 0) : NULL;
    if (!only || schema_can_count(schema, only)) {
        error_failed(error, "there is no count to rank by");
    } else {
        error_failed(error, "%s: %s", only->name,
                     schema_reason(schema, only, schema_row_status(schema, only)));
    }
}

/* A ratio alone is ranked by the first counter, which is the instructions in Callgrind's files. */
static struct row *row_for_ratios(const struct schema *schema)
{
    bool has_number = false;
    for (size_t i = 0; i < schema->rows->len; i++) {
        has_number |= schema_can_count(schema, schema_row(schema, i));
    }
    for (size_t i = 0; has_number && i < schema->counters->len; i++) {
        if (status_has_number(schema_counter(schema, i)->status)) {
            return row_new_count(schema_counter(schema, i)->name, i);
        }
    }
    return NULL;
}

const struct schema *ranking_schema_new(const struct schema *schema, bool is_chosen, GError **error)
{
    const struct row *count = first_count(schema);
    struct row *first = count ? row_copy(count) : row_for_ratios(schema);
    if (!first) {
        explain_lack(schema, error);
        return NULL;
    }
    struct schema *ranked = schema_new(schema->core, schema->target);
    for (size_t i = 0; i < schema->counters->len; i++) {
        schema_copy_counter(ranked, schema_counter(schema, i));
    }
    g_ptr_array_add(ranked->rows, first);
    for (size_t i = 0; is_chosen && i < schema->rows->len; i++) {
        if (schema_row(schema, i) != count) {
            g_ptr_array_add(ranked->rows, row_copy(schema_row(schema, i)));
        }
    }
    return ranked;
}

static int by_name(const void *first, const void *second)
{
    return code_group_compare(*(const void *const *)first, *(const void *const *)second);
}

struct keyed_group {
    uint64_t key;
    const struct code_group *group;
};

/* The bits of a double that is not negative are in the order of its value. */
static uint64_t largest_first(long double count)
{
    const union {
        double real;
        uint64_t bits;
    } number = {(double)count};
    return ~number.bits;
}

/* A stable radix sort, since comparing would fetch each group from memory many times. */
static void sort_by_count(const struct code_group **groups, size_t count, bool by_total)
{
    g_autofree struct keyed_group *from = g_new(struct keyed_group, count + 1);
    g_autofree struct keyed_group *to = g_new(struct keyed_group, count + 1);
    uint64_t varying = 0;
    for (size_t i = 0; i < count; i++) {
        from[i] = (struct keyed_group){largest_first(by_total ? groups[i]->total : groups[i]->own),
                                       groups[i]};
        varying |= from[i].key ^ from[0].key;
    }
    for (unsigned shift = 0; shift < sizeof varying * CHAR_BIT; shift += CHAR_BIT) {
        if ((uint8_t)(varying >> shift) == 0) {
            continue;
        }
        size_t starts[UINT8_MAX + 2] = {0};
        for (size_t i = 0; i < count; i++) {
            starts[(uint8_t)(from[i].key >> shift) + 1]++;
        }
        for (size_t byte = 0; byte < UINT8_MAX; byte++) {
            starts[byte + 1] += starts[byte];
        }
        for (size_t i = 0; i < count; i++) {
            to[starts[(uint8_t)(from[i].key >> shift)]++] = from[i];
        }
        struct keyed_group *sorted = to;
        to = from;
        from = sorted;
    }
    for (size_t i = 0; i < count; i++) {
        groups[i] = from[i].group;
    }
}

static bool have_same_counts(const struct code_group *a, const struct code_group *b)
{
    return largest_first(a->own) == largest_first(b->own) &&
           largest_first(a->total) == largest_first(b->total);
}

/* By own count, then by total, then by name. Names are dear to compare, so only ties are. */
static void sort_groups(const struct code_group **groups, size_t count)
{
    bool is_by_name = true, has_callees = false;
    for (size_t i = 0; i < count; i++) {
        is_by_name = is_by_name && (i == 0 || code_group_compare(groups[i - 1], groups[i]) <= 0);
        has_callees |= groups[i]->total != groups[i]->own;
    }
    if (has_callees) {
        sort_by_count(groups, count, true);
    }
    sort_by_count(groups, count, false);
    for (size_t first = 0, end = 0; !is_by_name && first < count; first = end) {
        for (end = first + 1; end < count && have_same_counts(groups[first], groups[end]); end++) {
        }
        qsort(groups + first, end - first, sizeof(gpointer), by_name);
    }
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

struct cell ranking_name_cell(const struct code_group *group, enum ranking_column column)
{
    switch (column) {
    case RANKING_SYMBOL:
        return cell_text(group->symbol);
    case RANKING_OBJECT:
        return cell_text(group->object);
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

static struct cell ranking_cell(const struct table *table, size_t row, size_t column)
{
    const struct ranking *ranking = (const struct ranking *)table;
    const struct code_group *group = ranking->groups[row];
    /* Sorted groups are scattered over memory, and tables are read from the top. */
    if (column == 0 && row + 2 * PREFETCH_ROWS < table->row_count) {
        const struct code_group *later = ranking->groups[row + 2 * PREFETCH_ROWS];
        __builtin_prefetch(&later->symbol);
        __builtin_prefetch(&later->own);
        __builtin_prefetch(&later->samples);
        __builtin_prefetch(ranking->groups[row + PREFETCH_ROWS]->symbol);
    }
    if (column >= ranking->fixed_count) {
        return cell_number(ranking_value(ranking, group, column - ranking->fixed_count).number);
    }
    switch (ranking->columns[column]) {
    case RANKING_SHARE:
        return cell_number(group->own / ranking->total);
    case RANKING_SAMPLES:
        return cell_number(group->samples);
    case RANKING_TOTAL:
        return cell_number(group->total / ranking->total);
    default:
        return ranking_name_cell(group, ranking->columns[column]);
    }
}

const char *ranking_column_name(enum ranking_column column)
{
    static const char *const names[RANKING_COLUMN_COUNT] = {"share", "samples", "symbol", "object",
                                                            "total", "file",    "line",   "address",
                                                            "pid",   "tid",     "name"};
    return names[column];
}

bool ranking_key_has_column(enum profile_key key, enum ranking_column column)
{
    const bool has_line = key == KEY_OF_LINE || key == KEY_OF_ADDRESS;
    const bool is_there[RANKING_COLUMN_COUNT] = {[RANKING_FILE] = has_line,
                                                 [RANKING_LINE] = has_line,
                                                 [RANKING_ADDRESS] = key == KEY_OF_ADDRESS,
                                                 [RANKING_PID] = key == KEY_OF_THREAD,
                                                 [RANKING_TID] = key == KEY_OF_THREAD,
                                                 [RANKING_NAME] =
                                                     key == KEY_OF_THREAD || key == KEY_OF_NAME};
    return column <= RANKING_OBJECT || is_there[column];
}

static void choose_columns(struct ranking *ranking, enum profile_key key, bool with_totals)
{
    bool has_file = false;
    for (guint i = 0; key == KEY_OF_FUNCTION && i < ranking->tree->groups->len; i++) {
        has_file |= *call_tree_group(ranking->tree, i)->file != '\0';
    }
    for (enum ranking_column column = 0; column < RANKING_COLUMN_COUNT; column++) {
        if ((column == RANKING_TOTAL && with_totals) || (column == RANKING_FILE && has_file) ||
            ranking_key_has_column(key, column)) {
            ranking->columns[ranking->table.column_count] = column;
            ranking->column_names[ranking->table.column_count++] = ranking_column_name(column);
        }
    }
}

static void add_metrics(struct ranking *ranking, const struct schema *schema, bool with_callees)
{
    for (size_t i = 1; i < schema->rows->len; i++) {
        const struct row *row = schema_row(schema, i);
        char *name = g_strconcat(with_callees ? "total_" : "", row->name, NULL);
        ranking->metrics[ranking->metric_count++] =
            (struct ranking_metric){row, with_callees, name};
        ranking->column_names[ranking->table.column_count++] = name;
    }
}

struct ranking *ranking_new(const struct profile *profile, const struct profile_query *query,
                            bool with_totals)
{
    struct call_tree *tree = call_tree_new(profile, query);
    if (!tree) {
        return NULL;
    }
    const size_t row_count = query->schema ? query->schema->rows->len : 0;
    const char **names = g_new0(const char *, RANKING_COLUMN_COUNT + 2 * row_count + 1);
    struct ranking *ranking = g_new(struct ranking, 1);
    *ranking = (struct ranking){.table = {.columns = names, .cell = ranking_cell},
                                .metrics = g_new0(struct ranking_metric, 2 * row_count + 1),
                                .column_names = names,
                                .tree = tree,
                                .total = call_tree_node(tree, CALL_ROOT)->total,
                                .groups = g_new(const struct code_group *, tree->groups->len + 1)};
    choose_columns(ranking, query->key, with_totals);
    ranking->fixed_count = ranking->table.column_count;
    if (row_count > 1) {
        ranking->values = group_values_new(tree, profile, query->schema);
        add_metrics(ranking, query->schema, false);
        if (with_totals) {
            add_metrics(ranking, query->schema, true);
        }
    }
    for (guint i = 0; i < tree->groups->len; i++) {
        const struct code_group *group = call_tree_group(tree, i);
        if (group->key == query->key && (with_totals ? group->total : group->own) > 0) {
            ranking->groups[ranking->table.row_count++] = group;
        }
    }
    sort_groups(ranking->groups, ranking->table.row_count);
    return ranking;
}

void ranking_free(struct ranking *ranking)
{
    for (size_t i = 0; i < ranking->metric_count; i++) {
        g_free(ranking->metrics[i].name);
    }
    g_free(ranking->metrics);
    g_free(ranking->column_names);
    g_clear_pointer(&ranking->values, group_values_free);
    call_tree_free(ranking->tree);
    g_free(ranking->groups);
    g_free(ranking);
}

struct group_value ranking_value(const struct ranking *ranking, const struct code_group *group,
                                 size_t metric)
{
    g_assert(metric < ranking->metric_count);
    return group_values_get(ranking->values, group, ranking->metrics[metric].row,
                            ranking->metrics[metric].with_callees);
}

static void tell_of_open_totals(const struct ranking *ranking, GPtrArray *notices)
{
    enum {
        MAX_NAMED = 8
    };
    const struct call_tree *tree = ranking->tree;
    g_autofree struct total_range *ranges = call_graph_ranges(tree->graph, tree);
    g_autoptr(GString) list = g_string_new(NULL);
    size_t count = 0;
    for (size_t i = 0; i < ranking->table.row_count; i++) {
        const struct code_group *group = ranking->groups[i];
        const struct total_range range = ranges[group - call_tree_group(tree, 0)];
        if (range.most - range.least < LEAST_DOUBT * ranking->total || ++count > MAX_NAMED) {
            continue;
        }
        g_string_append_printf(list, "%s%s", count > 1 ? ", " : "",
                               *group->symbol ? group->symbol : group->object);
        if (group->line) {
            g_string_append_printf(list, ":%u", group->line);
        }
        g_string_append_printf(list, " has %.1Lf to %.1Lf %%", 100 * range.least / ranking->total,
                               100 * range.most / ranking->total);
    }
    if (count > MAX_NAMED) {
        g_string_append_printf(list, ", and %zu more are open", count - MAX_NAMED);
    }
    if (count > 0) {
        char *text = g_strconcat("some totals are only bounds, as Callgrind does not tell which "
                                 "calls were within each other: ",
                                 list->str, NULL);
        g_ptr_array_add(notices, notice_new(NOTICE_INCOMPLETE, NULL, text));
    }
}

void ranking_add_notices(const struct ranking *ranking, size_t row_count, GPtrArray *notices)
{
    if (ranking->tree->graph && ranking->columns[RANKING_TOTAL] == RANKING_TOTAL) {
        tell_of_open_totals(ranking, notices);
    }
    g_autoptr(GHashTable) said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t metric = 0; metric < ranking->metric_count; metric++) {
        const char *last = NULL;
        for (size_t i = 0; i < MIN(row_count, ranking->table.row_count); i++) {
            const char *reason = ranking_value(ranking, ranking->groups[i], metric).reason;
            if (!reason || reason == last) {
                continue;
            }
            last = reason;
            char *text =
                g_strdup_printf("%s is left empty: %s", ranking->metrics[metric].row->name, reason);
            if (g_hash_table_add(said, text)) {
                g_ptr_array_add(notices, notice_new(NOTICE_UNCOUNTED, NULL, g_strdup(text)));
            }
        }
    }
}
