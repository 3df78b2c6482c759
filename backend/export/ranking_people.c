#include "backend/export/ranking_people.h"

#include "backend/export/group_label.h"

#include "backend/export/table_text.h"
#include "base/number.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    ROWS_WITH_CALLERS = 5,
    MOST_CHAINS = 3,  /* below one row */
    MOST_CALLERS = 5, /* that a chain names */
    MOST_STEPS = 32,  /* that it follows */
    METRIC_WIDTH = 7,
    LEAST_OBJECT_WIDTH = 16,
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

static const struct code_group *group_of(const struct call_tree *tree, const GArray *climbs)
{
    return call_tree_group(
        tree, call_tree_node(tree, g_array_index(climbs, struct climb, 0).node)->group);
}

static bool is_in_c_library(const struct code_group *group)
{
    const char *object = place_short_name(group->object);
    return g_str_has_prefix(object, "libc.so") || g_str_has_prefix(object, "ld-musl-");
}

/* Takes the largest chain of callers out of `climbs`, and names as many as fit in `room`, the first
 * in any case. Further ones without a name are "...". Of the C library it names only the function
 * that was called from outside, so that there is room for the caller. Returns the count that came
 * that whole way. */
static long double take_chain(const struct call_tree *tree, GArray *climbs, GString *chain,
                              size_t room)
{
    long double count = 0, next_count = 0;
    GArray *callers = take_main_caller(tree, climbs, &next_count);
    const char *joint = "";
    for (size_t step = 0, named = 0; step < MOST_STEPS && named < MOST_CALLERS &&
                                     callers->len > 0 && next_count >= MAIN_CALLER_PART * count;
         step++) {
        const struct code_group *caller = group_of(tree, callers);
        g_autofree char *label = group_label(caller);
        const long double caller_count = next_count;
        GArray *next = take_main_caller(tree, callers, &next_count);
        g_array_unref(callers);
        callers = next;
        if (callers->len > 0 && next_count >= MAIN_CALLER_PART * caller_count &&
            is_in_c_library(caller) && is_in_c_library(group_of(tree, callers))) {
            continue;
        }
        if (named > 0 && place_is_unnamed(caller->symbol)) {
            joint = " < ... < ";
        } else if (named == 0 || chain->len + strlen(joint) + strlen(label) <= room) {
            text_append_escaped(g_string_append(chain, joint), label);
            count = caller_count;
            joint = " < ";
            named++;
        } else {
            break;
        }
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

/* Where its own count came from. */
static void append_chains(GString *out, const struct ranking *ranking,
                          const struct code_group *group, size_t width)
{
    const size_t used = strlen("    100.0 % from ");
    g_autoptr(GArray) climbs = climbs_of(ranking->tree, group);
    for (size_t i = 0; i < MOST_CHAINS; i++) {
        g_autoptr(GString) chain = g_string_new(NULL);
        const long double count =
            take_chain(ranking->tree, climbs, chain, width ? number_excess(width, used) : SIZE_MAX);
        if (count < LEAST_CHAIN_SHARE * ranking->total) {
            return;
        }
        g_string_append_printf(out, "    %s from %s\n", share_cell(ranking, count).text,
                               chain->str);
    }
}

/* Without whole stacks, only the direct callers are known, and only of the total. */
static void append_direct_callers(GString *out, const struct ranking *ranking,
                                  const struct code_group *group)
{
    g_autoptr(GArray) calls = call_tree_calls(ranking->tree, group, CALLERS);
    for (guint i = 0; i < MIN(calls->len, MOST_CHAINS); i++) {
        const struct call *call = &g_array_index(calls, struct call, i);
        if (call->other != group && call->total >= LEAST_CHAIN_SHARE * ranking->total) {
            g_autofree char *label = group_label(call->other);
            g_string_append_printf(out, "    %s in total from ",
                                   share_cell(ranking, call->total).text);
            text_append_escaped(out, label);
            g_string_append_c(out, '\n');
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

/* On a terminal it gets a fifth of the width, so that the symbol after it has room. */
static char *short_object(const char *object, size_t width)
{
    g_autofree char *name = g_utf8_make_valid(place_short_name(object), -1);
    const long room = (long)MAX(width / 5, LEAST_OBJECT_WIDTH);
    if (width == 0 || g_utf8_strlen(name, -1) <= room) {
        return g_strdup(place_short_name(object));
    }
    g_autofree char *start = g_utf8_substring(name, 0, room - 3);
    return g_strconcat(start, "...", NULL);
}

static void add_names(struct table *table, const struct code_group *group, size_t width)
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
    g_autofree char *object = short_object(group->object, width);
    table_add(table, cell_text(key == KEY_OF_OBJECT ? group->object : object));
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

static struct table *make_table(const struct ranking *ranking, bool has_callers, size_t count,
                                size_t width)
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
        add_names(table, group, width);
    }
    return table;
}

void ranking_people_append(GString *out, const struct ranking *ranking, bool with_stacks,
                           size_t count, size_t width)
{
    const enum profile_key key = ranking->tree->key;
    const bool has_callers = with_stacks && key != KEY_OF_THREAD && key != KEY_OF_NAME;
    struct table *table = make_table(ranking, has_callers, count, width);
    g_autoptr(GString) text = g_string_new(NULL);
    table_text_append(text, table, FORMAT_TABLE, width);
    table_free(table);
    const char *rest = text->str, *next = strchr(rest, '\n') + 1;
    for (size_t i = 0; has_callers && i < MIN(count, ROWS_WITH_CALLERS); i++, rest = next) {
        next = strchr(next, '\n') + 1;
        g_string_append_len(out, rest, next - rest);
        if (ranking->tree->has_whole_stacks) {
            append_chains(out, ranking, ranking->groups[i], width);
        } else {
            append_direct_callers(out, ranking, ranking->groups[i]);
        }
    }
    g_string_append(out, rest);
}
