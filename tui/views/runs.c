/* Recordings of separate runs, as before and after. Each is a phase of the history. */
#include "tui/app/app.h"
#include "tui/views/value_table.h"
#include "tui/widgets/bar.h"
#include "tui/widgets/labels.h"
#include "tui/widgets/paragraph.h"

#include <math.h>

enum {
    TITLE,
    BEFORE,
    AFTER,
    CHANGE,
    BEFORE_BAR,
    AFTER_BAR,
    COLUMN_COUNT
};

static const struct column columns[COLUMN_COUNT] = {
    [TITLE] = {"", 18, 32, ALIGN_LEFT, 0, false},
    [BEFORE] = {"before", 12, 0, ALIGN_RIGHT, 0, false},
    [AFTER] = {"after", 12, 0, ALIGN_RIGHT, 0, false},
    [CHANGE] = {"change", 9, 0, ALIGN_RIGHT, 1, false},
    [BEFORE_BAR] = {"before", 8, 40, ALIGN_LEFT, 2, false},
    [AFTER_BAR] = {"after", 8, 40, ALIGN_LEFT, 2, false},
};

struct runs_view {
    struct view view;
    struct list list;
    bool shows_rates;
};

/* The run of a side: the first, or else the one that the cursor in time is in. */
static size_t run_of(const struct app *app, size_t side)
{
    const size_t count = history_phase_count(watch_history(app->watch));
    return side == 0 || count < 2 ? 0 : MAX(cursor_run(app), 1);
}

/* The first line is the length of each run. */
static void draw_line(const struct list *list, size_t index, struct area line, void *context)
{
    const struct runs_view *runs = context;
    const struct history *history = watch_history(runs->view.app->watch);
    const struct schema *schema = history_schema(history);
    const struct row *row = index > 0 ? schema_row(schema, index - 1) : NULL;
    double levels[2];
    char text[NUMBER_SIZE];
    list_draw_cell(list, line, TITLE, ROLE_TEXT,
                   row                         ? row->title
                   : schema->axis == AXIS_TIME ? "Elapsed time"
                                               : "Length");
    for (size_t side = 0; side < 2; side++) {
        const size_t run = run_of(runs->view.app, side);
        if (!row) {
            const uint64_t length = history_phase_duration(history, run);
            levels[side] = (double)length;
            list_draw_cell(list, line, BEFORE + side, ROLE_VALUE,
                           label_length(text, schema->axis, length));
            continue;
        }
        const struct value value = history_in_phase(history, run, index - 1);
        levels[side] = runs->shows_rates || !status_has_number(value.status) ? value_level(&value)
                                                                             : (double)value.number;
        list_draw_cell(list, line, BEFORE + side, label_role(&value),
                       label_cell(text, row, &value, runs->shows_rates));
    }
    const double percent =
        levels[0] == levels[1] ? 0 : 100 * (levels[1] - levels[0]) / fabs(levels[0]);
    if (isfinite(percent)) {
        g_snprintf(text, sizeof text, "%+.*f %%", fabs(percent) < 100, percent);
        list_draw_cell(list, line, CHANGE, percent == 0 ? ROLE_DIM : ROLE_TEXT,
                       percent == 0 ? "same" : text);
    }
    for (size_t side = 0; side < 2; side++) {
        bar_draw(list_cell(list, line, BEFORE_BAR + side), role_series(side),
                 levels[side] / fmax(levels[0], levels[1]));
    }
}

static void draw(struct view *view, struct area area)
{
    struct runs_view *runs = (struct runs_view *)view;
    const struct app *app = view->app;
    const struct history *history = watch_history(app->watch);
    if (app->watch->is_reading && !app->watch->finer) {
        paragraph_draw_centered(area, ROLE_DIM, "Reading the files.");
        return;
    }
    if (history_phase_count(history) < 2) {
        paragraph_draw_centered(area, ROLE_DIM, "There are no two files with an interval.");
        return;
    }
    for (size_t side = 0; side < 2; side++) {
        struct area line = area_inset(area_take_top(&area, area.height > 5), 1);
        draw_format(&line, ROLE_HEADING, "%-8s", side ? "After" : "Before");
        draw_put(&line, role_series(side), history_phase_name(history, run_of(app, side)));
        draw_put(&line, ROLE_DIM,
                 run_of(app, side) == cursor_run(app) ? "  · in the other views" : "");
    }
    struct area note = area_inset(area_take_bottom(&area, area.height > 9), 1);
    draw_format(&note, ROLE_DIM, "%s; hwtop diff tells a change from noise.",
                runs->shows_rates ? "Rates, each over its own length" : "Totals of each");
    area_take_top(&area, area.height > 9);
    list_set_count(&runs->list, history_schema(history)->rows->len + 1);
    list_draw(&runs->list, area);
}

static bool act(struct view *view, const struct key_input *input)
{
    struct runs_view *runs = (struct runs_view *)view;
    const size_t run = cursor_run(view->app);
    if (input->action == ACTION_TOTALS) {
        runs->shows_rates = !runs->shows_rates;
    } else if (input->action == ACTION_LEFT || input->action == ACTION_RIGHT) {
        cursor_select_run(view->app, input->action == ACTION_LEFT ? MAX(run, 1) - 1 : run + 1);
    } else {
        return false;
    }
    return true;
}

static struct table *make_table(struct view *view)
{
    return value_table_of_phases(watch_history(view->app->watch));
}

static void init(struct view *view)
{
    struct runs_view *runs = (struct runs_view *)view;
    runs->list = (struct list){
        .draw_row = draw_line, .context = runs, .columns = columns, .column_count = COLUMN_COUNT};
    view->list = &runs->list;
}

const struct view_ops runs_view = {.title = "Runs",
                                   .size = sizeof(struct runs_view),
                                   .needs_source = true,
                                   .init = init,
                                   .draw = draw,
                                   .act = act,
                                   .table = make_table};
