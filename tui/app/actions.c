#include "tui/app/actions.h"

#include "base/number.h"
#include "tui/app/export.h"
#include "tui/app/pace.h"
#include "tui/picker/picker.h"
#include "tui/terminal/terminal.h"
#include "tui/theme/appearance.h"

#include <signal.h>

enum {
    DOUBLE_CLICK_MS = 400
};

static void change_query(const char *text, void *context)
{
    app_set_query(context, text);
}

static void open_search(struct app *app)
{
    struct dialog *dialog = prompt_new("Search", app_front(app)->query,
                                       (struct dialog_handlers){NULL, change_query, app});
    dialog->lets_view_move = true;
    app_open_dialog(app, dialog);
}

static void go_back(struct app *app)
{
    if (*app_front(app)->query) {
        app_set_query(app, "");
    } else if (app->behind != VIEW_COUNT) {
        app->focus = app->behind == VIEW_THREADS ? 0 : app->focus;
        app_show(app, app->behind);
    } else if (app->focus) {
        app->focus = 0;
        app_show(app, VIEW_THREADS);
    } else if (app_shows_stretch(app)) {
        cursor_release(app);
    } else if (app->attached_pid) {
        app_detach(app);
    } else if (app->views[VIEW_PROCESSES] && app->front != VIEW_PROCESSES) {
        app_show(app, VIEW_PROCESSES);
    }
}

static void go_to_tab(struct app *app, enum view_id id)
{
    id = app_view_of_tab(app, id);
    if (app_has_view(app, id)) {
        /* Counters and Hot spots alone can show one scope, and pass it to each other. */
        if (app->focus && id != VIEW_HOT && !(id == VIEW_COUNTERS && app->front == VIEW_HOT)) {
            app->focus = 0;
            app_say(app, "Showing the whole target again");
        }
        app_show(app, id);
    } else if (app->watch) {
        app_say(app, "There are no phases yet; m marks one");
    } else {
        app_say(app, "That view needs a target: %s",
                app->views[VIEW_PROCESSES] ? "Enter attaches to a process" : "try hwtop -p PID");
    }
}

static void cycle_tabs(struct app *app, unsigned step)
{
    unsigned id = app->front < VIEW_TAB_COUNT    ? app->front
                  : app->front == VIEW_RUNS      ? VIEW_PHASES
                  : app->behind < VIEW_TAB_COUNT ? app->behind
                                                 : VIEW_COUNTERS;
    for (size_t tries = 0; tries < VIEW_TAB_COUNT; tries++) {
        id = (id + step) % VIEW_TAB_COUNT;
        if (app_has_view(app, app_view_of_tab(app, id))) {
            go_to_tab(app, id);
            return;
        }
    }
}

static void toggle_overlay(struct app *app, enum view_id id)
{
    if (app->front != id) {
        app_visit(app, id);
    } else if (app->behind != VIEW_COUNT) {
        app_show(app, app->behind);
    }
}

static void act(struct app *app, const struct key_input *input)
{
    struct view *view = app_front(app);
    const struct view_ops *ops = view_table[app->front];
    /* The view gets a click on a chart too, to choose that chart. */
    cursor_take_mouse(app, input);
    if ((ops->act && ops->act(view, input)) || (view->list && list_act(view->list, input)) ||
        cursor_act(app, input->action)) {
        return;
    }
    switch (input->action) {
    case ACTION_BACK:
        go_back(app);
        break;
    case ACTION_GO_TO_TAB:
        go_to_tab(app, input->key - '1');
        break;
    case ACTION_NEXT_TAB:
    case ACTION_PREVIOUS_TAB:
        cycle_tabs(app, input->action == ACTION_NEXT_TAB ? 1 : VIEW_TAB_COUNT - 1);
        break;
    case ACTION_SEARCH:
        open_search(app);
        break;
    case ACTION_EXPORT:
        export_begin(app);
        break;
    case ACTION_THEME:
        appearance_choose(app);
        break;
    case ACTION_HELP:
    case ACTION_OUTPUT:
        toggle_overlay(app, input->action == ACTION_HELP ? VIEW_HELP : VIEW_OUTPUT);
        break;
    case ACTION_TERMINAL:
        terminal_lend();
        break;
    case ACTION_REDRAW:
        terminal_invalidate();
        break;
    case ACTION_SUSPEND:
        terminal_suspend();
        break;
    case ACTION_INTERRUPT:
    case ACTION_QUIT:
        if (input->action == ACTION_QUIT && app->picker && picker_ask_to_quit(app->picker)) {
            break;
        }
        app->end = (struct tui_end){.by_key = true,
                                    .signal = input->action == ACTION_INTERRUPT ? SIGINT : 0};
        app->is_done = true;
        break;
    default:
        pace_act(app, input->action);
    }
}

static bool passes_dialog(const struct dialog *dialog, const struct key_input *input)
{
    const enum action action = input->action;
    const bool moves = action == ACTION_UP || action == ACTION_DOWN || action == ACTION_PAGE_UP ||
                       action == ACTION_PAGE_DOWN || action == ACTION_WHEEL_UP ||
                       action == ACTION_WHEEL_DOWN;
    return action == ACTION_INTERRUPT || action == ACTION_SUSPEND || action == ACTION_REDRAW ||
           (dialog->lets_view_move && moves && input->key >= KEYCODE_UP);
}

static void feed_dialog(struct app *app, const struct key_input *input)
{
    /* Taken from the app during the call, or a handler that opens another dialog would free it. */
    struct dialog *dialog = g_steal_pointer(&app->dialog);
    if (dialog->feed(dialog, input) && !app->dialog) {
        app->dialog = dialog;
    } else {
        dialog->free(dialog);
    }
}

static gunichar key_of_click(const struct app *app, const struct key_input *input)
{
    static struct key_input last;
    static uint64_t last_time;
    for (size_t i = 0; i < app->button_count; i++) {
        if (area_contains(app->buttons[i].area, input->x, input->y)) {
            return app->buttons[i].key;
        }
    }
    const struct list *list = app_front(app)->list;
    const uint64_t now = number_now_ns();
    const bool is_second = input->y == last.y && now - last_time < DOUBLE_CLICK_MS * NS_PER_MS;
    last = *input;
    last_time = is_second ? 0 : now;
    const bool is_on_cursor = list && area_contains(list->body, input->x, input->y) &&
                              list->top + (size_t)(input->y - list->body.y) == list->cursor;
    return is_second && is_on_cursor ? KEYCODE_ENTER : KEYCODE_CLICK;
}

void actions_feed(struct app *app, struct key_input input)
{
    if (input.key == KEYCODE_OTHER || (input.key == KEYCODE_DRAG && app->dialog)) {
        return;
    }
    app->is_stale = true;
    g_string_truncate(app->message, 0);
    if (input.key == KEYCODE_CLICK && !app->dialog) {
        app->pressed_area = (struct time_area){0};
        input.key = key_of_click(app, &input);
    }
    input.action = keys_binding(input.key, app->front, app_situation(app, app->front))->action;
    if (app->dialog && !passes_dialog(app->dialog, &input)) {
        feed_dialog(app, &input);
    } else {
        act(app, &input);
    }
}
