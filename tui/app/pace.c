#include "tui/app/pace.h"

#include "base/number.h"

static bool step_interval(struct app *app, bool longer, GError **error)
{
    static const uint64_t steps_ms[] = {1,   2,    5,    10,   20,    50,    100,  200,
                                        500, 1000, 2000, 5000, 10000, 30000, 60000};
    const size_t count = G_N_ELEMENTS(steps_ms);
    for (size_t i = 0; i < count; i++) {
        const uint64_t ms = steps_ms[longer ? i : count - 1 - i];
        if (longer ? ms * NS_PER_MS > app->interval_ns : ms * NS_PER_MS < app->interval_ns) {
            app->interval_ns = ms * NS_PER_MS;
            app->next_tick = app->cursor.next_play_time = number_now_ns() + app->interval_ns;
            if (app->watch) {
                session_set_interval(app->watch->session, app->interval_ns);
            }
            /* The interval of a replay is only its speed, so it is not saved. */
            char text[NUMBER_SIZE];
            number_print_count(text, ms);
            return (app->watch && watch_is_stored(app->watch)) ||
                   settings_save("interval", text, error);
        }
    }
    return true;
}

static void toggle_pause(struct app *app)
{
    struct watch *watch = app->watch;
    if (watch && watch_is_stored(watch)) {
        cursor_play(app, !watch->is_playing);
        return;
    }
    app->is_paused = !app->is_paused;
    if (watch) {
        watch_set_frozen(watch, app->is_paused);
    }
}

static bool mark(struct app *app, GError **error)
{
    g_autofree char *name = g_strdup_printf("mark %u", ++app->watch->mark_count);
    app_say(app, "Phase '%s' begins", name);
    app_hurry(app);
    return session_mark(app->watch->session, name, error);
}

static bool act(struct app *app, enum action action, GError **error)
{
    switch (action) {
    case ACTION_PAUSE:
        toggle_pause(app);
        return true;
    case ACTION_LONGER:
    case ACTION_SHORTER:
        return step_interval(app, action == ACTION_LONGER, error);
    case ACTION_RESET:
        app_say(app, "Totals and history start again from now");
        app_hurry(app);
        cursor_release(app);
        return watch_reset(app->watch, error);
    case ACTION_MARK:
        return mark(app, error);
    default:
        return true;
    }
}

void pace_act(struct app *app, enum action action)
{
    g_autoptr(GError) error = NULL;
    if (!act(app, action, &error)) {
        app_complain(app, error);
    }
}
