/* A line for each thread, process or CPU, and a column for each row. */
#include "tui/app/app.h"
#include "tui/picker/picker.h"
#include "tui/views/heat_map.h"
#include "tui/views/late_totals.h"
#include "tui/views/matrix.h"
#include "tui/views/thread_lines.h"
#include "tui/views/value_table.h"
#include "tui/widgets/bar.h"
#include "tui/widgets/labels.h"
#include "tui/widgets/paragraph.h"
#include "tui/widgets/time_bar.h"

enum {
    ID,
    NAME,
    SHARE,
    OWN_COUNT
};

static const struct column own_columns[OWN_COUNT] = {
    [ID] = {"id", 7, 0, ALIGN_RIGHT, 1, false},
    [NAME] = {"name", 15, 24, ALIGN_LEFT, 0, false},
    [SHARE] = {"", 6, 40, ALIGN_LEFT, 3, false},
};

static const struct column time_column = {"", 20, 48, ALIGN_LEFT, 1, false};

static const char *const nouns[] = {
    [SCOPE_PROCESS] = "Processes", [SCOPE_THREAD] = "Threads", [SCOPE_CPU] = "CPUs"};

struct threads {
    struct view view;
    struct matrix matrix;
    enum scope_kind kind;
    bool shows_totals;
    bool knows_end; /* the target's end has switched to totals */
    enum thread_grouping grouping;
    struct thread_lines lines;
    /* While drawing: */
    bool has_times;
    struct time_reader times;
    GHashTable *time_scopes; /* the index in that history of the latest scope with each id */
    unsigned time_parts;     /* in the bars that have been drawn */
    char *problem;           /* or NULL: why there is no such breakdown */
};

static const struct history *history_of(const struct threads *threads)
{
    return watch_values(threads->view.app->watch);
}

static const struct thread_line *line_at(const struct threads *threads, size_t index)
{
    return &g_array_index(threads->lines.shown, struct thread_line, index);
}

/* The row of the schema that the bars and the heat map show. */
static size_t leading_row(const struct threads *threads)
{
    return MAX(threads->matrix.sort_column, OWN_COUNT) - OWN_COUNT;
}

static void update(struct threads *threads)
{
    struct list *list = &threads->matrix.list;
    /* The cursor follows its thread as the order changes, unless it is on the first line. */
    const uint64_t chosen = list->cursor > 0 ? line_at(threads, list->cursor)->key : 0;
    if (leading_row(threads) >= history_schema(history_of(threads))->rows->len) {
        threads->matrix.sort_column = OWN_COUNT;
    }
    if (!threads->knows_end && watch_has_ended(threads->view.app->watch)) {
        threads->knows_end = threads->shows_totals = true;
    }
    const size_t column = threads->matrix.sort_column;
    thread_lines_build(&threads->lines,
                       &(struct thread_query){.history = history_of(threads),
                                              .kind = threads->kind,
                                              .search = threads->view.query,
                                              .row = leading_row(threads),
                                              .of_totals = threads->shows_totals,
                                              .order = column == ID     ? THREADS_BY_ID
                                                       : column == NAME ? THREADS_BY_NAME
                                                                        : THREADS_BY_ROW,
                                              .descending = list->descending,
                                              .grouping = threads->grouping});
    for (size_t i = 0; chosen && i < threads->lines.shown->len; i++) {
        list->cursor = line_at(threads, i)->key == chosen ? i : list->cursor;
    }
    list_set_count(list, threads->lines.shown->len);
}

static void find_times(struct threads *threads)
{
    struct watch *watch = threads->view.app->watch;
    const struct history *history = watch_times(watch);
    threads->has_times = threads->kind != SCOPE_CPU &&
                         time_reader_init(&threads->times, history, threads->shows_totals);
    threads->matrix.columns[SHARE] = threads->has_times ? time_column : own_columns[SHARE];
    threads->time_parts = 0;
    g_hash_table_remove_all(threads->time_scopes);
    for (size_t i = 1; threads->has_times && i < history_scope_count(history); i++) {
        if (history_scope(history, i)->kind == threads->kind) {
            g_hash_table_insert(threads->time_scopes,
                                GINT_TO_POINTER(history_scope(history, i)->id),
                                GSIZE_TO_POINTER(i));
        }
    }
}

static void draw_times(struct threads *threads, struct area area, const size_t *scopes,
                       size_t count)
{
    const struct history *history = history_of(threads);
    struct time_parts split = {0};
    for (size_t i = 0; i < count; i++) {
        const int id = history_scope(history, scopes[i])->id;
        const size_t found =
            GPOINTER_TO_SIZE(g_hash_table_lookup(threads->time_scopes, GINT_TO_POINTER(id)));
        if (history == threads->times.history || scopes[i] == 0) {
            time_reader_add(&threads->times, scopes[i], &split);
        } else if (found && id != SCOPE_NO_ID) {
            time_reader_add(&threads->times, found, &split);
        }
    }
    time_bar_draw(area, &split);
    threads->time_parts |= area_is_empty(area) ? 0 : time_bar_parts(&split);
}

/* The bar and the values. */
static void draw_numbers(struct threads *threads, struct area line, const struct thread_line *shown)
{
    const struct area bar = list_cell(&threads->matrix.list, line, SHARE);
    size_t count = 0;
    const size_t *scopes = thread_line_scopes(shown, &count);
    if (threads->has_times) {
        draw_times(threads, bar, scopes, count);
    } else if (shown->scope > 0) {
        bar_draw(bar, role_series(shown->scope), shown->level / threads->lines.peak);
    }
    matrix_draw_sums(&threads->matrix, line, history_of(threads), scopes, count,
                     threads->shows_totals);
}

static const char *name_of(size_t row, const void *context)
{
    return history_scope(history_of(context), line_at(context, row)->scope)->name;
}

static void draw_line(const struct list *list, size_t row, struct area line, void *context)
{
    struct threads *threads = context;
    const struct thread_line *shown = line_at(threads, row);
    const struct scope *scope = history_scope(history_of(threads), shown->scope);
    struct area name = list_cell(list, line, NAME);
    char id[NUMBER_SIZE] = "";
    if (shown->group) {
        g_snprintf(id, sizeof id, "%s ×%u", shown->is_open ? "▾" : "▸", shown->group->len);
    } else if (scope->id != SCOPE_NO_ID) {
        number_print_count(id, (uint64_t)scope->id);
    }
    list_draw_cell(list, line, ID, shown->group ? ROLE_ACCENT : ROLE_DIM, id);
    area_take_left(&name, shown->is_member ? 2 : 0);
    const bool has_ended = scope->ended && !shown->group;
    if (has_ended && scope->id != SCOPE_NO_ID) {
        draw_text(area_take_right(&name, 6), ROLE_DIM, " ended");
    }
    list_draw_name(list, name, has_ended ? ROLE_DIM : ROLE_TEXT, row, name_of);
    draw_numbers(threads, line, shown);
}

static void draw_summary(const struct threads *threads, struct area line)
{
    const struct history *history = history_of(threads);
    line = area_inset(line, 1);
    draw_put(&line, ROLE_HEADING, nouns[threads->kind]);
    draw_format(&line, ROLE_DIM, "  %u row%s", threads->lines.each->len,
                threads->lines.each->len == 1 ? "" : "s");
    if (threads->lines.ended_count > 0) {
        draw_format(&line, ROLE_DIM, ", %zu ended", threads->lines.ended_count);
    }
    draw_put(&line, ROLE_DIM, threads->lines.is_grouped ? " · by name" : "");
    const bool has_stretch = watch_has_stretch(threads->view.app->watch);
    g_autofree char *since = late_totals_describe(history, threads->kind, !has_stretch);
    if (has_stretch) {
        draw_put(&line, ROLE_DIM, threads->shows_totals ? " · sums" : " · rates");
        draw_format(&line, *since ? ROLE_ACCENT : ROLE_DIM,
                    *since ? ", counted only %s" : " in that time%s", since);
        return;
    }
    draw_put(&line, ROLE_DIM, threads->shows_totals ? " · totals " : " · latest interval");
    draw_put(&line, ROLE_DIM, threads->shows_totals ? since : "");
}

/* Takes a line from the bottom of *area, if the column that leads is an event with a label. */
static void draw_label(const struct threads *threads, struct area *area)
{
    const struct schema *schema = history_schema(history_of(threads));
    const size_t index = leading_row(threads);
    const struct row *row = index < schema->rows->len ? schema_row(schema, index) : NULL;
    const char *label = row ? picker_label(picker_of(threads->view.app), row) : NULL;
    if (label && area->height > 7) {
        struct area line = area_inset(area_take_bottom(area, 1), 1);
        draw_format(&line, ROLE_DIM, "%s: %s", row->title, label);
    }
}

static bool has_kind(const struct history *history, enum scope_kind kind)
{
    for (size_t i = 1; i < history_scope_count(history); i++) {
        if (history_scope(history, i)->kind == kind) {
            return true;
        }
    }
    return false;
}

/* Why there are no lines. Free with g_free. */
static char *explain_absence(const struct threads *threads)
{
    const struct app *app = threads->view.app;
    const struct history *whole = watch_history(app->watch);
    const bool is_live = watch_is_live(app->watch);
    if (threads->problem) {
        return g_strdup(threads->problem);
    }
    const uint64_t start = late_totals_first_start(whole, threads->kind);
    if (watch_has_stretch(app->watch) && start >= app->watch->stretch.end &&
        (is_live || has_kind(whole, threads->kind))) {
        char when[NUMBER_SIZE];
        return g_strdup_printf("%s were not counted one by one then: that began at %s. With "
                               "--per-%s it begins at the start.",
                               nouns[threads->kind],
                               label_position(when, history_schema(whole)->axis, start, 1),
                               scope_kind_name(threads->kind));
    }
    return g_strdup(*threads->view.query             ? "Nothing matches the search."
                    : has_kind(whole, threads->kind) ? "There were none then."
                    : app->is_paused
                        ? "The display was frozen before these were counted; p resumes."
                    : is_live ? "Waiting for the first reading."
                              : "These counts are totals alone. Counting with --per-thread, "
                                "--per-process or --per-cpu keeps more.");
}

static void draw(struct view *view, struct area area)
{
    struct threads *threads = (struct threads *)view;
    const struct history *history = history_of(threads);
    update(threads);
    if (threads->lines.shown->len == 0) {
        g_autofree char *reason = explain_absence(threads);
        paragraph_draw_centered(area, ROLE_DIM, reason);
        return;
    }
    if (threads->kind == SCOPE_CPU) {
        heat_map_draw(&area, history, leading_row(threads), threads->shows_totals);
    }
    draw_summary(threads, area_take_top(&area, area.height > 7));
    draw_label(threads, &area);
    find_times(threads);
    struct area legend =
        area_inset(area_take_bottom(&area, threads->has_times && area.height > 5), 1);
    const struct area total = area_inset(area_take_bottom(&area, area.height > 3), 1);
    const struct area table = area_take_top(&area, (int)threads->lines.shown->len + 1);
    matrix_draw(&threads->matrix, history_schema(history), table);
    struct area line = total;
    line.y -= area.height;
    const bool has_stretch = watch_has_stretch(view->app->watch);
    const bool covers_more =
        (threads->shows_totals || has_stretch) &&
        late_totals_first_start(history, threads->kind) > history_span(history).start;
    list_draw_cell(&threads->matrix.list, line, NAME, ROLE_HEADING,
                   !covers_more  ? "total"
                   : has_stretch ? "whole stretch"
                                 : "whole run");
    draw_numbers(threads, line, &(struct thread_line){.scope = 0});
    legend.y -= area.height - (area.height > 0);
    time_bar_draw_legend(legend, threads->time_parts, NULL);
}

static bool is_offered(const struct watch *watch, enum scope_kind kind)
{
    const bool is_by_cpu = watch->target && (watch->target->kind == TARGET_CPUS ||
                                             watch->target->kind == TARGET_CGROUP);
    return has_kind(watch->history, kind) || (watch->scopes & SCOPE_BIT(kind)) ||
           (watch_is_live(watch) && watch->source->ops->break_down &&
            is_by_cpu == (kind == SCOPE_CPU));
}

/* Shows `kind`, or the next kind of scope that is available, and has the source count by it. */
static void choose_kind(struct threads *threads, enum scope_kind kind)
{
    struct app *app = threads->view.app;
    for (int tries = 0; tries < SCOPE_CPU && !is_offered(app->watch, kind); tries++) {
        kind = kind % SCOPE_CPU + 1;
    }
    threads->kind = kind;
    g_clear_pointer(&threads->problem, g_free);
    if (!is_offered(app->watch, kind) || !watch_is_live(app->watch) ||
        (app->watch->scopes & SCOPE_BIT(kind))) {
        return;
    }
    g_autoptr(GError) error = NULL;
    if (watch_break_down(app->watch, SCOPE_BIT(kind), &error)) {
        app_hurry(app);
    } else {
        threads->problem = g_strdup(error->message);
    }
}

static bool act(struct view *view, const struct key_input *input)
{
    struct threads *threads = (struct threads *)view;
    struct list *list = &threads->matrix.list;
    if (list->count == 0) {
        update(threads); /* an earlier key may have moved the cursor to a time that has lines */
    }
    if (input->action == ACTION_TOTALS) {
        threads->shows_totals = !threads->shows_totals;
    } else if (input->action == ACTION_SCOPE_KIND) {
        const enum scope_kind before = threads->kind;
        choose_kind(threads, before % SCOPE_CPU + 1);
        if (threads->kind == before) {
            app_say(view->app, "These counts can be grouped in no other way");
        }
    } else if (input->action == ACTION_BY_NAME) {
        threads->grouping = threads->lines.is_grouped ? GROUPING_OFF : GROUPING_ON;
        list->cursor = 0;
        update(threads);
    } else if (input->action == ACTION_OPEN && list->count > 0 &&
               line_at(threads, list->cursor)->group) {
        update(threads); /* for the name, as the history may have changed */
        thread_lines_toggle(&threads->lines, list->count > 0 ? name_of(list->cursor, threads) : "");
        update(threads);
    } else if (input->action == ACTION_OPEN && list->count > 0) {
        view->app->focus = line_at(threads, list->cursor)->key;
        app_visit(view->app, VIEW_COUNTERS);
    } else {
        const enum list_result result =
            matrix_act(&threads->matrix, history_schema(history_of(threads)), input);
        list->cursor = result == LIST_SORTED ? 0 : list->cursor;
        return result != LIST_IGNORED;
    }
    return true;
}

static void search(struct view *view)
{
    view->list->cursor = 0;
    update((struct threads *)view);
}

static struct table *make_table(struct view *view)
{
    struct threads *threads = (struct threads *)view;
    update(threads);
    struct table *table = value_table_new_latest((const char *[]){"total_since", NULL});
    const GArray *each = threads->lines.each;
    for (size_t i = 0; i <= each->len; i++) {
        for (size_t row = 0; row < history_schema(history_of(threads))->rows->len; row++) {
            const size_t scope =
                i < each->len ? g_array_index(each, struct thread_line, i).scope : 0;
            value_table_add_latest(table, history_of(threads), scope, row);
            table_add(table, late_totals_cell(history_of(threads), scope, row));
        }
    }
    return table;
}

static size_t sorted_row(struct view *view)
{
    return leading_row((struct threads *)view);
}

static void enter(struct view *view)
{
    struct threads *threads = (struct threads *)view;
    choose_kind(threads, threads->kind);
    view->app->watch->wants_times = true;
}

static void init(struct view *view)
{
    struct threads *threads = (struct threads *)view;
    const struct watch *watch = view->app->watch;
    thread_lines_init(&threads->lines);
    threads->time_scopes = g_hash_table_new(NULL, NULL);
    threads->kind = watch->scopes == SCOPE_BIT(SCOPE_PROCESS) ? SCOPE_PROCESS
                    : watch->scopes == SCOPE_BIT(SCOPE_CPU)   ? SCOPE_CPU
                                                              : SCOPE_THREAD;
    threads->shows_totals = !watch_is_live(watch);
    matrix_init(
        &threads->matrix, own_columns, OWN_COUNT,
        (struct list){
            .draw_row = draw_line, .context = threads, .sortable = true, .descending = true});
    threads->matrix.sort_column = OWN_COUNT;
    view->list = &threads->matrix.list;
}

static void clear(struct view *view)
{
    struct threads *threads = (struct threads *)view;
    thread_lines_clear(&threads->lines);
    g_hash_table_unref(threads->time_scopes);
    g_free(threads->problem);
}

const struct view_ops threads_view = {.title = "Threads",
                                      .size = sizeof(struct threads),
                                      .needs_source = true,
                                      .init = init,
                                      .clear = clear,
                                      .enter = enter,
                                      .draw = draw,
                                      .act = act,
                                      .search = search,
                                      .table = make_table,
                                      .leading_row = sorted_row};
