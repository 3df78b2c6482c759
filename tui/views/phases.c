/* Totals and metrics for each phase. */
#include "tui/app/app.h"
#include "tui/views/late_totals.h"
#include "tui/views/matrix.h"
#include "tui/views/value_table.h"
#include "tui/widgets/bar.h"
#include "tui/widgets/labels.h"

enum {
    NAME,
    LENGTH,
    SHARE,
    OWN_COUNT
};

static const struct column own_columns[OWN_COUNT] = {
    [NAME] = {"phase", 12, 32, ALIGN_LEFT, 0, false},
    [LENGTH] = {"length", 7, 0, ALIGN_RIGHT, 1, false},
    [SHARE] = {"", 6, 40, ALIGN_LEFT, 3, false},
};

struct phases {
    struct view view;
    struct matrix matrix;
    bool shows_rates;
};

/* The last line is the whole run. */
static const char *name_of(size_t row, const void *context)
{
    const struct history *history =
        watch_history(((const struct phases *)context)->view.app->watch);
    const char *name = history_phase_name(history, row);
    return row >= history_phase_count(history) ? "total" : *name ? name : "(unnamed)";
}

static void draw_line(const struct list *list, size_t row, struct area line, void *context)
{
    const struct phases *phases = context;
    const struct history *history = watch_history(phases->view.app->watch);
    const struct bucket span = history_span(history);
    const bool is_phase = row < history_phase_count(history);
    const uint64_t length = is_phase ? history_phase_duration(history, row) : span.end - span.start;
    char text[NUMBER_SIZE];
    list_draw_name(list, list_cell(list, line, NAME),
                   !is_phase           ? ROLE_HEADING
                   : row == span.phase ? ROLE_ACCENT
                                       : ROLE_TEXT,
                   row, name_of);
    list_draw_cell(list, line, LENGTH, ROLE_TEXT,
                   label_length(text, history_schema(history)->axis, length));
    if (is_phase) {
        bar_draw(list_cell(list, line, SHARE), role_series(row),
                 (double)length / (double)(span.end - span.start));
    }
    matrix_draw_values(&phases->matrix, line, history, is_phase ? history_in_phase : history_total,
                       is_phase ? row : 0, phases->shows_rates);
}

static void draw(struct view *view, struct area area)
{
    struct phases *phases = (struct phases *)view;
    const struct history *history = watch_history(view->app->watch);
    struct area title = area_inset(area_take_top(&area, area.height > 7), 1);
    draw_put(&title, ROLE_HEADING, "Phases");
    draw_put(&title, ROLE_DIM, phases->shows_rates ? "  rates within each" : "  totals of each");
    g_autofree char *since = late_totals_describe(history, SCOPE_TOTAL, false);
    draw_put(&title, ROLE_DIM, *since ? " · " : "");
    draw_put(&title, ROLE_ACCENT, since);
    list_set_count(view->list, history_phase_count(history) + 1);
    matrix_draw(&phases->matrix, history_schema(history), area);
}

static bool act(struct view *view, const struct key_input *input)
{
    struct phases *phases = (struct phases *)view;
    const struct schema *schema = history_schema(watch_history(view->app->watch));
    phases->shows_rates ^= input->action == ACTION_TOTALS;
    return input->action == ACTION_TOTALS ||
           matrix_act(&phases->matrix, schema, input) != LIST_IGNORED;
}

static struct table *make_table(struct view *view)
{
    return value_table_of_phases(watch_history(view->app->watch));
}

static void init(struct view *view)
{
    struct phases *phases = (struct phases *)view;
    matrix_init(&phases->matrix, own_columns, OWN_COUNT,
                (struct list){.draw_row = draw_line, .context = phases});
    view->list = &phases->matrix.list;
}

const struct view_ops phases_view = {.title = "Phases",
                                     .size = sizeof(struct phases),
                                     .needs_source = true,
                                     .init = init,
                                     .draw = draw,
                                     .act = act,
                                     .table = make_table};
