#include "backend/export/folded.h"

#include "backend/export/field.h"
#include "backend/export/group_label.h"
#include "base/text.h"

#include <string.h>

/* Readers take a number after a space, at the end of the last frame, for a first count. */
static char *find_space_before_number(const GString *name)
{
    char *space = strrchr(name->str, ' ');
    return space && !space[1 + strspn(space + 1, "0123456789.")] ? space : NULL;
}

/* The format has no quoting, so what a reader would take apart is written as \xNN. Some readers
 * skip a line that starts with #. */
static char *frame_name(const struct code_group *group)
{
    g_autofree char *label = group_label(group);
    GString *name = g_string_new(NULL);
    text_append_escaped(name, *label ? label : UNKNOWN_NAME);
    g_string_replace(name, ";", "\\x3b", 0);
    const char *space = find_space_before_number(name);
    if (space) {
        const gssize at = space - name->str;
        g_string_insert(g_string_erase(name, at, 1), at, "\\x20");
    }
    if (name->str[0] == '#') {
        g_string_prepend(g_string_erase(name, 0, 1), "\\x23");
    }
    return g_string_free(name, false);
}

struct folded_line {
    char *stack;
    long double count;
};

static int by_stack(gconstpointer first, gconstpointer second)
{
    const struct folded_line *a = first, *b = second;
    return strcmp(a->stack, b->stack);
}

static char *join_frames(const struct call_tree *tree, uint32_t node, const GPtrArray *names)
{
    size_t size = 0;
    for (uint32_t at = node; at != CALL_ROOT; at = call_tree_node(tree, at)->parent) {
        size += strlen(names->pdata[call_tree_node(tree, at)->group]) + 1;
    }
    char *stack = g_malloc(size);
    for (uint32_t at = node; at != CALL_ROOT; at = call_tree_node(tree, at)->parent) {
        const char *name = names->pdata[call_tree_node(tree, at)->group];
        const size_t length = strlen(name);
        size -= length + 1;
        memcpy(stack + size, name, length + 1);
        stack[size + length] = at == node ? '\0' : ';';
    }
    return stack;
}

void folded_append(GString *out, const struct call_tree *tree)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < tree->groups->len; i++) {
        g_ptr_array_add(names, frame_name(call_tree_group(tree, i)));
    }
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct folded_line));
    for (uint32_t node = CALL_ROOT + 1; node < tree->nodes->len; node++) {
        const long double own = call_tree_node(tree, node)->own;
        if (own > 0) {
            g_array_append_vals(lines, &(struct folded_line){join_frames(tree, node, names), own},
                                1);
        }
    }
    g_array_sort(lines, by_stack);
    for (guint i = 0; i < lines->len; i++) {
        struct folded_line *line = &g_array_index(lines, struct folded_line, i);
        /* Functions of one name in two objects make equal lines. */
        if (i + 1 < lines->len && by_stack(line, line + 1) == 0) {
            line[1].count += line->count;
        } else {
            field_append_number(g_string_append_c(g_string_append(out, line->stack), ' '),
                                line->count);
            g_string_append_c(out, '\n');
        }
        g_free(line->stack);
    }
}
