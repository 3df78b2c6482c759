#include "tui/app/pace.h"

#include "base/number.h"

enum {
    SEEK_PARTS = 20
};

static bool step_interval(struct app *app, bool longer, GError **error)
{
    static const uint64_t steps_ms[] = {1,   2,    5,    10,   20,    50,    100,  200,
                                        500, 1000, 2000, 5000, 10000, 30000, 60000};
    const size_t count = G_N_ELEMENTS(steps_ms);
    for (size_t i = 0; i < count; i++) {
        const uint64_t ms = steps_ms[longer ? i : count - 1 - i];
        if (longer ? ms * NS_PER_MS > app->interval_ns : ms * NS_PER_MS < app->interval_ns) {
            app->interval_ns = ms * NS_PER_MS;
            app->next_tick = number_now_ns() + app->interval_ns;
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

static bool toggle_pause(struct app *app, GError **error)
{
    struct watch *watch = app->watch;
    if (watch && watch_is_stored(watch)) {
        return watch_play(watch, !watch->is_playing, error);
    }
    app->is_paused = !app->is_paused;
    if (watch) {
        watch_set_frozen(watch, app->is_paused);
    }
    return true;
}

static bool mark(struct app *app, GError **error)
{
    g_autofree char *name = g_strdup_printf("mark %u", ++app->watch->mark_count);
    app_say(app, "Phase '%s' begins", name);
    app_hurry(app);
    return session_mark(app->watch->session, name, error);
}

static bool seek(struct watch *watch, enum action action, GError **error)
{
    const struct history *history = watch->history;
    const size_t count = history_bucket_count(history);
    const uint64_t here =
        watch->is_seeking ? MIN(watch->goal, watch->length) : history_span(history).end;
    const uint64_t previous = count > 0 ? history_bucket(history, count - 1).start : 0;
    const uint64_t stride = watch->length / SEEK_PARTS + 1;
    switch (action) {
    case ACTION_SEEK_BACK:
        return watch_seek(watch, MIN(here - MIN(here, stride), watch->is_seeking ? here : previous),
                          error);
    case ACTION_SEEK_ON:
        return watch_seek(watch, here + stride, error);
    case ACTION_STEP_BACK:
        return watch->is_seeking || watch_seek(watch, previous, error);
    default:
        return watch_seek(watch, here + 1, error);
    }
}

static bool act(struct app *app, enum action action, GError **error)
{
    switch (action) {
    case ACTION_PAUSE:
        return toggle_pause(app, error);
    case ACTION_LONGER:
    case ACTION_SHORTER:
        return step_interval(app, action == ACTION_LONGER, error);
    case ACTION_RESET:
        app_say(app, "Totals and history start again from now");
        app_hurry(app);
        return watch_reset(app->watch, error);
    case ACTION_MARK:
        return mark(app, error);
    case ACTION_SEEK_BACK:
    case ACTION_SEEK_ON:
    case ACTION_STEP_BACK:
    case ACTION_STEP_ON:
        return seek(app->watch, action, error);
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
