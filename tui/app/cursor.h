/* The one cursor in time, which Counters, Threads, Timeline and Hot spots share. This moves it; the
 * watch has its stretch, and the counts and samples within. */
#pragma once

#include "tui/terminal/area.h"
#include "tui/terminal/keys.h"
#include "tui/widgets/window.h"

struct app;

/* What is left to do once a file has been read again, more finely. */
enum cursor_errand {
    ERRAND_NONE,
    ERRAND_POINT,
    ERRAND_PEAK
};

/* See cursor_point. */
struct cursor_move {
    uint64_t step;
    bool extends;
};

/* It starts as zeroes. */
struct cursor {
    /* While the watch has a stretch: */
    uint64_t position;     /* where the cursor was last moved to */
    struct stretch anchor; /* the part that stays while the stretch is extended */
    bool is_on_peak;

    size_t row;              /* whose peaks it goes to */
    uint64_t next_play_time; /* while a file plays */

    enum cursor_errand errand;
    struct cursor_move errand_move;
    /* Steps that were asked for meanwhile; negative for back. */
    int owed_count;
    struct cursor_move owed_move;
};

/* A `step` is the length of a chart's column, whose buckets are then selected together; or 0 for
 * single intervals. With `extends`, the stretch reaches from the anchor to there. */
void cursor_point(struct app *app, uint64_t position, uint64_t step, bool extends);
/* To the next column or interval, back if `direction` is negative. Past the latest, the cursor is
 * released. */
void cursor_step(struct app *app, int direction, uint64_t step, bool extends);
/* The same by a distance, and no less than a step. */
void cursor_jump(struct app *app, int direction, uint64_t distance, uint64_t step);
/* Separate runs are not added up, so among those this selects the whole of the cursor's run. */
void cursor_release(struct app *app);
/* Of a source that has separate runs: the phase that the cursor is in, or else the last. */
size_t cursor_run(const struct app *app);
/* Selects the whole of that run, if there is one. */
void cursor_select_run(struct app *app, size_t run);
/* Of a stored source: moves the cursor on by an interval at each tick. */
void cursor_play(struct app *app, bool plays);

/* The row that the view in front is about, or the last one that a view was. It may be past the
 * schema's rows. */
size_t cursor_row(struct app *app);
/* While drawing: lets a click or a drag on a window's columns move the cursor. */
void cursor_add_chart(struct app *app, struct area plot, const struct window *window);
void cursor_take_mouse(struct app *app, const struct key_input *input);
/* False if the action is not the cursor's. The first takes only those that change the stretch's
 * length, by `step`. */
bool cursor_select(struct app *app, enum action action, uint64_t step);
bool cursor_act(struct app *app, enum action action);

/* When cursor_tick is next due, or TIME_NEVER. */
uint64_t cursor_tick_time(const struct app *app);
void cursor_tick(struct app *app);
