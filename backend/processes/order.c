#include "backend/processes/order.h"

#include <math.h>

enum {
    NO_LINE = -1
};

/* Indexes of lines. */
struct tree_links {
    int parent, first_child, next_sibling;
    bool kept;
};

static struct process_line *line_at(const GArray *lines, int index)
{
    return &g_array_index(lines, struct process_line, index);
}

static int compare_lines(const void *first, const void *second, void *descending)
{
    const struct process_line *a = first, *b = second;
    const int missing = a->text ? 0 : !!isnan(a->number) - !!isnan(b->number);
    const int order = a->text ? g_ascii_strcasecmp(a->text, b->text)
                              : (a->number > b->number) - (a->number < b->number);
    if (missing || order) {
        return missing ? missing : descending ? -order : order;
    }
    return a->process->pid - b->process->pid;
}

void processes_sort(GArray *lines, bool descending)
{
    g_array_sort_with_data(lines, compare_lines, GINT_TO_POINTER(descending));
}

/* A parent is older than its child, so a PID that was reused during a scan makes no cycle. */
static bool is_older(const struct process *a, const struct process *b)
{
    return a->stat.start != b->stat.start ? a->stat.start < b->stat.start : a->pid < b->pid;
}

/* Gives links for each line, and one more entry at the end for the root of the tree. */
static struct tree_links *link_nodes(const GArray *lines)
{
    const int root = (int)lines->len;
    struct tree_links *nodes = g_new(struct tree_links, root + 1);
    g_autoptr(GHashTable) by_pid = g_hash_table_new(NULL, NULL);
    for (int i = 0; i <= root; i++) {
        nodes[i] = (struct tree_links){root, NO_LINE, NO_LINE, .kept = i == root};
        if (i < root) {
            g_hash_table_insert(by_pid, GINT_TO_POINTER(line_at(lines, i)->process->pid),
                                GINT_TO_POINTER(i + 1));
        }
    }
    for (int i = 0; i < root; i++) {
        const struct process *child = line_at(lines, i)->process;
        const int parent =
            GPOINTER_TO_INT(g_hash_table_lookup(by_pid, GINT_TO_POINTER(child->stat.parent))) - 1;
        if (parent != NO_LINE && is_older(line_at(lines, parent)->process, child)) {
            nodes[i].parent = parent;
        }
    }
    for (int i = 0; i < root; i++) {
        for (int up = i; line_at(lines, i)->matches && !nodes[up].kept; up = nodes[up].parent) {
            nodes[up].kept = true;
        }
    }
    for (int i = root - 1; i >= 0; i--) {
        if (nodes[i].kept) {
            nodes[i].next_sibling = nodes[nodes[i].parent].first_child;
            nodes[nodes[i].parent].first_child = i;
        }
    }
    return nodes;
}

void processes_make_tree(GArray *lines)
{
    const int root = (int)lines->len;
    g_autofree struct tree_links *nodes = link_nodes(lines);
    g_autoptr(GArray) sorted = g_array_copy(lines);
    g_array_set_size(lines, 0);
    for (int i = nodes[root].first_child; i != NO_LINE;) {
        struct process_line *line = line_at(sorted, i);
        if (nodes[i].parent != root) {
            const struct process_line *parent = line_at(sorted, nodes[i].parent);
            const bool continues =
                nodes[i].next_sibling != NO_LINE && parent->depth < PROCESS_BRANCH_LEVELS;
            line->branches = parent->branches | (continues ? UINT64_C(1) << parent->depth : 0);
            line->depth = parent->depth + 1;
        }
        g_array_append_vals(lines, line, 1);
        if (nodes[i].first_child != NO_LINE) {
            i = nodes[i].first_child;
            continue;
        }
        while (i != root && nodes[i].next_sibling == NO_LINE) {
            i = nodes[i].parent;
        }
        i = nodes[i].next_sibling;
    }
}
