#include "tui/app/app.h"

#include "backend/sources/live/live.h"
#include "backend/target/launch.h"
#include "base/number.h"
#include "tui/picker/picker.h"

enum {
    MESSAGE_SECONDS = 4,
    EARLY_FRAME_MS = 100,
    OUTPUT_TICK_MS = 200
};

void app_init(struct app *app, const struct tui_options *options)
{
    *app = (struct app){.options = options,
                        .items = g_strdupv((char **)options->items),
                        .front = VIEW_COUNT,
                        .working = VIEW_COUNT,
                        .behind = VIEW_COUNT,
                        .message = g_string_new(NULL),
                        .is_stale = true};
    g_assert(app->items);
    g_autoptr(GError) error = NULL;
    if (!settings_load(&app->settings, &error)) {
        app_complain(app, error);
    }
    const uint64_t given = options->session.interval_ns;
    app->interval_ns = given ? given : app->settings.interval_ns;
}

static bool is_overlay(enum view_id id)
{
    return id == VIEW_HELP || id == VIEW_OUTPUT;
}

static void leave_working_view(struct app *app)
{
    if (app->working != VIEW_COUNT && view_table[app->working]->leave) {
        view_table[app->working]->leave(app->views[app->working]);
    }
    app->working = VIEW_COUNT;
}

static void free_views(struct app *app, bool all)
{
    leave_working_view(app);
    app->front = app->behind = VIEW_COUNT;
    for (size_t id = 0; id < VIEW_COUNT; id++) {
        if (app->views[id] && (all || view_table[id]->needs_source)) {
            if (view_table[id]->clear) {
                view_table[id]->clear(app->views[id]);
            }
            g_free(app->views[id]->query);
            g_free(g_steal_pointer(&app->views[id]));
        }
    }
}

static void stop_watching(struct app *app)
{
    struct source *own = app->attached_pid ? app->watch->source : NULL;
    g_clear_pointer(&app->watch, watch_free);
    g_clear_pointer(&own, source_free);
    g_clear_pointer(&app->hot_row, g_free);
    app->attached_pid = 0;
    app->focus = app->early_frame_time = 0;
    app->cursor = (struct cursor){0};
    app->is_paused = false;
}

void app_clear(struct app *app)
{
    app_open_dialog(app, NULL);
    free_views(app, true);
    g_clear_pointer(&app->picker, picker_free);
    stop_watching(app);
    g_strfreev(app->items);
    g_clear_pointer(&app->export, table_free);
    g_string_free(app->message, true);
}

void app_say(struct app *app, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_string_vprintf(app->message, format, arguments);
    va_end(arguments);
    app->message_role = ROLE_ACCENT;
    app->message_deadline = number_now_ns() + MESSAGE_SECONDS * NS_PER_SECOND;
    app->is_stale = true;
}

void app_complain(struct app *app, const GError *error)
{
    if (app->message->len > 0 && app->message_role == ROLE_ERROR) {
        g_string_append_printf(app->message, "\n%s", error->message);
    } else {
        g_string_assign(app->message, error->message);
    }
    app->message_role = ROLE_ERROR;
    app->message_deadline = 0;
    app->is_stale = true;
}

void app_add_button(struct app *app, struct area area, gunichar key)
{
    if (app->button_count < APP_MAX_BUTTONS) {
        app->buttons[app->button_count++] = (struct button){area, key};
    }
}

void app_open_dialog(struct app *app, struct dialog *dialog)
{
    if (app->dialog) {
        app->dialog->free(app->dialog);
    }
    app->dialog = dialog;
}

bool app_has_view(const struct app *app, enum view_id id)
{
    if (view_table[id]->needs_source && !app->watch) {
        return false;
    }
    return id != VIEW_PHASES || app->front == id || watch_has_phases(app->watch);
}

enum view_id app_view_of_tab(const struct app *app, enum view_id tab)
{
    if (tab == VIEW_PHASES && app->watch && app->watch->source->has_separate_runs) {
        return VIEW_RUNS;
    }
    return tab == VIEW_COUNTERS && !app->watch && app->views[VIEW_PROCESSES] ? VIEW_PROCESSES : tab;
}

void app_show(struct app *app, enum view_id id)
{
    id = app_has_view(app, id) ? id : VIEW_HELP;
    const struct view_ops *ops = view_table[id];
    if (app->watch && app->front != VIEW_COUNT) {
        cursor_row(app); /* for a view that has no row of its own */
    }
    const bool goes_on = id == app->working;
    if (!goes_on && !is_overlay(id)) {
        leave_working_view(app);
        app->working = id;
    }
    app->behind = VIEW_COUNT;
    app->front = id;
    app->next_tick = number_now_ns() + app_tick_ns(app);
    app->is_stale = true;
    if (!app->views[id]) {
        app->views[id] = g_malloc0(ops->size);
        *app->views[id] = (struct view){.app = app, .query = g_strdup("")};
        if (ops->init) {
            ops->init(app->views[id]);
        }
    }
    if (ops->enter && !goes_on) {
        ops->enter(app->views[id]);
    }
}

void app_visit(struct app *app, enum view_id id)
{
    const enum view_id behind = is_overlay(app->front) ? app->behind : app->front;
    app_show(app, id);
    app->behind = behind;
}

void app_visit_hot_spots(struct app *app, const char *name)
{
    g_free(app->hot_row);
    app->hot_row = g_strdup(name);
    app_visit(app, VIEW_HOT);
}

void app_set_query(struct app *app, const char *query)
{
    struct view *view = app_front(app);
    char *copy = g_strdup(query);
    g_free(view->query);
    view->query = copy;
    if (view_table[app->front]->search) {
        view_table[app->front]->search(view);
    }
}

unsigned app_situation(const struct app *app, enum view_id id)
{
    const struct view_ops *ops = view_table[id];
    const struct watch *watch = app->watch;
    const bool is_nested = *app_front(app)->query || app->behind != VIEW_COUNT ||
                           app->attached_pid || app->focus ||
                           (app->front != VIEW_PROCESSES && app->views[VIEW_PROCESSES]);
    unsigned situation = (is_nested ? WHEN_NESTED : 0) | (ops->search ? WHEN_SEARCHABLE : 0) |
                         (ops->table ? WHEN_EXPORTABLE : 0);
    situation |= ops->situation && app->views[id] ? ops->situation(app->views[id]) : 0;
    if (!watch) {
        return situation | WHEN_TICKING;
    }
    struct launch *launch = watch->source->launch;
    return situation | (watch_is_live(watch) ? WHEN_LIVE : 0) |
           (watch_is_stored(watch) ? WHEN_STORED | WHEN_TICKING : 0) |
           (watch_is_live(watch) && watch->source->pace == SOURCE_POLLED ? WHEN_TICKING : 0) |
           (watch_has_stretch(watch) ? WHEN_STRETCH : 0) | (launch ? WHEN_CAPTURED : 0) |
           (launch && !launch_ended(launch, false, NULL) ? WHEN_RUNNING : 0);
}

uint64_t app_tick_ns(const struct app *app)
{
    return app->front == VIEW_OUTPUT ? OUTPUT_TICK_MS * NS_PER_MS : app->interval_ns;
}

void app_hurry(struct app *app)
{
    const uint64_t delay = EARLY_FRAME_MS * NS_PER_MS;
    if (app->watch && app->interval_ns > 2 * delay && !app->early_frame_time) {
        app->early_frame_time = number_now_ns() + delay;
    } else if (!app->watch) {
        app->next_tick = MIN(app->next_tick, number_now_ns() + delay);
    }
}

bool app_select(struct app *app, const char *const *items, GError **error)
{
    if (!app->watch) {
        struct selection *selection = selection_new(app->options->machine, items, error);
        if (!selection) {
            return false;
        }
        selection_free(selection);
    } else if (!watch_select(app->watch, items, error)) {
        return false;
    }
    char **copy = g_strdupv((char **)items);
    g_strfreev(app->items);
    app->items = copy;
    app_hurry(app);
    return true;
}

void app_watch(struct app *app, struct source *source, const struct target *target)
{
    g_assert(!app->watch);
    struct session_options options = app->options->session;
    options.interval_ns = app->interval_ns;
    app->watch = watch_new(source, target, app->options->scopes, &options);
    app->watch->wants_times = app->has_summary = !*app->items;
    app->is_paused = false;
    app_hurry(app);
    app_show(app, source->has_separate_runs ? VIEW_RUNS : VIEW_COUNTERS);
}

bool app_attach(struct app *app, pid_t pid, GError **error)
{
    app->attached_pid = pid;
    app->attached =
        (struct target){.kind = TARGET_PROCESSES, .ids = &app->attached_pid, .id_count = 1};
    const struct live_options options = {.items = (const char *const *)app->items,
                                         .scopes = app->options->scopes,
                                         .method = app->options->method,
                                         .awaits_descendants = true};
    struct source *source =
        live_source_new(app->options->machine, &app->attached, &options, NULL, error);
    if (source) {
        source_notify_omitted_types(source, app->options->machine);
        app_watch(app, source, &app->attached);
        return true;
    }
    app->attached_pid = 0;
    return false;
}

void app_detach(struct app *app)
{
    free_views(app, false);
    stop_watching(app);
    app_show(app, VIEW_PROCESSES);
}
