#include "backend/export/ranking_people.h"

#include "backend/export/group_label.h"

#include "base/number.h"

#include <inttypes.h>
#include <math.h>

enum {
    ROWS_WITH_CALLERS = 5,
    MOST_CHAINS = 3,  /* below one row */
    MOST_CALLERS = 4, /* in one chain */
    METRIC_WIDTH = 7,
};
#define LEAST_CHAIN_SHARE 0.01L
/* A chain goes on to the next caller while that keeps so much of its count. */
#define MAIN_CALLER_PART 0.9L

/* A count on its way from the node that owns it towards the root. */
struct climb {
    uint32_t node;
    long double count;
};

static struct cell share_cell(const struct ranking *ranking, long double count)
{
    static char text[sizeof "100.0 %"];
    g_snprintf(text, sizeof text, "%5.1Lf %%", 100 * count / ranking->total);
    return cell_text(text);
}

/* Moves the climbs whose caller has the most of their count from `climbs` to the result, where they
 * are at that caller. It is empty if all are at their roots. */
static GArray *take_main_caller(const struct call_tree *tree, GArray *climbs, long double *count)
{
    g_autofree long double *sums = g_new0(long double, tree->groups->len);
    uint32_t largest = 0;
    for (guint i = 0; i < climbs->len; i++) {
        const struct climb *climb = &g_array_index(climbs, struct climb, i);
        const uint32_t parent = call_tree_node(tree, climb->node)->parent;
        if (parent != CALL_ROOT) {
            const uint32_t group = call_tree_node(tree, parent)->group;
            sums[group] += climb->count;
            largest = sums[group] > sums[largest] ? group : largest;
        }
    }
    *count = sums[largest];
    GArray *taken = g_array_new(false, false, sizeof(struct climb));
    for (guint i = climbs->len; i-- > 0;) {
        struct climb climb = g_array_index(climbs, struct climb, i);
        climb.node = call_tree_node(tree, climb.node)->parent;
        if (climb.node != CALL_ROOT && call_tree_node(tree, climb.node)->group == largest) {
            g_array_append_val(taken, climb);
            g_array_remove_index_fast(climbs, i);
        }
    }
    return taken;
}

static void append_caller(GString *chain, const struct call_tree *tree, const GArray *climbs)
{
    const uint32_t node = g_array_index(climbs, struct climb, 0).node;
    g_autofree char *label = group_label(call_tree_group(tree, call_tree_node(tree, node)->group));
    g_string_append_printf(chain, "%s%s", chain->len ? " < " : "", label);
}

/* Takes the largest chain of callers out of `climbs`. Returns the count that came that whole way.
 */
static long double take_chain(const struct call_tree *tree, GArray *climbs, GString *chain)
{
    long double count = 0, next_count = 0;
    GArray *callers = take_main_caller(tree, climbs, &next_count);
    for (size_t depth = 0;
         depth < MOST_CALLERS && callers->len > 0 && next_count >= MAIN_CALLER_PART * count;
         depth++) {
        count = next_count;
        append_caller(chain, tree, callers);
        GArray *next = take_main_caller(tree, callers, &next_count);
        g_array_unref(callers);
        callers = next;
    }
    g_array_unref(callers);
    return count;
}

/* A function that calls itself is not named as its own caller. */
static GArray *climbs_of(const struct call_tree *tree, const struct code_group *group)
{
    GArray *climbs = g_array_new(false, false, sizeof(struct climb));
    g_autofree uint32_t *outermost = g_new0(uint32_t, tree->nodes->len);
    for (uint32_t i = CALL_ROOT + 1; i < tree->nodes->len; i++) {
        const struct call_node *node = call_tree_node(tree, i);
        if (call_tree_group(tree, node->group) == group) {
            outermost[i] = outermost[node->parent] ? outermost[node->parent] : i;
            g_array_append_vals(climbs, &(struct climb){outermost[i], node->own}, 1);
        }
    }
    return climbs;
}

static void add_note(struct table *table, const char *text)
{
    for (size_t column = 0; column + 1 < table->column_count; column++) {
        table_add(table, cell_text(NULL));
    }
    table_add(table, cell_text(text));
}

/* Where its own count came from. */
static void add_chains(struct table *table, const struct ranking *ranking,
                       const struct code_group *group)
{
    g_autoptr(GArray) climbs = climbs_of(ranking->tree, group);
    for (size_t i = 0; i < MOST_CHAINS; i++) {
        g_autoptr(GString) chain = g_string_new(NULL);
        const long double count = take_chain(ranking->tree, climbs, chain);
        if (count < LEAST_CHAIN_SHARE * ranking->total) {
            return;
        }
        g_autofree char *text =
            g_strdup_printf("%s from %s", share_cell(ranking, count).text, chain->str);
        add_note(table, text);
    }
}

/* Without whole stacks, only the direct callers are known, and only of the total. */
static void add_direct_callers(struct table *table, const struct ranking *ranking,
                               const struct code_group *group)
{
    g_autoptr(GArray) calls = call_tree_calls(ranking->tree, group, CALLERS);
    for (guint i = 0; i < MIN(calls->len, MOST_CHAINS); i++) {
        const struct call *call = &g_array_index(calls, struct call, i);
        if (call->other != group && call->total >= LEAST_CHAIN_SHARE * ranking->total) {
            g_autofree char *label = group_label(call->other);
            g_autofree char *text = g_strdup_printf("%s in total from %s",
                                                    share_cell(ranking, call->total).text, label);
            add_note(table, text);
        }
    }
}

/* Of each group's own code; a file has those with callees too. */
static size_t count_own_metrics(const struct ranking *ranking)
{
    size_t count = 0;
    while (count < ranking->metric_count && !ranking->metrics[count].with_callees) {
        count++;
    }
    return count;
}

static void add_metrics(struct table *table, const struct ranking *ranking,
                        const struct code_group *group)
{
    for (size_t i = 0; i < count_own_metrics(ranking); i++) {
        const struct row *row = ranking->metrics[i].row;
        const long double number = ranking_value(ranking, group, i).number;
        char text[NUMBER_SIZE] = "-", padded[2 * NUMBER_SIZE];
        if (!isnan(number)) {
            (row->is_count ? number_print_short : number_print_ratio)(text, number, row->unit);
        }
        g_snprintf(padded, sizeof padded, "%*s", METRIC_WIDTH, text);
        table_add(table, cell_text(padded));
    }
}

static void add_names(struct table *table, const struct code_group *group)
{
    const enum profile_key key = group->key;
    if (key == KEY_OF_THREAD) {
        table_add(table, group->pid ? cell_number(group->pid) : cell_text(NULL));
        table_add(table, group->tid ? cell_number(group->tid) : cell_text(NULL));
    }
    if (key == KEY_OF_THREAD || key == KEY_OF_NAME) {
        table_add(table, cell_text(group->name));
        return;
    }
    table_add(table,
              cell_text(key == KEY_OF_OBJECT ? group->object : place_short_name(group->object)));
    if (key == KEY_OF_ADDRESS) {
        g_autofree char *address = g_strdup_printf("0x%" PRIx64, group->address);
        table_add(table, cell_text(group->address ? address : NULL));
    }
    if (key == KEY_OF_LINE || key == KEY_OF_ADDRESS) {
        g_autofree char *line =
            g_strdup_printf("%s:%u", place_short_name(group->file), group->line);
        table_add(table, cell_text(group->line ? line : NULL));
    }
    if (key != KEY_OF_OBJECT) {
        g_autofree char *label = key == KEY_OF_FUNCTION && *group->file ? group_label(group) : NULL;
        table_add(table, cell_text(label ? label : group->symbol));
    }
}

struct table *ranking_people_table(const struct ranking *ranking, bool with_stacks, size_t count)
{
    const enum profile_key key = ranking->tree->key;
    /* The longest name comes last, where it does no harm. */
    static const char *const names[PROFILE_KEY_COUNT] = {[KEY_OF_FUNCTION] = "object symbol",
                                                         [KEY_OF_LINE] = "object line symbol",
                                                         [KEY_OF_ADDRESS] =
                                                             "object address line symbol",
                                                         [KEY_OF_OBJECT] = "object",
                                                         [KEY_OF_THREAD] = "pid tid name",
                                                         [KEY_OF_NAME] = "name"};
    const bool has_callers = with_stacks && key != KEY_OF_THREAD && key != KEY_OF_NAME;
    g_auto(GStrv) last_columns = g_strsplit(names[key], " ", -1);
    g_autoptr(GStrvBuilder) header = g_strv_builder_new();
    g_strv_builder_add_many(header, has_callers ? "    own" : "share",
                            has_callers ? "  total" : NULL, NULL);
    g_strv_builder_add(header, "samples");
    for (size_t i = 0; i < count_own_metrics(ranking); i++) {
        g_autofree char *name = g_strdup_printf("%*s", METRIC_WIDTH, ranking->metrics[i].name);
        g_strv_builder_add(header, name);
    }
    g_strv_builder_addv(header, (const char **)last_columns);
    g_auto(GStrv) columns = g_strv_builder_end(header);
    struct table *table = table_new((const char *const *)columns);
    for (size_t i = 0; i < count; i++) {
        const struct code_group *group = ranking->groups[i];
        table_add(table, share_cell(ranking, group->own));
        if (has_callers) {
            table_add(table, share_cell(ranking, group->total));
        }
        table_add(table, cell_number(group->samples));
        add_metrics(table, ranking, group);
        add_names(table, group);
        if (has_callers && i < ROWS_WITH_CALLERS) {
            (ranking->tree->has_whole_stacks ? add_chains : add_direct_callers)(table, ranking,
                                                                                group);
        }
    }
    return table;
}
