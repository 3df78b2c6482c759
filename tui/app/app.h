/* What the views share, and what they may ask of the screen. */
#pragma once

#include "tui/app/cursor.h"
#include "tui/app/settings.h"
#include "tui/app/view.h"
#include "tui/app/watch.h"
#include "tui/widgets/dialog.h"

enum {
    APP_MAX_BUTTONS = 48,
    APP_MAX_TIME_AREAS = 2
};

/* A place where a click stands for a key. */
struct button {
    struct area area;
    gunichar key;
};

/* A chart on which the mouse moves the cursor in time. Column i begins at start + i * step. */
struct time_area {
    struct area area;
    uint64_t start, step;
};

/* Views read the fields down to `hot_row`, and change them only through functions. */
struct app {
    const struct tui_options *options; /* has the machine, --core and the first query */
    struct watch *watch;               /* NULL while nothing is counted */
    char **items;                      /* what is selected; empty for the overview */
    uint64_t interval_ns;
    bool is_paused;
    bool has_summary; /* nothing was selected when counting began, so Counters sums the target up */
    struct cursor cursor;
    char *hot_row; /* or NULL: the name of a row for Hot spots, which takes it on entering */

    struct settings settings;
    struct theme theme;
    struct view *views[VIEW_COUNT];
    enum view_id front;
    enum view_id working;  /* the front view, or the one under the help or the output */
    enum view_id behind;   /* where Esc leads, or VIEW_COUNT */
    uint64_t focus;        /* the key of the scope that Counters shows */
    struct picker *picker; /* or NULL */
    struct dialog *dialog;
    struct table *export; /* or NULL: what to write once the user has named a file */
    GString *message;
    enum role message_role;
    uint64_t message_deadline; /* 0: until the next key */
    struct button buttons[APP_MAX_BUTTONS];
    size_t button_count;
    struct time_area time_areas[APP_MAX_TIME_AREAS];
    size_t time_area_count;
    struct time_area pressed_area; /* the one that the last click was on, or zeroes */
    uint64_t early_frame_time;     /* or 0 */
    uint64_t next_tick;
    bool is_stale; /* a view that sets it while drawing is drawn again at once */
    bool is_done;
    struct tui_end end;

    /* Of a process that was attached from the list. */
    pid_t attached_pid;
    struct target attached;
};

void app_init(struct app *app, const struct tui_options *options);
void app_clear(struct app *app);

/* Each shows a line above the footer: a message for a few seconds, an error until the next key. */
void app_say(struct app *app, const char *format, ...) G_GNUC_PRINTF(2, 3);
void app_complain(struct app *app, const GError *error);
/* While drawing: lets a click there stand for the key. */
void app_add_button(struct app *app, struct area area, gunichar key);
/* Takes the dialog over. */
void app_open_dialog(struct app *app, struct dialog *dialog);

bool app_has_view(const struct app *app, enum view_id id);
/* The first tab is the process list while no process is attached from it. */
enum view_id app_view_of_tab(const struct app *app, enum view_id tab);
void app_show(struct app *app, enum view_id id);
/* Shows a view from which Esc comes back to this one. */
void app_visit(struct app *app, enum view_id id);
/* Visits Hot spots on the row or the event of that name. */
void app_visit_hot_spots(struct app *app, const char *name);
void app_set_query(struct app *app, const char *query);
/* The bits of enum situation that hold now for a view. */
unsigned app_situation(const struct app *app, enum view_id id);

/* Changes app->items, and what is being counted. A failure changes nothing. */
bool app_select(struct app *app, const char *const *items, GError **error);
/* The time between ticks of the view in front. */
uint64_t app_tick_ns(const struct app *app);
/* Brings the next frame or tick forward, so that new rows get their numbers soon. */
void app_hurry(struct app *app);

void app_watch(struct app *app, struct source *source, const struct target *target);
/* Counts a process and shows its counters; Esc detaches and comes back to the process list. */
bool app_attach(struct app *app, pid_t pid, GError **error);
void app_detach(struct app *app);

/* Whether the view in front shows the cursor's stretch of time. */
static inline bool app_shows_stretch(const struct app *app)
{
    return app->watch && watch_has_stretch(app->watch) &&
           (VIEW_BIT(app->front) & VIEWS_WITH_CURSOR);
}

static inline struct view *app_front(const struct app *app)
{
    return app->views[app->front];
}
