#include "tui/views/region_tree.h"

#include "tui/widgets/search.h"

#include <math.h>
#include <string.h>

/* Indexes are into the sorted nodes. Node 0 is the root, so 0 also stands for none. */
struct node {
    struct region_line line;
    const char *path;
    size_t parent, first_child, next;
};

static int compare_nodes(const void *left, const void *right, void *context)
{
    const struct region_order *order = context;
    const struct node *a = left, *b = right;
    if (!a->path || !b->path) {
        return !b->path - !a->path;
    }
    if (isnan(a->line.level) != isnan(b->line.level)) {
        return isnan(a->line.level) ? 1 : -1;
    }
    const int sign = order->level
                         ? (a->line.level > b->line.level) - (a->line.level < b->line.level)
                         : g_ascii_strcasecmp(a->path, b->path);
    return order->descending ? -sign : sign;
}

/* A name may have a separator of its own, so the parent is the longest prefix that is a region. */
static void find_parent(struct node *node, GHashTable *by_path)
{
    g_autofree char *prefix = g_strdup(node->path);
    for (char *end; !node->parent && (end = strrchr(prefix, REGION_SEPARATOR));) {
        *end = '\0';
        node->parent = GPOINTER_TO_SIZE(g_hash_table_lookup(by_path, prefix));
        node->line.name_start = node->parent ? (size_t)(end + 1 - prefix) : 0;
    }
}

static void link_nodes(struct node *nodes, size_t count, bool is_flat)
{
    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 1; i < count && !is_flat; i++) {
        g_hash_table_insert(by_path, (char *)nodes[i].path, GSIZE_TO_POINTER(i));
    }
    for (size_t i = count - 1; i > 0; i--) {
        find_parent(&nodes[i], by_path);
        nodes[i].next = nodes[nodes[i].parent].first_child;
        nodes[nodes[i].parent].first_child = i;
    }
}

void region_tree_build(GArray *lines, const struct history *history, struct region_order order)
{
    g_autoptr(GArray) all = g_array_new(false, true, sizeof(struct node));
    g_array_set_size(all, 1);
    for (size_t i = 1; i < history_scope_count(history); i++) {
        const struct scope *scope = history_scope(history, i);
        if (scope->kind == SCOPE_REGION && history_has_scope(history, i) &&
            search_matches(order.query, (const char *[]){scope->name, NULL})) {
            const double level = order.level ? order.level(history, i, order.context) : 0;
            g_array_append_val(all,
                               ((struct node){{.scope = i, .level = level}, .path = scope->name}));
        }
    }
    g_array_sort_with_data(all, compare_nodes, &order);
    struct node *nodes = &g_array_index(all, struct node, 0);
    link_nodes(nodes, all->len, *order.query);
    nodes[0].line.depth = -1;
    g_array_set_size(lines, 0);
    for (size_t i = nodes[0].first_child; i > 0;) {
        struct region_line *line = &nodes[i].line;
        line->depth = nodes[nodes[i].parent].line.depth + 1;
        line->has_children = nodes[i].first_child > 0;
        line->is_closed = line->has_children && g_hash_table_contains(order.closed, nodes[i].path);
        g_array_append_vals(lines, line, 1);
        if (line->has_children && !line->is_closed) {
            i = nodes[i].first_child;
            continue;
        }
        while (i > 0 && !nodes[i].next) {
            i = nodes[i].parent;
        }
        i = nodes[i].next;
    }
}
