/* A chart for each row over one time axis, with a cursor that reads the values. */
#include "tui/app/cursor_line.h"
#include "tui/views/outline.h"
#include "tui/views/value_table.h"
#include "tui/widgets/chart.h"
#include "tui/widgets/labels.h"
#include "tui/widgets/paragraph.h"

#include <math.h>

enum {
    CHART_LEAST = 3, /* lines, with its title */
    FINEST_SHARE = 8 /* zooming in stops when a bucket is this many columns wide */
};

struct timeline {
    struct view view;
    const struct schema *schema;
    GArray *lines; /* struct outline_line, of rows alone */
    size_t chosen, top;
    bool is_single;
    uint64_t step; /* 0 to choose it by the history */
    /* While the cursor is set, the window does not follow the latest frame. */
    bool is_held;
    uint64_t end; /* then: a time in the window's last column */
    /* As last drawn. */
    struct window window;
    struct area charts;
    size_t shown;
};

static const struct history *history_of(const struct timeline *timeline)
{
    return watch_history(timeline->view.app->watch);
}

static const struct outline_line *line_at(const struct timeline *timeline, size_t index)
{
    return &g_array_index(timeline->lines, struct outline_line, index);
}

static void find_rows(struct view *view)
{
    struct timeline *timeline = (struct timeline *)view;
    watch_schema_changed(view->app->watch, &timeline->schema);
    outline_build(timeline->lines, timeline->schema, view->app->options->machine, view->query);
    for (guint i = timeline->lines->len; i-- > 0;) {
        if (line_at(timeline, i)->kind != LINE_ROW) {
            g_array_remove_index(timeline->lines, i);
        }
    }
    timeline->chosen = MIN(timeline->chosen, MAX(timeline->lines->len, 1) - 1);
    timeline->shown = 0;
}

static void place_window(struct timeline *timeline)
{
    const struct app *app = timeline->view.app;
    const struct history *history = history_of(timeline);
    const struct bucket span = history_span(history);
    const int width = chart_plot_area(timeline->charts).width;
    if (watch_schema_changed(app->watch, &timeline->schema)) {
        find_rows(&timeline->view);
    }
    const bool was_held = timeline->is_held;
    timeline->is_held = watch_has_stretch(app->watch);
    const uint64_t step =
        timeline->step ? timeline->step
        : was_held && timeline->is_held && watch_is_live(app->watch)
            ? timeline->window.step
            : window_fitting_step(history, width,
                                  watch_coarsest_step(app->watch, app->interval_ns));
    if (timeline->is_held) {
        const uint64_t reach = (uint64_t)MAX(MIN(width, WINDOW_MAX_COLUMNS) - 1, 0) * step;
        const uint64_t least = app->cursor.position + 1;
        const uint64_t end = was_held ? timeline->end : span.end;
        const uint64_t nearest = CLAMP(end, least, least + reach);
        /* A cursor that has left the window by a leap comes to its middle. */
        const bool has_leapt = MAX(end, nearest) - MIN(end, nearest) > reach / 4;
        timeline->end = has_leapt ? least + reach / 2 : nearest;
    }
    window_place(&timeline->window, history, width, step,
                 timeline->is_held ? MIN(timeline->end, span.end) : span.end);
}

/* The cursor's buckets, or else those of the latest column. */
static struct slot slot_to_read(const struct timeline *timeline)
{
    const struct window *window = &timeline->window;
    return timeline->is_held
               ? history_slot(history_of(timeline), timeline->view.app->watch->stretch)
           : window->used > 0 ? window->slots[window->used - 1]
                              : (struct slot){0};
}

static void draw_title(const struct timeline *timeline, struct area line, size_t index)
{
    const struct outline_line *entry = line_at(timeline, index);
    const struct row *row = schema_row(timeline->schema, entry->row);
    const struct slot slot = slot_to_read(timeline);
    const struct value value =
        history_over(history_of(timeline), slot.first, slot.count, entry->row);
    char text[NUMBER_SIZE];
    line.backdrop = index == timeline->chosen ? ROLE_SELECTED : ROLE_TEXT;
    draw_fill(line, ROLE_TEXT, ' ');
    draw_put(&line, role_series(entry->color), "■ ");
    draw_format(&line, ROLE_TEXT, "%s  ", row->title);
    if (status_has_number(value.status)) {
        draw_put(&line, ROLE_VALUE, label_cell(text, row, &value, true));
        if (timeline->is_held && !isnan(value.rate)) {
            draw_format(&line, ROLE_DIM, " · sum %s", label_cell(text, row, &value, false));
        }
    } else if (value.status > STATUS_UNDEFINED) {
        draw_format(&line, ROLE_WARNING, "– %s",
                    schema_reason(timeline->schema, row, value.status));
    } else {
        const bool was_counted =
            !timeline->is_held ||
            history_has_row(watch_values(timeline->view.app->watch), entry->row);
        draw_put(&line, ROLE_DIM, was_counted ? "–" : "– not counted then");
    }
}

static void draw_reading(const struct timeline *timeline, struct area line)
{
    const struct history *history = history_of(timeline);
    const enum axis axis = timeline->schema->axis;
    const struct slot slot = slot_to_read(timeline);
    char text[NUMBER_SIZE];
    if (timeline->is_held) {
        cursor_line_put_words(timeline->view.app, &line);
    } else if (slot.count > 0) {
        g_autofree char *stretch = label_stretch(axis, history_slot_stretch(history, slot));
        draw_put(&line, ROLE_DIM, "latest ");
        draw_put(&line, ROLE_ACCENT, stretch);
    }
    if (timeline->shown < timeline->lines->len) {
        g_snprintf(text, sizeof text, " chart %zu of %u", timeline->chosen + 1,
                   timeline->lines->len);
        draw_text(area_take_right(&line, draw_width(text)), ROLE_DIM, text);
    }
    const size_t phase = slot.count > 0 ? history_bucket(history, slot.first).phase : SIZE_MAX;
    if (*history_phase_name(history, phase) &&
        history_bucket(history, slot.first + slot.count - 1).phase == phase) {
        draw_format(&line, ROLE_TEXT, " in %s", history_phase_name(history, phase));
    }
    draw_format(&line, ROLE_DIM, " · %s a column", label_length(text, axis, timeline->window.step));
}

static bool has_chart(const struct timeline *timeline, size_t index)
{
    return schema_can_count(timeline->schema,
                            schema_row(timeline->schema, line_at(timeline, index)->row));
}

/* Cuts a row's lines off *area: one for a row without a chart, else an equal share of the rest. */
static struct area take_part(const struct timeline *timeline, struct area *area, size_t index)
{
    int charts = 1;
    int titles = 0;
    for (size_t i = index + 1; i < timeline->top + timeline->shown; i++) {
        ++*(has_chart(timeline, i) ? &charts : &titles);
    }
    return area_take_top(area, has_chart(timeline, index) ? (area->height - titles) / charts : 1);
}

static void draw(struct view *view, struct area area)
{
    struct timeline *timeline = (struct timeline *)view;
    area = area_inset(area, area.width > 2);
    const struct area reading = area_take_top(&area, area.height > 5);
    const struct area phases =
        area_take_top(&area, area.height > 5 && watch_has_phases(view->app->watch));
    const struct area axis = area_take_bottom(&area, area.height > 2);
    timeline->charts = area;
    place_window(timeline);
    const size_t count = timeline->lines->len;
    if (count == 0) {
        paragraph_draw_centered(area, ROLE_DIM, "No row matches the search.");
        return;
    }
    const size_t shown =
        timeline->is_single ? 1 : CLAMP((size_t)area.height / CHART_LEAST, 1, count);
    timeline->top = MIN(MIN(timeline->top, timeline->chosen), count - shown);
    timeline->top = MAX(timeline->top + shown, timeline->chosen + 1) - shown;
    timeline->shown = shown;

    const struct chart chart = {history_of(timeline), &timeline->window, view->app->watch->stretch};
    cursor_add_chart(view->app, chart_plot_area(area), &timeline->window);
    draw_reading(timeline, reading);
    chart_draw_phases(&chart, phases);
    for (size_t i = timeline->top; i < timeline->top + shown; i++) {
        struct area part = take_part(timeline, &area, i);
        draw_title(timeline, area_take_top(&part, 1), i);
        chart_draw(&chart, part, line_at(timeline, i)->row, line_at(timeline, i)->color);
    }
    chart_draw_axis(&chart, axis);
}

static void zoom(struct timeline *timeline, bool closer)
{
    const struct history *history = history_of(timeline);
    const struct window *window = &timeline->window;
    const size_t count = history_bucket_count(history);
    if (count == 0) {
        return;
    }
    const struct bucket latest = history_bucket(history, count - 1 - (count > 1));
    const uint64_t finest = MAX((latest.end - latest.start) / FINEST_SHARE, 1);
    const uint64_t whole = window_fitting_step(history, window->width, 0);
    if (closer ? window->step <= finest : window->step >= whole) {
        return;
    }
    timeline->step =
        closer ? window_round_step(window->step * 2 / 5) : window_round_step(window->step + 1);
    if (timeline->is_held) {
        /* The cursor keeps its place on the screen. */
        const uint64_t position = timeline->view.app->cursor.position;
        const uint64_t column = (position - MIN(position, window->start)) / window->step;
        const uint64_t last = (uint64_t)MAX(window->width, 1) - 1;
        timeline->end = position + 1 + (last - MIN(column, last)) * timeline->step;
        const struct slot slot = history_slot(history, (struct stretch){position, position + 1});
        watch_refine(timeline->view.app->watch, history_bucket(history, slot.first),
                     timeline->step);
    }
}

static bool click(struct timeline *timeline, const struct key_input *input)
{
    if (!area_contains(timeline->charts, input->x, input->y)) {
        return false;
    }
    struct area rest = timeline->charts;
    for (size_t i = timeline->top; i < timeline->top + timeline->shown; i++) {
        if (area_contains(take_part(timeline, &rest, i), input->x, input->y)) {
            timeline->chosen = i;
        }
    }
    return true;
}

static bool act(struct view *view, const struct key_input *input)
{
    struct timeline *timeline = (struct timeline *)view;
    place_window(timeline);
    struct app *app = view->app;
    const uint64_t step = timeline->window.step;
    switch (input->action) {
    case ACTION_UP:
    case ACTION_WHEEL_UP:
        timeline->chosen -= timeline->chosen > 0;
        return true;
    case ACTION_DOWN:
    case ACTION_WHEEL_DOWN:
        timeline->chosen += timeline->chosen + 1 < timeline->lines->len;
        return true;
    case ACTION_LEFT:
    case ACTION_RIGHT:
        cursor_step(app, input->action == ACTION_LEFT ? -1 : 1, step, false);
        return true;
    case ACTION_PAGE_UP:
    case ACTION_PAGE_DOWN:
        cursor_jump(app, input->action == ACTION_PAGE_UP ? -1 : 1,
                    (uint64_t)(timeline->window.width / 2) * step, step);
        return true;
    case ACTION_FIRST:
        cursor_point(app, 0, step, false);
        return true;
    case ACTION_LAST:
        cursor_release(app);
        return true;
    case ACTION_ZOOM_IN:
    case ACTION_ZOOM_OUT:
        zoom(timeline, input->action == ACTION_ZOOM_IN);
        return true;
    case ACTION_OPEN:
        timeline->is_single = !timeline->is_single;
        return true;
    case ACTION_BACK:
        if (!timeline->is_single) {
            return false;
        }
        timeline->is_single = false;
        return true;
    default:
        return input->action == ACTION_CLICK ? click(timeline, input)
                                             : cursor_select(app, input->action, step);
    }
}

static struct table *make_table(struct view *view)
{
    struct timeline *timeline = (struct timeline *)view;
    const struct history *history = history_of(timeline);
    find_rows(view);
    struct table *table = value_table_new((const char *[]){"start", NULL});
    const struct slot slot = watch_has_stretch(view->app->watch)
                                 ? history_slot(history, view->app->watch->stretch)
                                 : (struct slot){0, history_bucket_count(history)};
    for (size_t i = slot.first; i < slot.first + slot.count; i++) {
        const struct bucket bucket = history_bucket(history, i);
        for (size_t line = 0; line < timeline->lines->len; line++) {
            const size_t row = line_at(timeline, line)->row;
            const struct value value = history_over(history, i, 1, row);
            value_table_add(table, history, bucket, 0, row, &value);
            table_add(table, value_table_position(history, bucket.start));
        }
    }
    return table;
}

static size_t leading_row(struct view *view)
{
    struct timeline *timeline = (struct timeline *)view;
    if (watch_schema_changed(view->app->watch, &timeline->schema)) {
        find_rows(view);
    }
    return timeline->lines->len > 0 ? line_at(timeline, timeline->chosen)->row : SIZE_MAX;
}

static void enter(struct view *view)
{
    ((struct timeline *)view)->is_held &= watch_has_stretch(view->app->watch);
}

static void init(struct view *view)
{
    ((struct timeline *)view)->lines = g_array_new(false, false, sizeof(struct outline_line));
}

static void clear(struct view *view)
{
    struct timeline *timeline = (struct timeline *)view;
    schema_unref(timeline->schema);
    g_array_unref(timeline->lines);
}

const struct view_ops timeline_view = {.title = "Timeline",
                                       .size = sizeof(struct timeline),
                                       .needs_source = true,
                                       .init = init,
                                       .clear = clear,
                                       .enter = enter,
                                       .draw = draw,
                                       .act = act,
                                       .search = find_rows,
                                       .table = make_table,
                                       .leading_row = leading_row};
