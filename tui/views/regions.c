/* The tree of the regions that the program marks with hwtop.h, with a column for each row. */
#include "tui/app/app.h"
#include "tui/views/late_totals.h"
#include "tui/views/matrix.h"
#include "tui/views/region_panel.h"
#include "tui/views/region_tree.h"
#include "tui/views/value_table.h"
#include "tui/widgets/bar.h"
#include "tui/widgets/labels.h"
#include "tui/widgets/paragraph.h"

#include <math.h>

enum {
    NAME,
    CALLS,
    MEAN, /* this and the next two are of the leading row */
    SPREAD,
    SHARE,
    OWN_COUNT,
    INDENT = 2,
    LEAST_NAME_WIDTH = 10,
    MAX_NOTICE_LINES = 4,
    USAGE_WIDTH = 64
};

static const struct column own_columns[OWN_COUNT] = {
    [NAME] = {"region", 18, 36, ALIGN_LEFT, 0, false},
    [CALLS] = {"calls", 7, 0, ALIGN_RIGHT, 0, true},
    [MEAN] = {"per call", 9, 0, ALIGN_RIGHT, 1, true},
    [SPREAD] = {"spread", 7, 0, ALIGN_RIGHT, 1, true},
    [SHARE] = {"", 6, 24, ALIGN_LEFT, 3, false},
};

struct regions {
    struct view view;
    struct matrix matrix;
    size_t leading_row; /* the last that was sorted by */
    bool shows_means;
    GArray *lines;
    uint64_t chosen_key; /* of the region under the cursor, or 0 on the first line */
    GHashTable *closed;
    double peak;
    char *problem; /* or NULL: why the source counts no regions */
};

static const struct history *history_of(const struct regions *regions)
{
    return watch_values(regions->view.app->watch);
}

static const struct region_line *line_at(const struct regions *regions, size_t index)
{
    return &g_array_index(regions->lines, struct region_line, index);
}

static matrix_value_getter *getter_of(const struct regions *regions)
{
    return regions->shows_means ? region_value_per_call : history_total;
}

static double number_of(struct value value)
{
    return status_has_number(value.status) ? (double)value.number : NAN;
}

static double calls_of(const struct history *history, size_t scope)
{
    const size_t row = schema_find_row(history_schema(history), REGION_CALLS);
    return row == SCHEMA_NO_ROW ? NAN : number_of(history_total(history, scope, row));
}

static double level_of(const struct history *history, size_t scope, void *context)
{
    const struct regions *regions = context;
    const size_t column = regions->matrix.sort_column, row = regions->leading_row;
    if (column == SPREAD) {
        const struct call_costs costs = history_call_costs(history, scope, row);
        return costs.deviation / costs.mean;
    }
    return column == CALLS ? calls_of(history, scope)
                           : number_of((column == MEAN ? region_value_per_call
                                                       : getter_of(regions))(history, scope, row));
}

/* At first, the first count that has a number. */
static void choose_row(struct regions *regions, const struct schema *schema)
{
    struct matrix *matrix = &regions->matrix;
    const size_t row =
        matrix->sort_column >= OWN_COUNT ? matrix->sort_column - OWN_COUNT : regions->leading_row;
    regions->leading_row = row < schema->rows->len ? row : 0;
    for (size_t i = schema->rows->len; row >= schema->rows->len && i-- > 0;) {
        const struct row *each = schema_row(schema, i);
        if (each->is_count && schema_can_count(schema, each) &&
            !g_str_equal(each->name, REGION_CALLS)) {
            regions->leading_row = i;
        }
    }
    if (matrix->sort_column >= OWN_COUNT) {
        matrix->sort_column = OWN_COUNT + regions->leading_row;
    }
}

static void update(struct regions *regions)
{
    const struct history *history = history_of(regions);
    struct list *list = &regions->matrix.list;
    choose_row(regions, history_schema(history));
    g_array_set_size(regions->lines, 0);
    if (history_schema(history)->rows->len > 0) {
        region_tree_build(
            regions->lines, history,
            (struct region_order){regions->matrix.sort_column == NAME ? NULL : level_of, regions,
                                  list->descending, regions->closed, regions->view.query});
    }
    regions->peak = 0;
    for (size_t i = 0; i < regions->lines->len; i++) {
        const size_t scope = line_at(regions, i)->scope;
        regions->peak = fmax(regions->peak,
                             number_of(getter_of(regions)(history, scope, regions->leading_row)));
        list->cursor = history_scope(history, scope)->key == regions->chosen_key ? i : list->cursor;
    }
    list_set_count(list, regions->lines->len);
}

static void draw_line(const struct list *list, size_t index, struct area line, void *context)
{
    const struct regions *regions = context;
    const struct history *history = history_of(regions);
    const struct region_line *region = line_at(regions, index);
    const size_t scope = region->scope, at = regions->leading_row;
    const struct row *row = schema_row(history_schema(history), at);
    const double calls = calls_of(history, scope);
    struct area name = list_cell(list, line, NAME);
    area_take_left(&name, MIN(INDENT * region->depth, MAX(name.width - LEAST_NAME_WIDTH, 0)));
    draw_put(&name, ROLE_DIM, region->is_closed ? "▸ " : region->has_children ? "▾ " : "  ");
    draw_text(name, calls == 0 ? ROLE_DIM : ROLE_TEXT,
              history_scope(history, scope)->name + region->name_start);
    char text[NUMBER_SIZE] = "";
    if (!isnan(calls)) {
        number_print_short(text, calls, "");
    }
    list_draw_cell(list, line, CALLS, calls > 0 ? ROLE_TEXT : ROLE_DIM, text);
    if (row->is_count) {
        const struct value mean = region_value_per_call(history, scope, at);
        list_draw_cell(list, line, MEAN, label_role(&mean), label_cell(text, row, &mean, false));
        list_draw_cell(list, line, SPREAD, ROLE_DIM,
                       region_label_spread(text, history_call_costs(history, scope, at)));
    }
    bar_draw(list_cell(list, line, SHARE), role_series((size_t)region->depth),
             number_of(getter_of(regions)(history, scope, at)) / regions->peak);
    matrix_draw_values(&regions->matrix, line, history, getter_of(regions), scope, false);
}

static void draw_summary(const struct regions *regions, struct area line)
{
    const struct history *history = history_of(regions);
    const bool has_stretch = watch_has_stretch(regions->view.app->watch);
    g_autofree char *since = late_totals_describe(history, SCOPE_REGION, !has_stretch);
    line = area_inset(line, 1);
    draw_put(&line, ROLE_HEADING, "Regions");
    draw_put(&line, ROLE_DIM, "  by ");
    draw_put(&line, ROLE_ACCENT, schema_row(history_schema(history), regions->leading_row)->title);
    draw_format(&line, ROLE_DIM, " · %s %s", regions->shows_means ? "per call" : "totals",
                *since ? since : "in that time");
}

static bool has_regions(const struct history *history)
{
    for (size_t i = 1; i < history_scope_count(history); i++) {
        if (history_scope(history, i)->kind == SCOPE_REGION) {
            return true;
        }
    }
    return false;
}

static void draw_usage(const struct app *app, struct area area)
{
    static const char *const code[] = {"#include <hwtop.h>", "", "hwtop_begin(\"solve\");",
                                       "solve();", "hwtop_end(\"solve\");"};
    const char *state = watch_is_stored(app->watch)
                            ? "This file has no regions; --per-region records them."
                        : app->is_paused ? "The display is frozen; p resumes."
                        : watch_is_live(app->watch)
                            ? "No region has been entered yet."
                            : "No regions were counted; --per-region counts them from the start.";
    area = area_inset(area, MAX((area.width - USAGE_WIDTH) / 2, 1));
    area_take_top(&area, MAX(area.height - 13, 0) / 2);
    paragraph_draw(&area, ROLE_HEADING, state);
    paragraph_draw(&area, ROLE_DIM, "To count one part of a C or C++ program, mark it:");
    area_take_top(&area, area.height > 8);
    for (size_t i = 0; i < G_N_ELEMENTS(code); i++) {
        draw_text(area_inset(area_take_top(&area, 1), 4), ROLE_ACCENT, code[i]);
    }
    area_take_top(&area, area.height > 2);
    paragraph_draw(&area, ROLE_DIM,
                   "There is nothing to link, regions may nest, and the markers can stay in "
                   "production code. See hwtop.h(3).");
}

static void draw_absence(const struct regions *regions, struct area area)
{
    const struct app *app = regions->view.app;
    if (regions->problem) {
        paragraph_draw_centered(area, ROLE_DIM, regions->problem);
    } else if (has_regions(watch_history(app->watch))) {
        paragraph_draw_centered(area, ROLE_DIM,
                                *regions->view.query ? "Nothing matches the search."
                                                     : "No regions were counted then.");
    } else {
        draw_usage(app, area);
    }
}

/* The latest first: those about regions, and then those about lost counts. */
static void draw_notices(const struct watch *watch, struct area *area)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const GPtrArray *const lists[] = {watch->region_notices, watch->notices};
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++) {
        for (guint i = lists[list]->len; i-- > 0;) {
            const struct notice *notice = lists[list]->pdata[i];
            if (notice->code == NOTICE_REGION || notice->code == NOTICE_INCOMPLETE) {
                g_string_append_printf(text, "%s%s", text->len ? "\n" : "", notice->text);
            }
        }
    }
    const int height = text->len ? paragraph_height(text->str, area->width - 2) : 0;
    struct area lines =
        area_take_bottom(area, MIN(height, MIN(MAX_NOTICE_LINES, area->height / 3)));
    lines = area_inset(lines, 1);
    paragraph_draw(&lines, ROLE_WARNING, text->str);
}

static void draw(struct view *view, struct area area)
{
    struct regions *regions = (struct regions *)view;
    const struct history *history = history_of(regions);
    update(regions);
    draw_notices(view->app->watch, &area);
    if (regions->lines->len == 0) {
        draw_absence(regions, area);
        return;
    }
    draw_summary(regions, area_take_top(&area, area.height > 7));
    /* The panel gets what the tree leaves, and a third of a tall area in any case. */
    const int room =
        MAX(area.height - (int)regions->lines->len - 2, area.height >= 15 ? area.height / 3 : 0);
    const int height = MIN(region_panel_height(history_schema(history)), room);
    region_panel_draw(area_take_bottom(&area, height < 3 ? 0 : height), history,
                      line_at(regions, view->list->cursor)->scope, regions->leading_row);
    matrix_draw(&regions->matrix, history_schema(history), area);
}

static bool act(struct view *view, const struct key_input *input)
{
    struct regions *regions = (struct regions *)view;
    const struct history *history = history_of(regions);
    struct list *list = view->list;
    update(regions);
    if (input->action == ACTION_TOTALS) {
        regions->shows_means = !regions->shows_means;
    } else if (input->action == ACTION_OPEN && list->count > 0) {
        const char *path = history_scope(history, line_at(regions, list->cursor)->scope)->name;
        if (!g_hash_table_remove(regions->closed, path)) {
            g_hash_table_add(regions->closed, g_strdup(path));
        }
    } else if (matrix_act(&regions->matrix, history_schema(history), input) == LIST_IGNORED) {
        return false;
    }
    regions->chosen_key =
        list->cursor > 0 ? history_scope(history, line_at(regions, list->cursor)->scope)->key : 0;
    return true;
}

static void search(struct view *view)
{
    struct regions *regions = (struct regions *)view;
    view->list->cursor = regions->chosen_key = 0;
    update(regions);
}

static struct table *make_table(struct view *view)
{
    struct regions *regions = (struct regions *)view;
    const struct history *history = history_of(regions);
    update(regions);
    struct table *table = value_table_new((const char *[]){
        "calls", "per_call", "call_stddev", "call_min", "call_max", "total_since", NULL});
    for (size_t i = 0; i < regions->lines->len; i++) {
        const size_t scope = line_at(regions, i)->scope;
        for (size_t row = 0; row < history_schema(history)->rows->len; row++) {
            const struct value total = history_total(history, scope, row);
            const struct call_costs costs = history_call_costs(history, scope, row);
            const bool is_count = schema_row(history_schema(history), row)->is_count;
            value_table_add(table, history, history_span(history), scope, row, &total);
            table_add(table, cell_number(calls_of(history, scope)));
            table_add(table,
                      cell_number(is_count ? number_of(region_value_per_call(history, scope, row))
                                           : NAN));
            table_add(table, cell_number(costs.deviation));
            table_add(table, cell_number(costs.least));
            table_add(table, cell_number(costs.most));
            table_add(table, late_totals_cell(history, scope, row));
        }
    }
    return table;
}

static size_t leading_row(struct view *view)
{
    return ((struct regions *)view)->leading_row;
}

static void enter(struct view *view)
{
    struct regions *regions = (struct regions *)view;
    struct watch *watch = view->app->watch;
    g_clear_pointer(&regions->problem, g_free);
    if (!watch_is_live(watch) || (watch->scopes & SCOPE_BIT(SCOPE_REGION)) ||
        !watch->source->ops->break_down) {
        return;
    }
    g_autoptr(GError) error = NULL;
    if (watch->target &&
        (watch->target->kind == TARGET_CPUS || watch->target->kind == TARGET_CGROUP)) {
        regions->problem = g_strdup("Regions are those of a program; count with -p or -- COMMAND.");
    } else if (watch_break_down(watch, SCOPE_BIT(SCOPE_REGION), &error)) {
        app_hurry(view->app);
    } else {
        regions->problem = g_strdup(error->message);
    }
}

static void init(struct view *view)
{
    struct regions *regions = (struct regions *)view;
    regions->lines = g_array_new(false, false, sizeof(struct region_line));
    regions->closed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    matrix_init(
        &regions->matrix, own_columns, OWN_COUNT,
        (struct list){
            .draw_row = draw_line, .context = regions, .sortable = true, .descending = true});
    regions->matrix.sort_column = SIZE_MAX;
    regions->matrix.omits_calls = true;
    choose_row(regions, history_schema(history_of(regions)));
    regions->matrix.first_row = regions->leading_row;
    view->list = &regions->matrix.list;
}

static void clear(struct view *view)
{
    struct regions *regions = (struct regions *)view;
    g_array_unref(regions->lines);
    g_hash_table_unref(regions->closed);
    g_free(regions->problem);
}

const struct view_ops regions_view = {.title = "Regions",
                                      .size = sizeof(struct regions),
                                      .needs_source = true,
                                      .init = init,
                                      .clear = clear,
                                      .enter = enter,
                                      .draw = draw,
                                      .act = act,
                                      .search = search,
                                      .table = make_table,
                                      .leading_row = leading_row};
