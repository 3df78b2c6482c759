#include "tui/app/cursor_line.h"

#include "tui/widgets/chart.h"
#include "tui/widgets/labels.h"

enum {
    LENGTH_FROM = 30, /* the room from which the length is given, and the way back in words */
    STRIP_LEAST = 10
};

void cursor_line_put_words(struct app *app, struct area *line)
{
    const struct watch *watch = app->watch;
    const enum axis axis = history_schema(watch_history(watch))->axis;
    g_autofree char *stretch = label_stretch(axis, watch->stretch);
    char length[NUMBER_SIZE];
    draw_format(line, ROLE_TAB_ACTIVE, " %s ", stretch);
    const bool is_roomy = line->width >= LENGTH_FROM;
    if (is_roomy) {
        draw_format(line, ROLE_ACCENT, " %s",
                    label_length(length, axis, watch->stretch.end - watch->stretch.start));
    }
    const char *words = watch_is_live(watch) ? is_roomy ? " Back to now" : " Now"
                        : is_roomy           ? " Whole run"
                                             : " All";
    struct area button = area_take_right(line, draw_width(words) + 4);
    area_take_left(&button, 1);
    app_add_button(app, button, '0');
    draw_put(&button, ROLE_KEY, " 0 ");
    draw_put(&button, ROLE_TEXT, words);
}

void cursor_line_draw(struct app *app, struct area line)
{
    const struct history *history = watch_history(app->watch);
    const struct schema *schema = history_schema(history);
    const size_t row = cursor_row(app);
    line = area_inset(line, 1);
    cursor_line_put_words(app, &line);
    line = area_inset(line, 1);
    if (line.width < STRIP_LEAST || row >= schema->rows->len) {
        return;
    }
    const char *title = schema_row(schema, row)->title;
    if (line.width >= draw_width(title) + 3 + STRIP_LEAST) {
        draw_format(&line, ROLE_DIM, "· %s ", title);
    }
    struct window window;
    window_place(&window, history, line.width, window_fitting_step(history, line.width, 0),
                 history_span(history).end);
    chart_draw_strip(&(struct chart){history, &window, app->watch->stretch}, line, row);
    cursor_add_chart(app, line, &window);
}
