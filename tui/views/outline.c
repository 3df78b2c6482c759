#include "tui/views/outline.h"

#include "eventdb/picker/picks.h"
#include "eventdb/selection/lookup.h"
#include "tui/widgets/search.h"

enum {
    MAX_DEPTH = 16
};

struct building {
    GArray *lines;
    const struct schema *schema;
    const struct machine *machine;
    const char *query;
    size_t *parents; /* by row */
    bool *is_placed;
};

static size_t find_parent(const struct schema *schema, size_t row)
{
    const char *parent = schema_row(schema, row)->parent;
    return *parent ? schema_find_row(schema, parent) : SCHEMA_NO_ROW;
}

bool outline_is_tree_top(const struct row *row)
{
    return g_str_equal(row->parent, "topdown");
}

static bool has_children(const struct machine *machine, const struct row *row)
{
    size_t type = 0;
    g_autofree char *bare = lookup_typed_name(machine, row->name, &type);
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    lookup_children(machine, bare ? type : 0, bare ? bare : row->name, children);
    return children->len > 0;
}

static void append(struct building *building, struct outline_line line, enum line_kind kind)
{
    line.kind = kind;
    g_array_append_val(building->lines, line);
}

static void add_row(struct building *building, struct outline_line line)
{
    const size_t count = building->schema->rows->len;
    const struct row *row = schema_row(building->schema, line.row);
    building->is_placed[line.row] = true;
    for (size_t child = 0; *row->parent && child < count; child++) {
        line.is_open |= building->parents[child] == line.row;
    }
    line.can_open = line.is_open || (*row->parent && has_children(building->machine, row));
    if (search_matches_row(building->query, row)) {
        const GArray *lines = building->lines;
        const struct outline_line *last =
            lines->len > 0 ? &g_array_index(lines, struct outline_line, lines->len - 1) : NULL;
        const bool is_first = !last || !g_str_equal(last->heading, line.heading);
        const bool follows_tree = !is_first && *schema_row(building->schema, last->row)->parent;
        if (last && is_first) {
            append(building, line, LINE_HEADING);
        }
        if (outline_is_tree_top(row) && !follows_tree && !*building->query) {
            append(building, line, LINE_STACK);
        }
        append(building, line, LINE_ROW);
    }
    for (size_t child = 0; line.is_open && line.depth < MAX_DEPTH && child < count; child++) {
        if (building->parents[child] == line.row && !building->is_placed[child]) {
            add_row(building, (struct outline_line){.row = child,
                                                    .heading = line.heading,
                                                    .color = line.color,
                                                    .depth = line.depth + 1});
        }
    }
}

void outline_build(GArray *lines, const struct schema *schema, const struct machine *machine,
                   const char *query)
{
    const size_t count = schema->rows->len;
    g_autofree size_t *parents = g_new(size_t, count + 1);
    g_autofree bool *is_placed = g_new0(bool, count + 1);
    struct building building = {
        g_array_set_size(lines, 0), schema, machine, query, parents, is_placed};
    size_t color = 0;
    for (size_t i = 0; i < count; i++) {
        parents[i] = find_parent(schema, i);
        is_placed[i] = row_is_implied(schema_row(schema, i)); /* the headline shows those */
    }
    /* The second round takes the rows whose parents go round in a circle. */
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < count; i++) {
            if (!is_placed[i] && (round > 0 || parents[i] == SCHEMA_NO_ROW)) {
                add_row(&building, (struct outline_line){.row = i,
                                                         .heading = schema_row(schema, i)->heading,
                                                         .color = color++});
            }
        }
    }
}

static bool is_within(const struct schema *schema, size_t row, size_t ancestor)
{
    for (int depth = 0; row != ancestor && row != SCHEMA_NO_ROW && depth < MAX_DEPTH; depth++) {
        row = find_parent(schema, row);
    }
    return row == ancestor;
}

char **outline_items_toggling(const struct schema *schema, const struct picks *picks,
                              const struct outline_line *node)
{
    g_autoptr(GString) hidden = g_string_new(NULL);
    for (size_t row = 0; row < schema->rows->len; row++) {
        const size_t parent = find_parent(schema, row);
        if (parent != SCHEMA_NO_ROW && (node->is_open ? is_within(schema, parent, node->row)
                                                      : !is_within(schema, node->row, parent))) {
            g_string_append_printf(hidden, "%s%s", hidden->len > 0 ? "," : "",
                                   schema_row(schema, row)->item);
        }
    }
    g_auto(GStrv) kept =
        hidden->len > 0 ? picks_items_without(picks, hidden->str) : g_strdupv(picks->items);
    g_autoptr(GStrvBuilder) items = g_strv_builder_new();
    g_strv_builder_addv(items, (const char **)kept);
    if (!node->is_open) {
        g_autofree char *children = g_strconcat(schema_row(schema, node->row)->name, "/*", NULL);
        g_strv_builder_add(items, children);
    }
    return g_strv_builder_end(items);
}
