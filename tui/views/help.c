/* The keys of the view that help was called from, as the key table has them. */
#include "tui/app/app.h"

enum {
    KEYS,
    MEANING,
    COLUMN_COUNT
};

static const struct column columns[COLUMN_COUNT] = {
    [KEYS] = {"", 9, 13, ALIGN_RIGHT, 0, false},
    [MEANING] = {"", 20, 100, ALIGN_LEFT, 0, false},
};

/* A line without keys is a heading. */
struct help_line {
    char keys[KEY_NAME_SIZE];
    const char *meaning;
};

static const struct help_line legend[] = {
    {"", "Reading the numbers"},
    {"scale", "Where a full bar ends: the natural maximum, or else the recent peak"},
    {"counted", "The share of the target's running time that a row had its counters"},
    {"~", "An estimate: scaled up from that share, or simulated"},
    {"–", "No number. It is never shown as 0, and Counters says why"},
};

struct help {
    struct view view;
    struct list list;
    GArray *lines;
};

static void draw_line(const struct list *list, size_t row, struct area line, void *context)
{
    const struct help *help = context;
    const struct help_line *entry = &g_array_index(help->lines, struct help_line, row);
    if (*entry->keys) {
        list_draw_cell(list, line, KEYS, ROLE_ACCENT, entry->keys);
        list_draw_cell(list, line, MEANING, ROLE_TEXT, entry->meaning);
    } else {
        draw_text(line, ROLE_HEADING, entry->meaning);
    }
}

static void add_section(struct help *help, const char *title, enum view_id about, bool general)
{
    const unsigned situation = app_situation(help->view.app, about) | WHEN_NESTED;
    g_array_append_val(help->lines, ((struct help_line){"", title}));
    for (const struct binding *binding = bindings; binding->action; binding++) {
        if (binding->help && (binding->views == VIEW_ANY) == general &&
            keys_binding(binding->keys[0], about, situation) == binding) {
            struct help_line line = {.meaning = binding->help};
            binding_name_keys(binding, BINDING_MAX_KEYS, line.keys);
            if (binding->label && !binding->hint) {
                g_strlcpy(line.keys, binding->label, sizeof line.keys);
            }
            g_array_append_val(help->lines, line);
        }
    }
}

static void draw(struct view *view, struct area area)
{
    struct help *help = (struct help *)view;
    const enum view_id about = view->app->behind != VIEW_COUNT ? view->app->behind : VIEW_HELP;
    g_array_set_size(help->lines, 0);
    add_section(help, view_table[about]->title, about, false);
    add_section(help, "Everywhere", about, true);
    g_array_append_vals(help->lines, legend, G_N_ELEMENTS(legend));
    list_set_count(&help->list, help->lines->len);
    draw_rule(area_take_top(&area, area.height > 4), "Help: hwtop " HWTOP_VERSION);
    list_draw(&help->list, area);
}

static void init(struct view *view)
{
    struct help *help = (struct help *)view;
    help->lines = g_array_new(false, false, sizeof(struct help_line));
    help->list = (struct list){.draw_row = draw_line,
                               .context = help,
                               .columns = columns,
                               .column_count = COLUMN_COUNT,
                               .untitled = true,
                               .cursorless = true};
    view->list = &help->list;
}

static void clear(struct view *view)
{
    g_array_unref(((struct help *)view)->lines);
}

static void enter(struct view *view)
{
    view->list->top = 0;
}

const struct view_ops help_view = {.title = "Help",
                                   .size = sizeof(struct help),
                                   .init = init,
                                   .clear = clear,
                                   .enter = enter,
                                   .draw = draw};
