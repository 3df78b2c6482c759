/* Switches between sets and hardware groups, and edits and saves what is picked. */
#include "base/datafile.h"
#include "eventdb/browser/group_search.h"
#include "eventdb/selection/group_item.h"
#include "tui/picker/picker.h"
#include "tui/views/sets_page.h"
#include "tui/widgets/search.h"

enum {
    MARK,
    NAME,
    NOTE,
    COLUMN_COUNT
};

enum {
    LEAST_LIST_WIDTH = 36,
    MOST_LIST_WIDTH = 48,
    SIDE_BY_SIDE_FROM = 72,
    STACKED_FROM = 12, /* a height */
};

static const struct column columns[COLUMN_COUNT] = {
    [MARK] = {.title = "", .width = 1},
    [NAME] = {.title = "", .width = 16, .most = 60},
    [NOTE] = {.title = "", .width = 11, .align = ALIGN_RIGHT, .drop = 1},
};

enum entry_kind {
    ENTRY_HEADING,
    ENTRY_SET,
    ENTRY_GROUP,
    ENTRY_ROW /* of what is picked */
};

struct set_entry {
    enum entry_kind kind;
    char *name, *item;
    bool is_picked;
    /* For a set, and a hardware group made into one. Where `set` is NULL, or `picks` is after
     * plan_entry, `error` says why. */
    struct set *set;
    struct picks *picks;
    GError *error;
    struct machine *other; /* or NULL: the core that the set is for, where that is not chosen */
    size_t rows, countable;
    char note[32];
    enum role note_role;
};

struct sets {
    struct view view;
    struct picker *picker;
    unsigned revision;
    struct list list;
    GArray *entries;
    struct page *page;
    bool page_is_zoomed;
};

static void clear_entry(void *data)
{
    struct set_entry *entry = data;
    g_free(entry->name);
    g_free(entry->item);
    set_free(entry->set);
    picks_free(entry->picks);
    machine_free(entry->other);
    g_clear_error(&entry->error);
}

static struct set_entry *entry_at(const struct sets *sets, size_t row)
{
    return &g_array_index(sets->entries, struct set_entry, row);
}

static struct set_entry *add_entry(struct sets *sets, enum entry_kind kind, const char *name)
{
    g_array_append_val(sets->entries, ((struct set_entry){.kind = kind, .name = g_strdup(name)}));
    return entry_at(sets, sets->entries->len - 1);
}

static void write_note(struct set_entry *entry, const struct picks *picked)
{
    const struct picks *picks = entry->picks;
    for (size_t i = 0; picks && i < picks->selection->rows->len; i++) {
        const struct row *row = selection_row(picks->selection, i);
        if (!row_is_implied(row)) {
            entry->rows++;
            entry->countable +=
                sets_can_count(picks, row) &&
                (picks->stored || plan_row_coverage(picks->selection, picks->plan, i) > 0);
        }
    }
    if (picks && entry->other) {
        entry->note_role = ROLE_DIM;
        g_strlcpy(entry->note, entry->other->types[0].core->name, sizeof entry->note);
    } else if (!picks || entry->countable == 0) {
        entry->note_role = ROLE_DIM;
        g_strlcpy(entry->note, entry->set ? "not here" : "broken", sizeof entry->note);
    } else if (!picks->stored && picks->plan->pass_count > 1) {
        entry->note_role = ROLE_WARNING;
        g_snprintf(entry->note, sizeof entry->note, "%zu groups", picks->plan->pass_count);
    } else if (entry->countable < entry->rows) {
        entry->note_role = ROLE_TEXT;
        g_snprintf(entry->note, sizeof entry->note, "%zu of %zu", entry->countable, entry->rows);
    } else if (!picks->stored && !picks_have_room(picked, entry->item, picks->selection)) {
        entry->note_role = ROLE_TEXT;
        g_strlcpy(entry->note, "fits alone", sizeof entry->note);
    } else {
        entry->note_role = ROLE_GOOD;
        g_strlcpy(entry->note, "fits", sizeof entry->note);
    }
}

/* Selects and plans on first use, as a core may have a thousand groups. A set for another core is
 * planned for that one, unless it can be counted here and now. */
static struct set_entry *plan_entry(struct sets *sets, size_t row)
{
    struct set_entry *entry = entry_at(sets, row);
    if (*entry->note || (entry->kind != ENTRY_SET && entry->kind != ENTRY_GROUP)) {
        return entry;
    }
    const struct picks *picked = sets->picker->draft->picks;
    const char *const items[] = {entry->item, NULL};
    if (entry->set) {
        entry->picks = picks_new(picked->machine, items, picked->stored, &entry->error);
    }
    const struct core *core = NULL;
    const bool stays = entry->picks && (entry->is_picked || picker_is_counting(sets->picker));
    if (!stays && picks_find_core(picked->machine, items, &core, NULL) && core) {
        g_clear_pointer(&entry->picks, picks_free);
        g_clear_error(&entry->error);
        entry->other = machine_new_for_core(picked->machine->catalog, core->name, NULL);
        entry->picks = picks_new(entry->other, items, NULL, &entry->error);
    }
    write_note(entry, picked);
    return entry;
}

static void add_set(struct sets *sets, const struct picks *picked, const char *name)
{
    GError *error = NULL;
    struct set *set = set_load(name, &error);
    if (!search_matches(sets->view.query, (const char *[]){name, set ? set->title : NULL,
                                                           set ? set->description : NULL, NULL})) {
        set_free(set);
        g_clear_error(&error);
        return;
    }
    struct set_entry *entry = add_entry(sets, ENTRY_SET, name);
    entry->item = g_strconcat("@", name, NULL);
    entry->is_picked = picks_has_item(picked, entry->item);
    entry->set = set;
    entry->error = error;
}

static void add_groups(struct sets *sets, const struct picks *picked)
{
    const struct core *core = picked->machine->types[0].core;
    if (core->groups->len > 0) {
        add_entry(sets, ENTRY_HEADING, core->simulated ? "Groups" : "Hardware groups");
    }
    g_autoptr(GPtrArray) groups = group_search_text(core, sets->view.query);
    for (guint i = 0; i < groups->len; i++) {
        const struct hardware_group *group = groups->pdata[i];
        g_autofree char *name = group_item_name(core, group);
        struct set_entry *entry = add_entry(sets, ENTRY_GROUP, name);
        entry->item = g_strdup(name);
        entry->is_picked = picks_has_item(picked, name);
        entry->set = set_new(*group->title ? group->title : name);
        entry->set->is_builtin = true;
        row_set(&entry->set->description, group->description);
    }
}

static void load(struct sets *sets)
{
    const struct picks *picked = picker_picks(sets->picker, &sets->revision);
    g_array_set_size(sets->entries, 0);
    add_entry(sets, ENTRY_HEADING, "Sets");
    g_auto(GStrv) names = datafile_names(SET_FOLDER);
    for (char **name = names; *name; name++) {
        add_set(sets, picked, *name);
    }
    add_entry(sets, ENTRY_HEADING, picked->selection->rows->len ? "Picked" : "Nothing is picked");
    for (size_t i = 0; i < picked->selection->rows->len; i++) {
        const struct row *row = selection_row(picked->selection, i);
        if (!row_is_implied(row) &&
            search_matches(sets->view.query, (const char *[]){row->name, row->title, NULL})) {
            struct set_entry *entry = add_entry(sets, ENTRY_ROW, row->name);
            entry->item = g_strdup(row->item);
            entry->is_picked = true;
        }
    }
    add_groups(sets, picked);
    list_set_count(&sets->list, sets->entries->len);
    page_invalidate(sets->page, false);
}

/* The picked rows come before the hardware groups, which must not slide from under the cursor. */
static void reload(struct sets *sets)
{
    struct list *list = &sets->list;
    const bool is_on_group =
        list->cursor < sets->entries->len && entry_at(sets, list->cursor)->kind == ENTRY_GROUP;
    g_autofree char *group = is_on_group ? g_strdup(entry_at(sets, list->cursor)->name) : NULL;
    const size_t from_top = list->cursor - MIN(list->cursor, list->top);
    load(sets);
    for (size_t i = 0; group && i < sets->entries->len; i++) {
        if (entry_at(sets, i)->kind == ENTRY_GROUP && g_str_equal(entry_at(sets, i)->name, group)) {
            list_move_to(list, i);
            list->top = i - MIN(i, from_top);
        }
    }
}

static const struct picks *follow_picker(struct sets *sets)
{
    unsigned revision = 0;
    const struct picks *picked = picker_picks(sets->picker, &revision);
    if (revision != sets->revision) {
        reload(sets);
    }
    return picked;
}

static bool is_heading(size_t row, void *context)
{
    return entry_at(context, row)->kind == ENTRY_HEADING;
}

static const char *name_of(size_t row, const void *context)
{
    return entry_at(context, row)->name;
}

static void draw_entry(const struct list *list, size_t row, struct area line, void *context)
{
    const struct set_entry *entry = plan_entry(context, row);
    if (entry->kind == ENTRY_HEADING) {
        draw_text(line, ROLE_HEADING, entry->name);
        return;
    }
    list_draw_cell(list, line, MARK, ROLE_ACCENT, entry->is_picked ? "✓" : "");
    if (entry->kind == ENTRY_ROW) {
        list_draw_name(list, area_columns(line, list->spans[NAME].x, line.width), ROLE_TEXT, row,
                       name_of);
    } else {
        list_draw_name(list, list_cell(list, line, NAME),
                       entry->is_picked ? ROLE_ACCENT : ROLE_VALUE, row, name_of);
        list_draw_cell(list, line, NOTE, entry->note_role, entry->note);
    }
}

static void draw_page(struct sets *sets, struct area area, const struct picks *picked)
{
    const struct set_entry *entry = plan_entry(sets, sets->list.cursor);
    const bool is_set = entry->kind == ENTRY_SET || entry->kind == ENTRY_GROUP;
    page_follow_cursor(sets->page, &sets->list);
    const struct area rule = area_take_top(&area, 1);
    draw_rule(rule, entry->set ? entry->set->title : is_set ? entry->name : "What is picked");
    if (!area_is_empty(area) && page_needs_layout(sets->page, area)) {
        sets_page_lay_out(sets->page, entry->set, is_set ? entry->picks : picked, entry->error);
    }
    page_draw_hint(rule, sets->page_is_zoomed ? " Esc Back " : "");
    page_draw(sets->page, area);
}

static void draw(struct view *view, struct area area)
{
    struct sets *sets = (struct sets *)view;
    const struct picks *picked = follow_picker(sets);
    if (sets->page_is_zoomed) {
        draw_page(sets, area, picked);
        return;
    }
    struct area header = area_inset(area_take_top(&area, area.height > 2), 1);
    picker_describe(sets->picker, &header);
    if (area.width >= SIDE_BY_SIDE_FROM) {
        list_draw(&sets->list,
                  area_take_left(&area, CLAMP(area.width / 4, LEAST_LIST_WIDTH, MOST_LIST_WIDTH)));
        area_take_left(&area, 1);
    } else {
        list_draw(&sets->list,
                  area_take_top(&area, area.height / (area.height >= STACKED_FROM ? 2 : 1)));
    }
    draw_page(sets, area, picked);
}

static void remove_set(const char *name, void *context)
{
    struct sets *sets = context;
    g_autoptr(GError) error = NULL;
    if (set_remove(name, &error)) {
        app_say(sets->view.app, "Deleted the set %s", name);
        load(sets);
    } else {
        app_complain(sets->view.app, error);
    }
}

static void ask_to_remove(struct sets *sets, const struct set_entry *entry)
{
    struct app *app = sets->view.app;
    if (entry->set && entry->set->is_builtin) {
        app_say(app, "%s is built in, and cannot be deleted", entry->name);
    } else if (entry->is_picked) {
        app_say(app, "%s is in use: first drop it with Space, or switch", entry->name);
    } else {
        g_autofree char *question = g_strdup_printf("Delete your set %s?", entry->name);
        app_open_dialog(app, question_new(question, entry->name,
                                          (struct dialog_handlers){remove_set, NULL, sets}));
    }
}

static void switch_to(const char *item, void *context)
{
    struct sets *sets = context;
    if (picker_switch(sets->picker, item) && picker_is_counting(sets->picker)) {
        app_show(sets->view.app, VIEW_COUNTERS);
    }
}

static void ask_to_switch(struct sets *sets, const struct set_entry *entry)
{
    struct picker *picker = sets->picker;
    if (entry->other) {
        picker_go_to(picker, entry->other->types[0].core->name);
    }
    if (picker_find_unsaved(picker) != picker->draft) {
        switch_to(entry->item, sets);
        return;
    }
    g_autofree char *question =
        g_strdup_printf("Switch to %s and drop the unsaved picks?", entry->name);
    app_open_dialog(sets->view.app, question_new(question, entry->item,
                                                 (struct dialog_handlers){switch_to, NULL, sets}));
}

static bool act_on_entry(struct sets *sets, const struct picks *picked, enum action action)
{
    const struct set_entry *entry = plan_entry(sets, sets->list.cursor);
    if (entry->kind == ENTRY_HEADING) {
        return false;
    }
    if (action == ACTION_PICK || (action == ACTION_DELETE && entry->kind == ENTRY_ROW)) {
        picker_apply(sets->picker, entry->is_picked ? picks_items_without(picked, entry->item)
                                                    : picks_items_with(picked, entry->item));
    } else if (action == ACTION_DELETE) {
        ask_to_remove(sets, entry);
    } else if (action == ACTION_OPEN && entry->kind != ENTRY_ROW) {
        ask_to_switch(sets, entry);
    } else {
        return false;
    }
    return true;
}

static bool act(struct view *view, const struct key_input *input)
{
    struct sets *sets = (struct sets *)view;
    const enum action action = input->action;
    if (act_on_entry(sets, follow_picker(sets), action) || picker_act(sets->picker, input)) {
        return true;
    }
    const bool leaves = action == ACTION_BACK || action == ACTION_LEFT || action == ACTION_SEARCH;
    if (action == ACTION_RIGHT || action == ACTION_OPEN || (sets->page_is_zoomed && leaves)) {
        sets->page_is_zoomed = !sets->page_is_zoomed && !leaves;
        view->list = sets->page_is_zoomed ? NULL : &sets->list;
        return action != ACTION_SEARCH;
    }
    const bool is_wheel = action == ACTION_WHEEL_UP || action == ACTION_WHEEL_DOWN;
    return (sets->page_is_zoomed || (is_wheel && page_is_under(sets->page, input))) &&
           page_act(sets->page, input);
}

static void enter(struct view *view)
{
    struct sets *sets = (struct sets *)view;
    const bool is_first = sets->entries->len == 0;
    reload(sets);
    for (size_t i = sets->entries->len; is_first && i-- > 0;) {
        if (entry_at(sets, i)->is_picked && entry_at(sets, i)->kind != ENTRY_ROW) {
            list_move_to(&sets->list, i);
        }
    }
}

static void search(struct view *view)
{
    view->list->cursor = 0;
    load((struct sets *)view);
}

static struct table *make_table(struct view *view)
{
    struct sets *sets = (struct sets *)view;
    follow_picker(sets);
    struct table *table = table_new(
        (const char *[]){"name", "picked", "rows", "countable", "groups", "description", NULL});
    for (size_t i = 0; i < sets->entries->len; i++) {
        const struct set_entry *entry = plan_entry(sets, i);
        const struct picks *picks = entry->picks;
        const bool is_planned = picks && !picks->stored;
        if (entry->kind != ENTRY_SET && entry->kind != ENTRY_GROUP) {
            continue;
        }

        table_add(table, cell_text(entry->name));
        table_add(table, cell_text(entry->is_picked ? "yes" : "no"));
        table_add(table, picks ? cell_number(entry->rows) : cell_text(NULL));
        table_add(table, picks ? cell_number(entry->countable) : cell_text(NULL));
        table_add(table, is_planned ? cell_number(picks->plan->pass_count) : cell_text(NULL));
        table_add(table, cell_text(entry->set ? entry->set->description : NULL));
    }
    return table;
}

static void init(struct view *view)
{
    struct sets *sets = (struct sets *)view;
    sets->picker = picker_of(view->app);
    sets->page = page_new();
    sets->entries = g_array_new(false, false, sizeof(struct set_entry));
    g_array_set_clear_func(sets->entries, clear_entry);
    sets->list = (struct list){.draw_row = draw_entry,
                               .is_heading = is_heading,
                               .context = sets,
                               .columns = columns,
                               .column_count = COLUMN_COUNT,
                               .untitled = true};
    view->list = &sets->list;
}

static void clear(struct view *view)
{
    struct sets *sets = (struct sets *)view;
    g_array_unref(sets->entries);
    page_free(sets->page);
}

const struct view_ops sets_view = {.title = "Sets",
                                   .size = sizeof(struct sets),
                                   .init = init,
                                   .clear = clear,
                                   .enter = enter,
                                   .draw = draw,
                                   .act = act,
                                   .search = search,
                                   .table = make_table,
                                   .subtitle = "Named lists of events and metrics"};
