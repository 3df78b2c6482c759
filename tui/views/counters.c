/* Every selected row with its rate, bar, total and history, and what the chosen one means. */
#include "tui/views/counters.h"

#include "backend/model/topdown.h"
#include "tui/picker/picker.h"
#include "tui/views/late_totals.h"
#include "tui/views/target_summary.h"
#include "tui/views/value_table.h"
#include "tui/widgets/chart.h"
#include "tui/widgets/labels.h"
#include "tui/widgets/paragraph.h"

#include <math.h>
#include <string.h>

enum {
    EXPLANATION_SIZE = 2048,
    CHART_LEAST = 6,
    USUAL_THREADS = 4,
    SUMMARY_FROM = 10 /* the height that leaves room for rows beside a summary */
};

static bool is_heading(size_t row, void *context)
{
    return counters_line(context, row)->kind != LINE_ROW;
}

static const struct outline_line *chosen_line(const struct counters *counters)
{
    return counters->list.count > 0 ? counters_line(counters, counters->list.cursor) : NULL;
}

static void choose_row(struct counters *counters, const char *name)
{
    for (size_t i = 0; name && i < counters->lines->len; i++) {
        const struct outline_line *line = counters_line(counters, i);
        if (line->kind == LINE_ROW &&
            g_str_equal(schema_row(counters->schema, line->row)->name, name)) {
            list_move_to(&counters->list, i);
            return;
        }
    }
}

static void carry_baseline(struct counters *counters, const struct schema *old)
{
    g_autoptr(GArray) before = counters->baseline;
    counters->baseline = g_array_new(false, false, sizeof(struct value));
    for (size_t row = 0; before->len > 0 && row < counters->schema->rows->len; row++) {
        struct value value = {.status = STATUS_UNDEFINED, .rate = NAN};
        for (size_t i = 0; i < before->len; i++) {
            if (g_str_equal(schema_row(old, i)->name, schema_row(counters->schema, row)->name)) {
                value = g_array_index(before, struct value, i);
            }
        }
        g_array_append_val(counters->baseline, value);
    }
}

static void rebuild(struct counters *counters, const struct schema *old)
{
    const struct outline_line *chosen = chosen_line(counters);
    const char *name = chosen ? schema_row(old, chosen->row)->name : NULL;
    outline_build(counters->lines, counters->schema, counters->view.app->options->machine,
                  counters->view.query);
    list_set_count(&counters->list, counters->lines->len);
    choose_row(counters, name);
    counters_fit_columns(counters);
}

/* Brings the lines, the shown scope and the latest values up to date with the history. */
static void update(struct counters *counters)
{
    struct app *app = counters->view.app;
    counters->history = watch_history(app->watch);
    counters->values = watch_values(app->watch);
    const struct schema *old =
        schema_ref(counters->schema ? counters->schema : history_schema(counters->history));
    if (watch_schema_changed(app->watch, &counters->schema)) {
        carry_baseline(counters, old);
        rebuild(counters, old);
    }
    schema_unref(old);

    const struct slot slot = history_slot(counters->history, app->watch->stretch);
    counters->bucket_count = watch_has_stretch(app->watch)
                                 ? slot.first + slot.count
                                 : history_bucket_count(counters->history);
    counters->scope = 0;
    for (size_t i = 1; app->focus && i < history_scope_count(counters->values); i++) {
        counters->scope =
            history_scope(counters->values, i)->key == app->focus ? i : counters->scope;
    }
    if (counters->scope == 0 && !app->watch->is_reading) {
        app->focus = 0;
    }
    if (counters->shows_stretch != watch_has_stretch(app->watch) ||
        counters->shows_means != watch_has_ended(app->watch)) {
        counters->shows_stretch = watch_has_stretch(app->watch);
        counters->shows_means = watch_has_ended(app->watch);
        counters_fit_columns(counters);
    }
    if (counters->shown_focus != app->focus) {
        counters->shown_focus = app->focus;
        g_array_set_size(counters->baseline, 0);
        counters_fit_columns(counters);
    }
    g_array_set_size(counters->latest, counters->schema->rows->len);
    for (size_t row = 0; row < counters->latest->len; row++) {
        *counters_latest(counters, row) = (counters->shows_means ? history_total : history_latest)(
            counters->values, counters->scope, row);
    }
}

static void draw_notices(const struct counters *counters, struct area *area)
{
    const GPtrArray *notices = counters->view.app->watch->notices;
    const int spare = area->height - (int)counters->lines->len - 4;
    struct area room = area_inset(area_rows(*area, 0, MAX(spare, area->height / 4)), 1);
    const int height = room.height;
    for (guint i = 0; i < notices->len; i++) {
        struct area share = area_rows(room, 0, MAX(room.height / (int)(notices->len - i), 1));
        const int offered = share.height;
        const struct notice *notice = g_ptr_array_index(notices, i);
        paragraph_draw(&share, ROLE_WARNING, notice->text);
        area_take_top(&room, offered - share.height);
    }
    area_take_top(area, height - room.height);
}

/* What the numbers are limited to: one scope, or a part of the time. */
static void draw_limits(const struct counters *counters, struct area *area)
{
    const struct scope *scope = history_scope(counters->values, counters->scope);
    g_autofree char *since = history_has_scope(counters->values, counters->scope)
                                 ? late_totals_describe(counters->values, scope->kind, false)
                                 : g_strdup("");
    struct area line =
        area_inset(area_take_top(area, (counters->scope > 0 || *since) && area->height > 2), 1);
    if (counters->scope > 0) {
        draw_format(&line, ROLE_ACCENT, "Only %s ", scope_kind_name(scope->kind));
        if (scope->id != SCOPE_NO_ID) {
            draw_format(&line, ROLE_ACCENT, "%d ", scope->id);
        }
        draw_put(&line, ROLE_VALUE, scope->name);
        draw_put(&line, ROLE_DIM, scope->ended ? " (ended)" : "");
        draw_put(&line, ROLE_DIM, *since ? " · " : "");
    }
    draw_put(&line, ROLE_ACCENT, !*since ? "" : counters->shows_stretch ? "counted " : "overall: ");
    draw_put(&line, ROLE_ACCENT, since);
}

static void draw_verdicts(const struct counters *counters, struct area *area)
{
    for (size_t i = 0; i < counters->lines->len; i++) {
        const struct outline_line *line = counters_line(counters, i);
        const struct schema *schema = counters->schema;
        if (line->kind == LINE_STACK && area->height > 6 &&
            schema_can_count(schema, schema_row(schema, line->row))) {
            g_autofree char *verdict =
                topdown_verdict(schema, counters_latest(counters, 0), line->row);
            /* The verdict always takes two lines, so that the rows do not jump. */
            struct area room = area_inset(area_take_top(area, 2), 1);
            paragraph_draw(&room, ROLE_ACCENT, verdict ? verdict : "");
        }
    }
}

static void draw_explanation(const struct counters *counters, struct area area, size_t index)
{
    const struct row *row = schema_row(counters->schema, index);
    const struct value *value = counters_latest(counters, index);
    const bool lacks_number =
        !status_has_number(value->status) &&
        (value->status != STATUS_UNDEFINED || history_has_row(counters->history, index));
    char text[EXPLANATION_SIZE];
    area = area_inset(area, 1);
    if (lacks_number) {
        g_snprintf(text, sizeof text, "%s: %s", row->name, counters_reason(counters, index));
        paragraph_draw(&area, value->status == STATUS_UNDEFINED ? ROLE_DIM : ROLE_WARNING, text);
    }
    char formula[EXPLANATION_SIZE / 8];
    g_strlcpy(formula, row->definition, sizeof formula);
    const size_t length = strlen(formula_unescape(formula));
    const char *label = picker_label(picker_of(counters->view.app), row);
    if (label) {
        /* A label that ends in "…", or that the description starts with, adds nothing to it. */
        const bool says_more = !g_str_has_suffix(label, "…") &&
                               g_ascii_strncasecmp(row->description, label, strlen(label)) != 0;
        g_snprintf(text, sizeof text, "%s: %s%s%s", row->name, says_more ? label : "",
                   says_more ? ". " : "", row->description);
    } else if (draw_width(row->name) + (int)length + 4 <= area.width) {
        g_snprintf(text, sizeof text, "%s%s%s. %s", row->name, length ? " = " : "", formula,
                   row->description);
    } else {
        /* A long formula comes after the description, so that it is the one to be cut off. */
        g_snprintf(text, sizeof text, "%s%s%s = %s", row->description, *row->description ? " " : "",
                   row->name, formula);
    }
    if (!*label_unit(row) && !strstr(row->title, row->unit)) {
        g_snprintf(text + strlen(text), sizeof text - strlen(text), " Unit: %s.", row->unit);
    }
    paragraph_draw(&area, ROLE_DIM, text);
}

static void draw_chart(const struct counters *counters, struct area area,
                       const struct outline_line *line)
{
    struct app *app = counters->view.app;
    const struct history *history = counters->history;
    area = area_inset(area, 1);
    area_take_top(&area, area.height > CHART_LEAST + 2);
    draw_rule(area_take_top(&area, 1), schema_row(counters->schema, line->row)->title);
    const int width = chart_plot_area(area).width;
    struct window window;
    const struct stretch cursor = app->watch->stretch;
    const uint64_t end = history_span(history).end;
    window_place(
        &window, history, width,
        window_fitting_step(history, width, watch_coarsest_step(app->watch, app->interval_ns)),
        end);
    if (counters->shows_stretch && cursor.start < window.start) {
        window_place(&window, history, width, window_fitting_step(history, width, 0), end);
    }
    const struct chart chart = {history, &window, cursor};
    cursor_add_chart(app, chart_plot_area(area), &window);
    chart_draw_phases(&chart, area_take_top(&area, watch_has_phases(app->watch)));
    chart_draw_axis(&chart, area_take_bottom(&area, 1));
    chart_draw(&chart, area, line->row, line->color);
}

static bool is_on_sentence(const struct counters *counters)
{
    return counters->has_sentence && !counters->is_on_rows;
}

/* The rows come first, then the summary's threads, and the chart has what is left. */
static int fit_summary(const struct target_summary *summary, int spare)
{
    if (!summary) {
        return 0;
    }
    const int wanted = target_summary_height(summary, MAX(USUAL_THREADS, spare / 4));
    return MAX(MIN(wanted, spare - 1), target_summary_height(summary, 1));
}

/* `summary` may be NULL. */
static void draw_parts(struct counters *counters, struct area area,
                       const struct target_summary *summary)
{
    const struct view *view = &counters->view;
    struct list *list = &counters->list;
    if (summary) {
        counters->sentence_y = area.y;
        target_summary_draw_sentence(summary, area_take_top(&area, 1), is_on_sentence(counters));
    }
    draw_limits(counters, &area);
    draw_notices(counters, &area);
    const struct outline_line *chosen = chosen_line(counters);
    if (!chosen) {
        paragraph_draw_centered(area, ROLE_DIM,
                                *view->query ? "No row matches the search."
                                             : "There are no rows. Pick some in Events.");
        return;
    }
    /* Stalls within the core are no bottleneck of a program that is bound elsewhere. */
    if (!summary || bound_may_be_core(summary->bound.kind)) {
        draw_verdicts(counters, &area);
    }
    const int needed = (int)list->count + 1;
    const int summary_lines = fit_summary(summary, area.height - needed);
    const int spare = area.height - needed - summary_lines;
    const bool has_gaps =
        spare > CHART_LEAST + 5 || (summary && spare > 3 && spare < CHART_LEAST + 2);
    area_take_top(&area, has_gaps);
    /* A row that is not counted has a reason to give, and no chart. */
    const bool has_chart =
        schema_can_count(counters->schema, schema_row(counters->schema, chosen->row));
    const int explanation = !has_chart && spare > 3         ? MIN(spare - 1, 5)
                            : spare > CHART_LEAST + 8       ? 3
                            : summary                       ? 1 + (spare > 4)
                            : area.height > 12 || spare > 1 ? 2
                                                            : area.height > 6 || spare > 0;
    draw_explanation(counters, area_take_bottom(&area, explanation), chosen->row);
    list->cursorless = is_on_sentence(counters);
    list_draw(list, area_take_top(&area, MIN(needed, area.height - summary_lines)));
    list->cursorless = false;
    if (summary) {
        area_take_top(&area, has_gaps);
        target_summary_draw(summary, area_take_top(&area, summary_lines));
    }
    const char *heading = counters_line(counters, MIN(list->top, list->count - 1))->heading;
    draw_text(list_cell(list, list->titles, COUNTERS_NAME), ROLE_HEADING, heading);
    if (area.height >= CHART_LEAST && counters->scope == 0 &&
        status_has_number(history_total(counters->history, 0, chosen->row).status)) {
        draw_chart(counters, area, chosen);
    }
}

static void draw(struct view *view, struct area area)
{
    struct counters *counters = (struct counters *)view;
    update(counters);
    if (counters->width != area.width) {
        counters->width = area.width;
        counters_fit_columns(counters);
    }
    struct target_summary summary = {0};
    counters->has_sentence =
        area.height >= SUMMARY_FROM && !*view->query && target_summary_init(&summary, view->app);
    counters->bound = summary.bound.kind;
    draw_parts(counters, area, counters->has_sentence ? &summary : NULL);
    target_summary_clear(&summary);
}

static void toggle_node(struct counters *counters, const struct outline_line *node)
{
    struct app *app = counters->view.app;
    g_auto(GStrv) items =
        outline_items_toggling(counters->schema, picker_own_picks(picker_of(app)), node);
    g_autoptr(GError) error = NULL;
    if (!app_select(app, (const char *const *)items, &error)) {
        app_complain(app, error);
    }
}

static void toggle_baseline(struct counters *counters)
{
    const bool had_one = counters->baseline->len > 0;
    g_array_set_size(counters->baseline, 0);
    if (!had_one) {
        g_array_append_vals(counters->baseline, counters->latest->data, counters->latest->len);
    }
    counters_fit_columns(counters);
}

/* The sentence is a line above the list's first. True if that is all that the input means. */
static bool act_on_sentence(struct counters *counters, const struct key_input *input)
{
    const bool was_on_it = is_on_sentence(counters);
    size_t first = 0;
    while (first < counters->list.count && is_heading(first, counters)) {
        first++;
    }
    switch (input->action) {
    case ACTION_OPEN:
        if (was_on_it) {
            target_summary_open_evidence(counters->view.app, counters->bound);
        }
        return was_on_it;
    case ACTION_UP:
        counters->is_on_rows &= counters->list.cursor > first;
        return false;
    case ACTION_CLICK:
        if (input->y == counters->sentence_y) {
            counters->is_on_rows = false;
            return true;
        }
        counters->is_on_rows |= area_contains(counters->list.body, input->x, input->y);
        return false;
    case ACTION_DOWN:
        counters->is_on_rows = true;
        return was_on_it;
    case ACTION_PAGE_DOWN:
    case ACTION_LAST:
    case ACTION_WHEEL_DOWN:
        counters->is_on_rows = true;
        return false;
    default:
        return false;
    }
}

static bool act(struct view *view, const struct key_input *input)
{
    struct counters *counters = (struct counters *)view;
    update(counters);
    const struct outline_line *line = chosen_line(counters);
    const enum action action = input->action;
    if (counters->has_sentence && act_on_sentence(counters, input)) {
        return true;
    }
    if (action == ACTION_BASELINE) {
        toggle_baseline(counters);
    } else if (!line ||
               (action != ACTION_OPEN && action != ACTION_LEFT && action != ACTION_RIGHT)) {
        return false;
    } else if (line->can_open && action != (line->is_open ? ACTION_RIGHT : ACTION_LEFT)) {
        toggle_node(counters, line);
    } else if (action == ACTION_LEFT) {
        choose_row(counters, schema_row(counters->schema, line->row)->parent);
    } else if (action == ACTION_OPEN) {
        app_visit_hot_spots(view->app, schema_row(counters->schema, line->row)->name);
    }
    return true;
}

static void search(struct view *view)
{
    struct counters *counters = (struct counters *)view;
    update(counters);
    counters->is_on_rows |= *view->query != '\0';
    rebuild(counters, counters->schema);
}

static struct table *make_table(struct view *view)
{
    static const char *const compared[] = {"baseline", "change_percent", "total_since", NULL};
    struct counters *counters = (struct counters *)view;
    update(counters);
    struct table *table =
        value_table_new_latest(counters->baseline->len > 0 ? compared : compared + 2);
    for (size_t i = 0; i < counters->lines->len; i++) {
        const size_t row = counters_line(counters, i)->row;
        if (is_heading(i, counters)) {
            continue;
        }
        value_table_add_latest(table, counters->values, counters->scope, row);
        if (counters_baseline(counters, row)) {
            const double change = counters_change(counters, row);
            table_add(table, cell_number(value_level(counters_baseline(counters, row))));
            table_add(table, cell_number(isinf(change) ? NAN : change));
        }
        table_add(table, late_totals_cell(counters->values, counters->scope, row));
    }
    return table;
}

static size_t leading_row(struct view *view)
{
    struct counters *counters = (struct counters *)view;
    update(counters);
    return chosen_line(counters) ? chosen_line(counters)->row : SIZE_MAX;
}

static void init(struct view *view)
{
    struct counters *counters = (struct counters *)view;
    counters->lines = g_array_new(false, false, sizeof(struct outline_line));
    counters->latest = g_array_new(false, false, sizeof(struct value));
    counters->baseline = g_array_new(false, false, sizeof(struct value));
    counters->list = (struct list){.draw_row = counters_draw_line,
                                   .is_heading = is_heading,
                                   .context = counters,
                                   .columns = counters->columns,
                                   .column_count = COUNTERS_COLUMN_COUNT};
    view->list = &counters->list;
}

static void clear(struct view *view)
{
    struct counters *counters = (struct counters *)view;
    schema_unref(counters->schema);
    g_array_unref(counters->lines);
    g_array_unref(counters->latest);
    g_array_unref(counters->baseline);
}

const struct view_ops counters_view = {.title = "Counters",
                                       .size = sizeof(struct counters),
                                       .needs_source = true,
                                       .init = init,
                                       .clear = clear,
                                       .draw = draw,
                                       .act = act,
                                       .search = search,
                                       .table = make_table,
                                       .leading_row = leading_row};
