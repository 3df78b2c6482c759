/* The page with the flame graph. */
#include "backend/export/group_label.h"
#include "base/number.h"
#include "tui/views/hot/hot.h"
#include "tui/widgets/flame_graph.h"
#include "tui/widgets/paragraph.h"

#include <math.h>

enum {
    KERNEL_SERIES = 3, /* orange in the built-in themes, as in other flame graphs */
    /* Where there is both running and waiting, the colours tell those apart, and not objects. */
    RUNNING_SERIES = KERNEL_SERIES,
    WAITING_SERIES = 0,
    LEAST_LABEL_WIDTH = 3,
    /* The heights from which there is room for each. */
    STATUS_FROM = 3,
    DETAIL_FROM = 14
};

/* How a node stands to the search, as bits. */
enum node_match {
    MATCHES = 1,
    IS_BELOW_MATCH = 2,
    HAS_MATCH_BELOW = 4
};

struct flame_page {
    struct hot_page page;
    struct flame_graph graph;
    struct code_group first; /* where the cursor starts, unless its symbol is NULL */
    GHashTable *series;      /* each object's colour + 1, by its kept name */
    uint8_t *matches;        /* by node; NULL without a search */
    long double matched;     /* the total of the stacks that have a match */
    long double *waiting;    /* as call_tree_waiting gives it */
};

static const struct call_tree *tree_of(const struct flame_page *flame)
{
    return flame->page.result->ranking->tree;
}

static const struct code_group *group_of(const struct flame_page *flame, uint32_t node)
{
    const struct call_tree *tree = tree_of(flame);
    return node == CALL_ROOT ? NULL : call_tree_group(tree, call_tree_node(tree, node)->group);
}

static const struct code_group *chosen(struct hot_page *page)
{
    const struct flame_page *flame = (struct flame_page *)page;
    return group_of(flame, flame->graph.cursor);
}

static void find_matches(struct flame_page *flame)
{
    const struct call_tree *tree = tree_of(flame);
    const char *search = flame->page.hot->view.query;
    g_clear_pointer(&flame->matches, g_free);
    flame->matched = 0;
    if (!*search) {
        return;
    }
    g_autofree bool *by_group = g_new(bool, tree->groups->len + 1);
    for (guint i = 0; i < tree->groups->len; i++) {
        by_group[i] = hot_matches(search, call_tree_group(tree, i));
    }
    uint8_t *matches = flame->matches = g_new0(uint8_t, tree->nodes->len);
    /* Both passes read the nodes in the order of memory, and need no branch for a match. */
    const struct call_node *nodes = call_tree_node(tree, CALL_ROOT);
    const uint32_t count = tree->nodes->len;
    long double matched = 0;
    for (uint32_t i = 1; i < count; i++) {
        const bool is_match = by_group[nodes[i].group] & (nodes[i].total > 0);
        const bool is_below = matches[nodes[i].parent];
        matches[i] = is_match * MATCHES | is_below * IS_BELOW_MATCH;
        matched += matches[i] == MATCHES ? nodes[i].total : 0;
    }
    for (uint32_t i = count - 1; i != CALL_ROOT; i--) {
        matches[nodes[i].parent] |= matches[i] & (MATCHES | HAS_MATCH_BELOW) ? HAS_MATCH_BELOW : 0;
    }
    flame->matched = matched;
}

static bool is_before(const struct call_tree *tree, uint32_t a, uint32_t b)
{
    const long double first = call_tree_node(tree, a)->total,
                      second = call_tree_node(tree, b)->total;
    return first != second ? first > second : a < b;
}

/* The match that follows `from` in the order of width, or comes before it; or CALL_ROOT. From
 * CALL_ROOT, it is the first or the last. */
static uint32_t find_next_match(const struct flame_page *flame, uint32_t from, bool forward)
{
    const struct call_tree *tree = tree_of(flame);
    uint32_t best = CALL_ROOT;
    for (uint32_t i = 1; flame->matches && i < tree->nodes->len; i++) {
        if ((flame->matches[i] & MATCHES) && i != from &&
            (from == CALL_ROOT || is_before(tree, from, i) == forward) &&
            (best == CALL_ROOT || is_before(tree, i, best) == forward)) {
            best = i;
        }
    }
    return best;
}

static void go_to_match(struct flame_page *flame, bool forward)
{
    const uint32_t cursor = flame->graph.cursor;
    const bool is_on_match = flame->matches && (flame->matches[cursor] & MATCHES);
    uint32_t node = find_next_match(flame, is_on_match ? cursor : CALL_ROOT, forward);
    node = node != CALL_ROOT ? node : find_next_match(flame, CALL_ROOT, forward);
    if (node != CALL_ROOT) {
        flame_graph_move_to(&flame->graph, node);
    } else {
        app_say(flame->page.hot->view.app, flame->matches ? "Nothing matches" : "/ searches first");
    }
}

static void go_to_first(struct flame_page *flame)
{
    const struct call_tree *tree = tree_of(flame);
    const struct code_group *group = hot_result_find(flame->page.result, &flame->first);
    const size_t index = group ? (size_t)(group - call_tree_group(tree, 0)) : 0;
    uint32_t best = CALL_ROOT;
    for (uint32_t i = 1; group && i < tree->nodes->len; i++) {
        if (call_tree_node(tree, i)->group == index && call_tree_node(tree, i)->total > 0 &&
            (best == CALL_ROOT || is_before(tree, i, best))) {
            best = i;
        }
    }
    /* It opens on the whole graph, so a frame too narrow for that leaves the cursor on a caller. */
    flame->graph.cursor = best;
}

static void follow(struct hot_page *page)
{
    struct flame_page *flame = (struct flame_page *)page;
    struct hot_result *old = NULL;
    if (hot_page_follow(page, page->query, &old)) {
        flame_graph_set_tree(&flame->graph, tree_of(flame));
        if (!old && flame->first.symbol) {
            go_to_first(flame);
        }
        find_matches(flame);
        g_free(flame->waiting);
        flame->waiting = call_tree_waiting(tree_of(flame));
        hot_result_unref(old);
    }
}

/* Each object has a colour, in a shade that changes from line to line. */
static enum role color_of(struct flame_page *flame, const struct code_group *group, int depth)
{
    const char *object = hot_keep(flame->page.hot, group->object);
    size_t series = GPOINTER_TO_SIZE(g_hash_table_lookup(flame->series, object));
    if (g_str_equal(object, "[kernel]")) {
        series = KERNEL_SERIES + 1;
    } else if (!series) {
        series = g_hash_table_size(flame->series) % (THEME_SERIES_COUNT - 1) + 1;
        series += series > KERNEL_SERIES;
        g_hash_table_insert(flame->series, (gpointer)object, GSIZE_TO_POINTER(series));
    }
    return role_shade(series - 1, (size_t)depth);
}

/* From 0 to 1; always 0 in a graph of only running or only waiting. */
static double waiting_share(const struct flame_page *flame, uint32_t node)
{
    const long double total = call_tree_node(tree_of(flame), node)->total;
    return flame->waiting && total > 0 ? (double)(flame->waiting[node] / total) : 0;
}

static bool mostly_waits(const struct flame_page *flame, uint32_t node)
{
    return waiting_share(flame, node) > 0.5;
}

static enum role color_of_time(bool is_waiting, int depth)
{
    return role_shade(is_waiting ? WAITING_SERIES : RUNNING_SERIES, (size_t)depth);
}

/* The larger of a frame's running and waiting comes first, with the label. */
static void draw_waiting(const struct flame_page *flame, const struct flame_cell *cell,
                         struct area area, enum role role)
{
    const bool waits = mostly_waits(flame, cell->node);
    const double share = waiting_share(flame, cell->node);
    const struct area smaller =
        area_take_right(&area, (int)lround(MIN(share, 1 - share) * area.width));
    const bool has_color = role == color_of_time(waits, cell->depth);
    const enum role other = has_color ? color_of_time(!waits, cell->depth) : role;
    if (has_color) {
        draw_fill(smaller, other, ' ');
    }
    draw_fill(waits ? area : smaller, waits ? role : other, '~');
}

static void put_label(struct area *line, enum role role, const struct code_group *group)
{
    g_autofree char *label = group ? group_label(group) : g_strdup("all");
    g_autofree char *text = hot_shorten(label, line->width);
    draw_put(line, role, text);
}

static enum role role_of(struct flame_page *flame, const struct flame_cell *cell)
{
    const struct code_group *group = group_of(flame, cell->node);
    if (cell->node == flame->graph.cursor) {
        return ROLE_CURSOR;
    }
    if (flame->matches && !(flame->matches[cell->node] & MATCHES)) {
        return ROLE_DIM;
    }
    if (!group || (cell->is_above_zoom && !flame->matches)) {
        return ROLE_DIM;
    }
    if (flame->page.result->changes && !flame->matches) {
        const int sign = hot_change_sign(hot_change_of(flame->page.result, group));
        return sign > 0 ? ROLE_RISEN : sign < 0 ? ROLE_FALLEN : ROLE_TEXT;
    }
    if (flame->waiting) {
        return color_of_time(mostly_waits(flame, cell->node), cell->depth);
    }
    return hot_name_role(group) == ROLE_WARNING && !flame->matches
               ? ROLE_WARNING
               : color_of(flame, group, cell->depth);
}

/* Whether a match is below the node, in a callee that has no cell of its own. */
static bool hides_match(const struct flame_page *flame, const struct flame_cell *rest)
{
    const struct call_tree *tree = tree_of(flame);
    if (!flame->matches || !(flame->matches[rest->node] & HAS_MATCH_BELOW)) {
        return false;
    }
    for (uint32_t at = call_tree_node(tree, rest->node)->first_child; at;
         at = call_tree_node(tree, at)->next_sibling) {
        if ((flame->matches[at] & (MATCHES | HAS_MATCH_BELOW)) &&
            call_tree_node(tree, at)->total < rest->least) {
            return true;
        }
    }
    return false;
}

static void draw_cell(const struct flame_cell *cell, struct area area, void *context)
{
    struct flame_page *flame = context;
    if (cell->is_rest) {
        const bool is_lit = hides_match(flame, cell);
        draw_fill(area, is_lit ? ROLE_ACCENT : ROLE_TRACK, is_lit ? L'▒' : L'░');
        return;
    }
    const struct code_group *group = group_of(flame, cell->node);
    const enum role role = role_of(flame, cell);
    const int width = area.width;
    /* Where a frame has no colour, a faint background and dots show how far it reaches. */
    area.backdrop = role < ROLE_TRACK ? ROLE_PHASE + cell->depth % 2 * 2 : ROLE_TEXT;
    draw_fill(area, role < ROLE_TRACK ? ROLE_TRACK : role, role < ROLE_TRACK ? L'·' : ' ');
    if (flame->waiting) {
        draw_waiting(flame, cell, area, role);
    }
    const int sign = hot_change_sign(hot_change_of(flame->page.result, group));
    draw_put(&area, role, role == ROLE_CURSOR ? "▸" : "▏");
    draw_put(&area, role, mostly_waits(flame, cell->node) ? "~" : "");
    draw_put(&area, role, sign > 0 ? "▲" : sign < 0 ? "▼" : "");
    if (width >= LEAST_LABEL_WIDTH) {
        put_label(&area, role, group);
    }
    char text[NUMBER_SIZE];
    const char *share = hot_label_share(text, call_tree_node(tree_of(flame), cell->node)->total,
                                        flame->page.result->ranking->total);
    if (area.width >= draw_width(share) + 3) {
        draw_format(&area, role, "  %s ", share);
    }
}

static void draw_status(const struct flame_page *flame, struct area line)
{
    const struct call_tree *tree = tree_of(flame);
    const struct call_node *node = call_tree_node(tree, flame->graph.cursor);
    const struct code_group *group = group_of(flame, flame->graph.cursor);
    const long double all = flame->page.result->ranking->total;
    char text[NUMBER_SIZE];
    if (flame->matches) {
        g_autofree char *matched =
            flame->matched > 0
                ? g_strconcat(" ", hot_label_share(text, flame->matched, all), " match", NULL)
                : g_strdup(" no match");
        draw_text(area_take_right(&line, draw_width(matched)), ROLE_ACCENT, matched);
    }
    draw_put(&line, ROLE_VALUE, hot_label_share(text, node->total, all));
    draw_put(&line, ROLE_DIM, " total  ");
    if (node->own > 0 && line.width > 4 * HOT_SHARE_WIDTH) {
        draw_put(&line, ROLE_VALUE, hot_label_share(text, node->own, all));
        draw_put(&line, ROLE_DIM, " own  ");
    }
    if (flame->waiting && line.width > 4 * HOT_SHARE_WIDTH) {
        draw_put(&line, ROLE_VALUE,
                 hot_label_share(text, flame->waiting[flame->graph.cursor], all));
        draw_put(&line, ROLE_DIM, " waiting (~)  ");
    }
    const struct group_change *change = hot_change_of(flame->page.result, group);
    if (change) {
        draw_format(&line, hot_change_sign(change) ? ROLE_ACCENT : ROLE_DIM, "%s %s  ",
                    hot_label_change(text, change), hot_label_verdict(change));
    }
    put_label(&line, ROLE_TEXT, group);
}

static void draw(struct hot_page *page, struct area area)
{
    struct flame_page *flame = (struct flame_page *)page;
    if (!tree_of(flame)->has_whole_stacks) {
        paragraph_draw_centered(area, ROLE_TEXT,
                                "A flame graph needs whole stacks, which these counts lack. Enter "
                                "on a function of the table shows the calls that are known.");
        return;
    }
    const bool is_roomy = area.height >= DETAIL_FROM;
    struct area detail = area_inset(area_take_bottom(&area, is_roomy), 1);
    const struct area status = area_inset(area_take_bottom(&area, area.height >= STATUS_FROM), 1);
    draw_rule(area_take_bottom(&area, is_roomy), "");
    flame_graph_draw(&flame->graph, area_inset(area, area.width > 2));
    draw_status(flame, status);
    g_autofree char *description = chosen(page) ? hot_describe(chosen(page)) : NULL;
    draw_text(detail, ROLE_DIM,
              description ? description
                          : "A frame is as wide as its share, and what it calls is below it");
}

static bool act(struct hot_page *page, const struct key_input *input)
{
    struct flame_page *flame = (struct flame_page *)page;
    struct flame_graph *graph = &flame->graph;
    if (!tree_of(flame)->has_whole_stacks) {
        return false;
    }
    if (input->action == ACTION_OPEN && graph->cursor != graph->zoom) {
        flame_graph_zoom(graph, graph->cursor);
    } else if (input->action == ACTION_BACK && graph->zoom != CALL_ROOT) {
        flame_graph_zoom(graph, CALL_ROOT);
    } else if (input->action == ACTION_NEXT || input->action == ACTION_PREVIOUS) {
        go_to_match(flame, input->action == ACTION_NEXT);
    } else if (input->action == ACTION_SCOPE_KIND) {
        hot_page_regroup(page);
        app_say(page->hot->view.app, "By %s", profile_key_name(page->query.key));
    } else {
        return flame_graph_act(graph, input);
    }
    return true;
}

static void search(struct hot_page *page)
{
    find_matches((struct flame_page *)page);
}

static struct table *make_table(struct hot_page *page)
{
    return table_copy(&page->result->ranking->table);
}

static void free_page(struct hot_page *page)
{
    struct flame_page *flame = (struct flame_page *)page;
    flame_graph_clear(&flame->graph);
    g_hash_table_unref(flame->series);
    g_free(flame->matches);
    g_free(flame->waiting);
    g_free(flame);
}

struct hot_page *hot_flame_new(struct hot *hot, struct hot_query query,
                               const struct code_group *first)
{
    static const struct hot_page_ops ops = {
        WHEN_FLAME | WHEN_GROUPED, follow, draw, act, search, chosen, make_table, free_page};
    struct flame_page *flame = g_new(struct flame_page, 1);
    *flame = (struct flame_page){.page = {.ops = &ops, .hot = hot, .query = query},
                                 .graph = {.draw_cell = draw_cell, .context = flame},
                                 .series = g_hash_table_new(NULL, NULL)};
    if (first) {
        flame->first = hot_keep_group(hot, first);
        if (first->key != query.key && query.key == KEY_OF_FUNCTION) {
            flame->first = hot_function_of(hot, first);
        }
    }
    return &flame->page;
}
