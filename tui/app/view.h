/* What a view provides. To add one: write tui/views/NAME.c, then name it in tui/app/view.c. */
#pragma once

#include "backend/export/format.h"
#include "backend/model/table.h"
#include "tui/widgets/list.h"

struct app;

/* The first member of each view's own struct. */
struct view {
    /* Set by the app, before `init`. */
    struct app *app;
    char *query; /* the search; "" for none */
    /* Set by the view. */
    struct list *list; /* or NULL: gets the moves and clicks that `act` leaves */
};

/* Only `title`, `size` and `draw` are needed. A view is made when it is first shown. */
struct view_ops {
    const char *title;
    size_t size;       /* of the view's own struct, which starts as zeroes */
    bool needs_source; /* it exists only while app->watch does */
    void (*init)(struct view *view);
    void (*clear)(struct view *view);
    /* It comes to the front; it goes from there, also before `clear`. The help and the output only
     * cover a view, which goes on working; they themselves get no `leave`. */
    void (*enter)(struct view *view);
    void (*leave)(struct view *view);
    /* Draws everything, on a cleared area of any size. */
    void (*draw)(struct view *view, struct area area);
    /* False leaves the input to the app. */
    bool (*act)(struct view *view, const struct key_input *input);
    /* view->query has changed. With this, `/` works. */
    void (*search)(struct view *view);
    /* All rows, as sorted and filtered, from table_new; or NULL. With this, `e` works. */
    struct table *(*table)(struct view *view);
    /* With this, `e` also writes the formats of stacks; see profile_export_append. False if there
     * is nothing to write. */
    bool (*append_stacks)(struct view *view, GString *out, enum format format, GPtrArray *notices);
    /* The bits of enum situation that depend on what it shows. */
    unsigned (*situation)(const struct view *view);
    /* The row of the schema whose peaks the cursor in time goes to. */
    size_t (*leading_row)(struct view *view);
    /* An interval has passed while it is in front and not paused. */
    void (*tick)(struct view *view);

    /* What the top line says where there is no source: a fixed text, or else see draw_put. */
    const char *subtitle;
    void (*describe)(struct view *view, struct area *line);
};

extern const struct view_ops *const view_table[VIEW_COUNT];

extern const struct view_ops events_view;
extern const struct view_ops sets_view;
extern const struct view_ops processes_view;
extern const struct view_ops hot_view;
extern const struct view_ops counters_view;
extern const struct view_ops threads_view;
extern const struct view_ops timeline_view;
extern const struct view_ops phases_view;
extern const struct view_ops regions_view;
extern const struct view_ops runs_view;
extern const struct view_ops help_view;
extern const struct view_ops output_view;
