#include "tui/app/tui.h"

#include "base/number.h"
#include "tui/app/actions.h"
#include "tui/app/chrome.h"
#include "tui/terminal/terminal.h"
#include "tui/theme/appearance.h"

#include <errno.h>

enum {
    /* New numbers are drawn no more often than this; a key is answered at once. */
    FRAME_MS = 50,
    KEYS_PER_FRAME = 64
};

struct loop {
    struct app *app;
    uint64_t drawn_revision, next_frame_time;
    bool has_news;
    bool has_keys; /* that ncurses may hold, where poll does not see them */
};

/* A prompt for a password is not on the screen, so the command would seem to hang. */
static void tell_of_prompt(struct app *app)
{
    const struct launch *launch = app->watch ? app->watch->source->launch : NULL;
    if (launch && app->message->len == 0 && launch_awaits_secret(launch)) {
        app_say(app, "The command seems to ask for a password; i switches to its terminal");
    }
}

static void draw_if_due(struct loop *loop)
{
    struct app *app = loop->app;
    const uint64_t revision = app->watch ? app->watch->revision : 0;
    const uint64_t now = number_now_ns();
    loop->has_news |= revision != loop->drawn_revision;
    if (terminal_is_lent()) {
        app->is_stale = loop->has_news = loop->has_keys = false;
    } else if (app->is_stale || (loop->has_news && now >= loop->next_frame_time)) {
        tell_of_prompt(app);
        app->is_stale = loop->has_news = false;
        chrome_draw(app);
        loop->drawn_revision = revision;
        loop->next_frame_time = now + FRAME_MS * NS_PER_MS;
    }
}

static uint64_t tick_time(const struct app *app)
{
    const bool ticks = view_table[app->front]->tick && !app->is_paused && !terminal_is_lent();
    return ticks ? app->next_tick : TIME_NEVER;
}

static uint64_t message_time(const struct app *app)
{
    return app->message->len > 0 && app->message_deadline ? app->message_deadline : TIME_NEVER;
}

static int timeout_ms(const struct loop *loop, int most_ms)
{
    const struct app *app = loop->app;
    uint64_t deadline = MIN(MIN(tick_time(app), message_time(app)), cursor_tick_time(app));
    deadline = MIN(deadline, app->early_frame_time ? app->early_frame_time : TIME_NEVER);
    deadline = MIN(deadline, loop->has_news ? loop->next_frame_time : TIME_NEVER);
    const uint64_t now = number_now_ns();
    deadline = MIN(deadline, most_ms < 0 ? TIME_NEVER : now + (uint64_t)most_ms * NS_PER_MS);
    if (loop->has_keys || app->is_stale || deadline <= now) {
        return 0;
    }
    return deadline == TIME_NEVER ? -1 : (int)MIN((deadline - now) / NS_PER_MS + 1, G_MAXINT);
}

static bool run_timers(struct loop *loop, GError **error)
{
    struct app *app = loop->app;
    const uint64_t now = number_now_ns();
    if (now >= message_time(app)) {
        g_string_truncate(app->message, 0);
        app->is_stale = true;
    }
    if (now >= tick_time(app)) {
        app->next_tick = now + MAX(app_tick_ns(app), FRAME_MS * NS_PER_MS);
        view_table[app->front]->tick(app_front(app));
        loop->has_news = true;
    }
    if (now >= cursor_tick_time(app)) {
        cursor_tick(app);
        loop->has_news = true;
    }
    if (app->early_frame_time && now >= app->early_frame_time) {
        app->early_frame_time = 0;
        return session_flush(app->watch->session, error);
    }
    return true;
}

static void read_keys(struct loop *loop)
{
    struct app *app = loop->app;
    struct key_input input;
    for (size_t i = 0; i < KEYS_PER_FRAME && !app->is_done && !terminal_is_lent(); i++) {
        const enum view_id front = app->front;
        if (!(loop->has_keys = terminal_read(&input))) {
            return;
        }
        actions_feed(app, input);
        /* A view learns its size and rows by being drawn, so it gets no key before that. */
        if (app->front != front) {
            return;
        }
    }
}

static bool wait_and_act(struct loop *loop, GError **error)
{
    struct app *app = loop->app;
    struct pollfd fds[TERMINAL_FD_COUNT];
    const int timeout = timeout_ms(loop, terminal_fill_fds(fds));
    const bool was_lent = terminal_is_lent();
    if (app->watch) {
        if (!watch_wait(app->watch, fds, TERMINAL_FD_COUNT, timeout, error)) {
            return false;
        }
        if (app->watch->source->has_separate_runs && !app->watch->is_reading &&
            !watch_has_stretch(app->watch)) {
            cursor_release(app);
        }
        /* As with top, -n ends the screen. */
        app->is_done = session_ended(app->watch->session) && !app->watch->source->ended &&
                       !watch_is_stored(app->watch);
    } else if (poll(fds, TERMINAL_FD_COUNT, timeout) < 0 && errno != EINTR) {
        return error_system(error, errno, "cannot wait");
    }
    if ((app->end.signal = terminal_handle(fds, &app->is_stale))) {
        app->is_done = true;
        return true;
    }

    if (!was_lent && (fds[0].revents || loop->has_keys)) {
        read_keys(loop);
    }
    return run_timers(loop, error);
}

static void start(struct app *app)
{
    const struct tui_options *options = app->options;
    if (options->source) {
        app_watch(app, options->source, options->target);
        if (options->start == TUI_HOT_SPOTS) {
            app->hot_row = g_strdup(options->hot_row);
            app_show(app, VIEW_HOT);
        }
        return;
    }
    app_show(app, options->start == TUI_BROWSER ? VIEW_EVENTS : VIEW_PROCESSES);
    if (options->query) {
        app_set_query(app, options->query);
    }
}

static bool run(struct app *app, GError **error)
{
    const struct source *source = app->options->source;
    if (!terminal_open(app->settings.mouse, app->settings.ascii, source ? source->launch : NULL,
                       error)) {
        return false;
    }
    appearance_apply(app);
    struct loop loop = {.app = app};
    start(app);
    bool is_well = true;
    while (is_well && !app->is_done) {
        draw_if_due(&loop);
        is_well = wait_and_act(&loop, error);
    }
    terminal_close();
    return is_well && (!app->watch || session_finish(app->watch->session, error));
}

struct sample_request tui_sample_request(const struct tui_options *options,
                                         const char *const *items)
{
    const bool prefers_items = options->start == TUI_HOT_SPOTS && *options->items;
    return (struct sample_request){.items = items,
                                   .preferred = prefers_items ? options->items : NULL,
                                   .is_watched = true,
                                   .most_stacks = MOST_SHOWN_STACKS,
                                   .with_stacks = true,
                                   .with_lines = true};
}

bool tui_run(const struct tui_options *options, struct tui_end *end, GError **error)
{
    struct app app;
    app_init(&app, options);
    const bool done = appearance_load(&app, error) && run(&app, error);
    *end = app.end;
    app_clear(&app);
    return done;
}
