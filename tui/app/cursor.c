#include "tui/app/cursor.h"

#include "backend/model/peaks.h"
#include "base/number.h"
#include "tui/app/app.h"

enum {
    JUMP_PARTS = 20
};

static bool has_time(const struct watch *watch)
{
    const struct bucket span = history_span(watch_history(watch));
    return span.start < span.end && history_bucket_count(watch_history(watch)) > 0;
}

/* The bucket that holds a position, or else the nearest that has a length. */
static size_t find_bucket(const struct history *history, uint64_t position)
{
    size_t found = 0;
    for (size_t i = 0; i < history_bucket_count(history); i++) {
        const struct bucket bucket = history_bucket(history, i);
        found = bucket.start < bucket.end ? i : found;
        if (found == i && position < bucket.end) {
            break;
        }
    }
    return found;
}

/* That bucket, and the others in its column. */
static struct stretch find_column(const struct history *history, uint64_t position, uint64_t step)
{
    struct slot slot = {find_bucket(history, position), 1};
    const uint64_t column = step ? bucket_middle(history_bucket(history, slot.first)) / step : 0;
    while (step && slot.first > 0 &&
           bucket_middle(history_bucket(history, slot.first - 1)) / step == column) {
        slot = (struct slot){slot.first - 1, slot.count + 1};
    }
    while (step && slot.first + slot.count < history_bucket_count(history) &&
           bucket_middle(history_bucket(history, slot.first + slot.count)) / step == column) {
        slot.count++;
    }
    return history_slot_stretch(history, slot);
}

void cursor_point(struct app *app, uint64_t position, uint64_t step, bool extends)
{
    struct watch *watch = app->watch;
    struct cursor *cursor = &app->cursor;
    if (!has_time(watch)) {
        return;
    }
    const struct history *history = watch_history(watch);
    const struct stretch column = find_column(history, position, step);
    if (!extends || !watch_has_stretch(watch)) {
        cursor->anchor = extends ? find_column(history, UINT64_MAX, step) : column;
    }
    watch_set_stretch(watch, stretch_join(cursor->anchor, column));
    const bool waits =
        watch_refine(watch, history_bucket(history, find_bucket(history, position)), step);
    cursor->position = waits && stretch_holds(column, position)
                           ? position
                           : column.start + (column.end - column.start) / 2;
    cursor->errand = waits ? ERRAND_POINT : ERRAND_NONE;
    cursor->errand_move = (struct cursor_move){step, extends};
    cursor->owed_count = 0;
    cursor->is_on_peak = false;
}

size_t cursor_run(const struct app *app)
{
    const struct history *history = watch_history(app->watch);
    return watch_has_stretch(app->watch) && has_time(app->watch)
               ? history_bucket(history, find_bucket(history, app->cursor.position)).phase
               : history_span(history).phase;
}

void cursor_select_run(struct app *app, size_t run)
{
    const struct history *history = watch_history(app->watch);
    struct stretch whole = {UINT64_MAX, 0};
    for (size_t i = 0; i < history_bucket_count(history); i++) {
        const struct bucket bucket = history_bucket(history, i);
        whole = bucket.phase == run ? stretch_join(whole, bucket_stretch(bucket)) : whole;
    }
    if (whole.start < whole.end) {
        app->cursor =
            (struct cursor){.position = whole.start, .anchor = whole, .row = app->cursor.row};
        watch_set_stretch(app->watch, whole);
        app->is_stale = true;
    }
}

void cursor_release(struct app *app)
{
    if (app->watch->source->has_separate_runs) {
        app->watch->is_playing = false;
        cursor_select_run(app, cursor_run(app));
        return;
    }
    app->cursor = (struct cursor){.row = app->cursor.row};
    app->watch->is_playing = false;
    watch_set_stretch(app->watch, (struct stretch){0, 0});
}

/* Where a move begins. A stretch is first extended from its end on that side. */
static uint64_t find_origin(const struct app *app, int direction, bool extends)
{
    const struct stretch stretch = app->watch->stretch;
    if (!watch_has_stretch(app->watch)) {
        return history_span(watch_history(app->watch)).end - 1;
    }
    if (extends && stretch_equal(stretch, app->cursor.anchor)) {
        return direction < 0 ? stretch.start : stretch.end - 1;
    }
    return app->cursor.position;
}

static void move(struct app *app, int direction, uint64_t distance, uint64_t step, bool extends)
{
    if (!has_time(app->watch)) {
        app_say(app, "There are no intervals to choose from%s",
                watch_is_live(app->watch) ? " yet" : "");
        return;
    }
    const struct history *history = watch_history(app->watch);
    const uint64_t origin = find_origin(app, direction, extends);
    const struct stretch column = find_column(history, origin, step);
    const uint64_t ahead = MAX(column.end, origin + MIN(distance, UINT64_MAX - origin));
    if (direction < 0) {
        cursor_point(app, MIN(MAX(column.start, 1) - 1, origin - MIN(origin, distance)), step,
                     extends);
    } else if (ahead < history_span(history).end) {
        cursor_point(app, ahead, step, extends);
    } else if (!extends) {
        cursor_release(app);
    }
}

void cursor_step(struct app *app, int direction, uint64_t step, bool extends)
{
    struct cursor *cursor = &app->cursor;
    const bool is_alike = cursor->owed_move.step == step && cursor->owed_move.extends == extends;
    if (cursor->errand == ERRAND_POINT && (cursor->owed_count == 0 || is_alike)) {
        cursor->owed_count += direction;
        cursor->owed_move = (struct cursor_move){step, extends};
    } else {
        move(app, direction, 0, step, extends);
    }
}

void cursor_jump(struct app *app, int direction, uint64_t distance, uint64_t step)
{
    move(app, direction, distance, step, false);
}

size_t cursor_row(struct app *app)
{
    const struct view_ops *ops = view_table[app->front];
    const struct sampling *sampling = app->watch->source->sampling;
    const struct schema *schema = history_schema(watch_history(app->watch));
    if (ops->leading_row) {
        app->cursor.row = ops->leading_row(app_front(app));
    }
    for (size_t row = 0; app->front == VIEW_HOT && sampling && row < schema->rows->len; row++) {
        if (g_str_equal(schema_row(schema, row)->name, sampling->event)) {
            return row;
        }
    }
    return app->cursor.row;
}

static void select_peak(struct app *app, const struct peak *peak)
{
    const struct history *history = watch_history(app->watch);
    const struct bucket top = history_bucket(history, peak->top);
    const size_t row = app->cursor.row;
    cursor_release(app);
    app->cursor = (struct cursor){.position = bucket_middle(top),
                                  .anchor = history_slot_stretch(history, peak->slot),
                                  .is_on_peak = true,
                                  .row = row};
    watch_set_stretch(app->watch, app->cursor.anchor);
    app->cursor.errand = watch_refine(app->watch, top, 0) ? ERRAND_PEAK : ERRAND_NONE;
}

static void go_to_peak(struct app *app, int direction)
{
    const struct history *history = watch_history(app->watch);
    const size_t row = app->cursor.row = cursor_row(app);
    if (row >= history_schema(history)->rows->len) {
        app_say(app, "There is no row whose peaks to go to");
        return;
    }
    const char *title = schema_row(history_schema(history), row)->title;
    struct peak peaks[PEAKS_MOST];
    const size_t count = peaks_find(history, row, peaks);
    if (count == 0) {
        app_say(app, "%s has no peak: it does not rise above its usual level", title);
        return;
    }
    size_t next = 0;
    for (size_t i = 0; i < count; i++) {
        /* A peak's foot moves as counting goes on, so it is known by its top. */
        if (watch_has_stretch(app->watch) && app->cursor.is_on_peak &&
            stretch_holds(history_slot_stretch(history, peaks[i].slot), app->cursor.position)) {
            next = (i + (direction < 0 ? count - 1 : 1)) % count;
        }
    }
    select_peak(app, &peaks[next]);
    app_say(app, "%s: peak %zu of %zu%s", title, next + 1, count,
            count > 1 ? ", by size; P goes to the next" : "");
    app->message_deadline = 0; /* it holds for as long as the cursor stays */
}

/* Finds the peak again, now that its buckets are finer. */
static void narrow_peak(struct app *app)
{
    const struct history *history = watch_history(app->watch);
    struct peak peaks[PEAKS_MOST];
    const size_t count = app->cursor.row < history_schema(history)->rows->len
                             ? peaks_find(history, app->cursor.row, peaks)
                             : 0;
    for (size_t i = 0; i < count; i++) {
        if (stretch_holds(app->watch->stretch, history_bucket(history, peaks[i].top).start)) {
            select_peak(app, &peaks[i]);
            return;
        }
    }
}

void cursor_play(struct app *app, bool plays)
{
    if (plays && !watch_has_stretch(app->watch)) {
        cursor_point(app, 0, 0, false);
    }
    app->watch->is_playing = plays && watch_has_stretch(app->watch);
    app->cursor.next_play_time = number_now_ns() + app->interval_ns;
}

void cursor_add_chart(struct app *app, struct area plot, const struct window *window)
{
    g_assert(app->time_area_count < APP_MAX_TIME_AREAS);
    app->time_areas[app->time_area_count++] = (struct time_area){plot, window->start, window->step};
}

static uint64_t position_at(const struct time_area *chart, int x)
{
    const int column = CLAMP(x - chart->area.x, 0, chart->area.width - 1);
    return chart->start + (uint64_t)column * chart->step + chart->step / 2;
}

void cursor_take_mouse(struct app *app, const struct key_input *input)
{
    struct time_area *pressed = &app->pressed_area;
    const bool is_drag = input->action == ACTION_DRAG;
    if (!app->watch || (input->action != ACTION_CLICK && !is_drag)) {
        return;
    }
    /* A drag keeps to the chart as it was at the press, which may have moved it. */
    if (!area_contains(pressed->area, input->x, input->y)) {
        *pressed = (struct time_area){0};
        for (size_t i = 0; i < app->time_area_count; i++) {
            if (area_contains(app->time_areas[i].area, input->x, input->y)) {
                *pressed = app->time_areas[i];
            }
        }
    }
    if (pressed->step) {
        cursor_point(app, position_at(pressed, input->x), pressed->step, false);
    }
    if (pressed->step && is_drag) {
        cursor_point(app, position_at(pressed, input->last_x), pressed->step, true);
        *pressed = (struct time_area){0};
    }
}

bool cursor_select(struct app *app, enum action action, uint64_t step)
{
    const bool widens = action == ACTION_WIDEN_BACK || action == ACTION_WIDEN_ON;
    if (!widens && action != ACTION_EXTEND_BACK && action != ACTION_EXTEND_ON) {
        return false;
    }
    if (widens && !app->cursor.errand) {
        app->cursor.anchor = app->watch->stretch;
    }
    cursor_step(app, action == ACTION_WIDEN_BACK || action == ACTION_EXTEND_BACK ? -1 : 1, step,
                true);
    return true;
}

static uint64_t jump_length(const struct app *app)
{
    const struct bucket span = history_span(watch_history(app->watch));
    return (span.end - span.start) / JUMP_PARTS;
}

bool cursor_act(struct app *app, enum action action)
{
    switch (action) {
    case ACTION_STEP_BACK:
    case ACTION_STEP_ON:
        cursor_step(app, action == ACTION_STEP_BACK ? -1 : 1, 0, false);
        return true;
    case ACTION_SEEK_BACK:
    case ACTION_SEEK_ON:
        cursor_jump(app, action == ACTION_SEEK_BACK ? -1 : 1, jump_length(app), 0);
        return true;
    case ACTION_PREVIOUS_PEAK:
    case ACTION_NEXT_PEAK:
        go_to_peak(app, action == ACTION_PREVIOUS_PEAK ? -1 : 1);
        return true;
    case ACTION_NOW:
        cursor_release(app);
        return true;
    default:
        return cursor_select(app, action, 0);
    }
}

uint64_t cursor_tick_time(const struct app *app)
{
    if (!app->watch || app->watch->is_reading) {
        return TIME_NEVER;
    }
    return app->cursor.errand       ? 0
           : app->watch->is_playing ? app->cursor.next_play_time
                                    : TIME_NEVER;
}

void cursor_tick(struct app *app)
{
    const struct cursor old = app->cursor;
    app->cursor.errand = ERRAND_NONE;
    if (old.errand == ERRAND_PEAK) {
        narrow_peak(app);
    } else if (old.errand == ERRAND_POINT) {
        cursor_point(app, old.position, old.errand_move.step, old.errand_move.extends);
        for (int i = 0; i < ABS(old.owed_count) && watch_has_stretch(app->watch); i++) {
            cursor_step(app, old.owed_count < 0 ? -1 : 1, old.owed_move.step,
                        old.owed_move.extends);
        }
    } else {
        app->cursor.next_play_time = number_now_ns() + app->interval_ns;
        cursor_step(app, 1, 0, false);
    }
}
