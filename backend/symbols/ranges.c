#include "backend/symbols/ranges.h"

static int by_end(gconstpointer first, gconstpointer second, gpointer unused G_GNUC_UNUSED)
{
    const struct range *a = first, *b = second;
    return (a->end > b->end) - (a->end < b->end);
}

GTree *ranges_new(void)
{
    return g_tree_new_full(by_end, NULL, g_free, NULL);
}

struct range *ranges_next(GTree *ranges, uint64_t address)
{
    GTreeNode *node = g_tree_upper_bound(ranges, &(struct range){.end = address});
    return node ? g_tree_node_key(node) : NULL;
}

static void insert(GTree *ranges, struct range range)
{
    g_tree_insert(ranges, g_memdup2(&range, sizeof range), NULL);
}

void ranges_add(GTree *ranges, struct range range)
{
    if (range.start >= range.end) {
        return;
    }
    for (struct range *old; (old = ranges_next(ranges, range.start)) && old->start < range.end;) {
        struct range head = *old;
        head.end = range.start;
        if (old->end > range.end) {
            old->start = range.end;
        } else {
            g_tree_remove(ranges, old);
        }
        if (head.start < head.end) {
            insert(ranges, head);
        }
    }
    insert(ranges, range);
}

void ranges_add_all(GTree *ranges, GTree *others)
{
    for (GTreeNode *node = g_tree_node_first(others); node; node = g_tree_node_next(node)) {
        ranges_add(ranges, *(const struct range *)g_tree_node_key(node));
    }
}

struct range *ranges_find(GTree *ranges, uint64_t address)
{
    struct range *range = ranges_next(ranges, address);
    return range && range->start <= address ? range : NULL;
}
