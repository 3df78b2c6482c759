#include "backend/export/flame_svg.h"

#include "backend/export/group_label.h"
#include "base/datafile.h"
#include "base/number.h"
#include "base/text.h"

#include <string.h>

/* In pixels. The script widens the picture to its window. */
enum {
    PICTURE_WIDTH = 1200,
    HEADER_HEIGHT = 56,
    ROW_HEIGHT = 18,
    LEAST_LABEL_WIDTH = 24,
};
/* Narrower frames are left out, which bounds the frames of each row. */
#define LEAST_SHARE 1e-4L

static const char style[] =
    "text{font:12px 'DejaVu Sans Mono',Menlo,Consolas,monospace;fill:#1c1c1c;white-space:pre}"
    "#heading{font-size:15px;font-weight:bold}#detail{fill:#555}"
    "#frames svg{cursor:pointer}#frames rect{stroke:#fff}"
    "#frames svg:hover rect{stroke:#000;stroke-width:2}"
    ".narrow text,.hidden{display:none}#frames .narrow rect{stroke-width:.3}"
    ".above{opacity:.55}.found rect{fill:#e26be0}";

/* It is laid over a frame's own colour, so that a match of the search still shows. */
static const char waiting_pattern[] =
    "<defs><pattern id=\"waiting\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\" "
    "patternTransform=\"rotate(45)\"><path d=\"M0 0h6v6h-6z\" fill=\"#8fe0d0\" opacity=\".85\"/>"
    "<path d=\"M1 0v6\" stroke=\"#3f9c8c\"/></pattern></defs>\n";

/* Where a node is drawn. */
struct flame_frame {
    long double start; /* the count to its left */
    uint32_t depth;
    uint32_t number; /* among the frames that are drawn */
};

struct flame {
    const struct call_tree *tree;
    const struct row *row;
    long double total;
    GPtrArray *labels;          /* by group, as XML text */
    struct flame_frame *frames; /* by node */
    const long double *waiting; /* as call_tree_waiting gives it */
    uint32_t depth;
    bool is_whole; /* no frame is left out */
};

/* Outside text as XML text. XML has no way at all to write U+FFFE and U+FFFF. */
static char *xml_text(const char *text)
{
    g_autoptr(GString) escaped = g_string_new(NULL);
    text_append_escaped(escaped, text);
    g_string_replace(escaped, "\xef\xbf\xbe", "\\xef\\xbf\\xbe", 0);
    g_string_replace(escaped, "\xef\xbf\xbf", "\\xef\\xbf\\xbf", 0);
    return g_markup_escape_text(escaped->str, -1);
}

static bool is_drawn(const struct flame *flame, uint32_t node)
{
    const long double total = call_tree_node(flame->tree, node)->total;
    return total > 0 && total >= LEAST_SHARE * flame->total;
}

static int by_label(gconstpointer first, gconstpointer second, gpointer context)
{
    const struct flame *flame = context;
    const struct call_node *a = call_tree_node(flame->tree, *(const uint32_t *)first);
    const struct call_node *b = call_tree_node(flame->tree, *(const uint32_t *)second);
    return strcmp(flame->labels->pdata[a->group], flame->labels->pdata[b->group]);
}

/* Callees are in the order of their names, so that two graphs of a program look alike. */
static void place_children(struct flame *flame, uint32_t parent)
{
    g_autoptr(GArray) children = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t child = call_tree_node(flame->tree, parent)->first_child; child != CALL_ROOT;
         child = call_tree_node(flame->tree, child)->next_sibling) {
        if (is_drawn(flame, child)) {
            g_array_append_val(children, child);
        } else if (call_tree_node(flame->tree, child)->total > 0) {
            flame->is_whole = false;
        }
    }
    g_array_sort_with_data(children, by_label, flame);
    struct flame_frame next = {flame->frames[parent].start, flame->frames[parent].depth + 1, 0};
    for (guint i = 0; i < children->len; i++) {
        const uint32_t child = g_array_index(children, uint32_t, i);
        flame->frames[child] = next;
        flame->depth = MAX(flame->depth, next.depth);
        next.start += call_tree_node(flame->tree, child)->total;
    }
}

/* The kernel is blue, and what has no name grey. Other code is warm, with a hue for each object. */
static void append_colour(GString *out, const struct code_group *group)
{
    if (!group || !*group->object || group->symbol[0] == '[') {
        g_string_append(out, "#d4d4d4");
        return;
    }
    const unsigned light = 160 + g_str_hash(group->symbol) % 40;
    if (g_str_has_prefix(group->object, "[kernel")) {
        g_string_append_printf(out, "#%02x%02xf5", light - 30, light + 15);
    } else {
        const unsigned yellow = g_str_hash(place_short_name(group->object)) % 4 * 18;
        g_string_append_printf(out, "#fa%02x%02x", light - 10 + yellow, light - 60);
    }
}

/* In percent of the picture's width. */
static const char *print_width(char text[NUMBER_SIZE], const struct flame *flame, long double count)
{
    number_print_fixed(text, (double)(100 * count / flame->total), 5);
    return text;
}

/* A frame is a viewport of its own, which cuts its label. */
static void append_frame(GString *out, const struct flame *flame, uint32_t index)
{
    const struct call_node *node = call_tree_node(flame->tree, index);
    const struct code_group *group =
        index == CALL_ROOT ? NULL : call_tree_group(flame->tree, node->group);
    const struct flame_frame *frame = &flame->frames[index];
    const char *label = group ? flame->labels->pdata[node->group] : "all";
    char x[NUMBER_SIZE], width[NUMBER_SIZE], count[NUMBER_SIZE], share[NUMBER_SIZE];
    g_string_append_printf(
        out, "<svg x=\"%s%%\" y=\"%u\" width=\"%s%%\" height=\"%d\" data-caller=\"%u\"%s>",
        print_width(x, flame, frame->start), HEADER_HEIGHT + frame->depth * ROW_HEIGHT,
        print_width(width, flame, node->total), ROW_HEIGHT, flame->frames[node->parent].number,
        node->total / flame->total * PICTURE_WIDTH < LEAST_LABEL_WIDTH ? " class=\"narrow\"" : "");
    number_print_short(count, node->total, flame->row->unit);
    number_print_fixed(share, (double)(100 * node->total / flame->total), 2);
    const bool names_object =
        group && *group->object && group->key != KEY_OF_OBJECT && !place_is_unnamed(group->symbol);
    g_autofree char *amount = xml_text(count);
    g_autofree char *object = xml_text(names_object ? place_short_name(group->object) : "");
    g_string_append_printf(out, "<title>%s (%s, %s %%)%s%s", label, amount, share,
                           names_object ? " in " : "", object);
    const long double waiting = flame->waiting ? flame->waiting[index] : 0;
    if (waiting > 0) {
        number_print_fixed(share, (double)(100 * waiting / node->total), 2);
        g_string_append_printf(out, "; %s %% of it waiting", share);
    }
    g_string_append_printf(out, "</title><rect width=\"100%%\" height=\"%d\" fill=\"", ROW_HEIGHT);
    append_colour(out, group);
    g_string_append(out, "\"/>");
    if (waiting > 0) {
        g_string_append_printf(out,
                               "<line x1=\"1\" x2=\"%s%%\" y1=\"%d\" y2=\"%d\" stroke-width=\"%d\" "
                               "stroke=\"url(#waiting)\"/>",
                               share, ROW_HEIGHT / 2, ROW_HEIGHT / 2, ROW_HEIGHT - 2);
    }
    g_string_append_printf(out, "<text x=\"4\" y=\"13\">%s</text></svg>\n", label);
}

static void append_header(GString *out, const struct flame *flame, const char *target)
{
    g_autofree char *heading = g_strconcat(flame->row->name, *target ? " of " : "", target, NULL);
    g_autofree char *title = xml_text(heading);
    g_string_append_printf(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\">\n"
        "<title>%s</title>\n<style>%s</style>\n%s"
        "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
        "<text id=\"heading\" x=\"6\" y=\"22\">%s</text>\n"
        "<text id=\"detail\" x=\"6\" y=\"45\">%s</text>\n<g id=\"frames\" data-whole=\"%s\">\n",
        PICTURE_WIDTH, HEADER_HEIGHT + (flame->depth + 2) * ROW_HEIGHT, title, style,
        flame->waiting ? waiting_pattern : "", title,
        flame->waiting ? "Callers are above their callees, and width is share. The hatched part of "
                         "a frame is waiting."
        : flame->total > 0 ? "Callers are above their callees, and width is share."
                           : "There are no samples.",
        flame->is_whole ? "yes" : "no");
}

void flame_svg_append(GString *out, const struct call_tree *tree, const struct row *row,
                      const char *target)
{
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < tree->groups->len; i++) {
        g_autofree char *label = group_label(call_tree_group(tree, i));
        g_ptr_array_add(labels, xml_text(label));
    }
    g_autofree struct flame_frame *frames = g_new0(struct flame_frame, tree->nodes->len);
    g_autofree long double *waiting = call_tree_waiting(tree);
    struct flame flame = {.tree = tree,
                          .row = row,
                          .total = call_tree_node(tree, CALL_ROOT)->total,
                          .labels = labels,
                          .frames = frames,
                          .waiting = waiting,
                          .is_whole = true};
    for (uint32_t node = CALL_ROOT, count = 0; node < tree->nodes->len; node++) {
        if (is_drawn(&flame, node)) {
            frames[node].number = count++;
            place_children(&flame, node);
        }
    }
    append_header(out, &flame, target);
    for (uint32_t node = CALL_ROOT; node < tree->nodes->len; node++) {
        if (is_drawn(&flame, node)) {
            append_frame(out, &flame, node);
        }
    }
    g_string_append_printf(out, "</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
                           datafile_find_builtin("export", "flame_svg.js")->text);
}
