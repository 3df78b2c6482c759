#include "backend/export/folded.h"

#include "backend/export/field.h"
#include "backend/export/group_label.h"
#include "base/text.h"

#include <stdlib.h>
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

/* What a node adds to lines: its name, and then either the line's end or its callees. */
struct line_part {
    uint32_t node;
    uint32_t rank; /* of that text among all such; see rank_names */
};

/* The parts that follow one prefix of lines, in the order of their texts. */
struct open_prefix {
    guint next, end; /* in writer.parts */
    size_t prefix_size;
};

struct line_writer {
    const struct call_tree *tree;
    GPtrArray *texts; /* for each group, its name and then its name with a semicolon */
    uint32_t *ranks;  /* by text; equal texts have equal ranks */
    GArray *parts;    /* struct line_part, of all open levels */
    GArray *levels;
    GString *prefix;
};

static int by_text(gconstpointer first, gconstpointer second, gpointer data)
{
    const GPtrArray *texts = data;
    return strcmp(texts->pdata[*(const uint32_t *)first], texts->pdata[*(const uint32_t *)second]);
}

static int by_rank(const void *first, const void *second)
{
    const struct line_part *a = first, *b = second;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

/* No name has a semicolon, so lines are in order if the parts of each level are. A rank is odd for
 * a text that callees follow. */
static void rank_names(struct line_writer *writer)
{
    GPtrArray *texts = writer->texts;
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(uint32_t));
    for (guint i = 0; i < writer->tree->groups->len; i++) {
        char *name = frame_name(call_tree_group(writer->tree, i));
        g_array_append_vals(order, (uint32_t[]){texts->len, texts->len + 1}, 2);
        g_ptr_array_add(texts, name);
        g_ptr_array_add(texts, g_strconcat(name, ";", NULL));
    }
    g_array_sort_with_data(order, by_text, texts);
    writer->ranks = g_new0(uint32_t, texts->len + 1);
    for (uint32_t i = 0, rank = 0; i < order->len; i++) {
        const uint32_t *text = &g_array_index(order, uint32_t, i);
        rank += i > 0 && by_text(text - 1, text, texts) != 0;
        writer->ranks[*text] = 2 * rank + *text % 2;
    }
}

static void add_callees(struct line_writer *writer, uint32_t caller)
{
    for (uint32_t at = call_tree_node(writer->tree, caller)->first_child; at;) {
        const struct call_node *node = call_tree_node(writer->tree, at);
        const uint32_t *ranks = &writer->ranks[2 * (size_t)node->group];
        if (node->own > 0) {
            g_array_append_vals(writer->parts, &(struct line_part){at, ranks[0]}, 1);
        }
        if (node->first_child) {
            g_array_append_vals(writer->parts, &(struct line_part){at, ranks[1]}, 1);
        }
        at = node->next_sibling;
    }
}

static struct line_part part_at(const struct line_writer *writer, guint index)
{
    return g_array_index(writer->parts, struct line_part, index);
}

/* For the parts from `first` on. */
static void open_level(struct line_writer *writer, guint first)
{
    const struct open_prefix level = {first, writer->parts->len, writer->prefix->len};
    if (level.end - first > 1) {
        qsort(&g_array_index(writer->parts, struct line_part, first), level.end - first,
              sizeof(struct line_part), by_rank);
    }
    g_array_append_val(writer->levels, level);
}

/* Takes the level's next text. Functions of one name in two objects have it together. */
static void take_text(struct line_writer *writer, struct open_prefix *level, GString *out)
{
    const struct line_part part = part_at(writer, level->next);
    const bool has_callees = part.rank % 2;
    const size_t group = call_tree_node(writer->tree, part.node)->group;
    g_string_append(g_string_truncate(writer->prefix, level->prefix_size),
                    writer->texts->pdata[2 * group + has_callees]);
    g_array_set_size(writer->parts, level->end);
    long double count = 0;
    for (; level->next < level->end && part_at(writer, level->next).rank == part.rank;
         level->next++) {
        const uint32_t node = part_at(writer, level->next).node;
        count += call_tree_node(writer->tree, node)->own;
        if (has_callees) {
            add_callees(writer, node);
        }
    }
    if (has_callees) {
        open_level(writer, level->end);
    } else {
        g_string_append_len(out, writer->prefix->str, (gssize)writer->prefix->len);
        field_append_number(g_string_append_c(out, ' '), count);
        g_string_append_c(out, '\n');
    }
}

void folded_append(GString *out, const struct call_tree *tree)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(struct line_part));
    g_autoptr(GArray) levels = g_array_new(false, false, sizeof(struct open_prefix));
    g_autoptr(GString) prefix = g_string_new(NULL);
    struct line_writer writer = {tree, texts, NULL, parts, levels, prefix};
    rank_names(&writer);
    add_callees(&writer, CALL_ROOT);
    open_level(&writer, 0);
    while (levels->len > 0) {
        struct open_prefix *level = &g_array_index(levels, struct open_prefix, levels->len - 1);
        if (level->next < level->end) {
            take_text(&writer, level, out);
        } else {
            g_array_set_size(levels, levels->len - 1);
        }
    }
    g_free(writer.ranks);
}
