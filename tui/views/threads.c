/* A line for each thread, process or CPU, and a column for each row. */
#include "tui/app/app.h"
#include "tui/views/heat_map.h"
#include "tui/views/late_totals.h"
#include "tui/views/matrix.h"
#include "tui/views/value_table.h"
#include "tui/widgets/bar.h"
#include "tui/widgets/labels.h"
#include "tui/widgets/paragraph.h"
#include "tui/widgets/search.h"

#include <math.h>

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

static const char *const nouns[] = {
    [SCOPE_PROCESS] = "Processes", [SCOPE_THREAD] = "Threads", [SCOPE_CPU] = "CPUs"};

struct scope_entry {
    size_t scope;
    uint64_t key;
    double level; /* in the column that is sorted by */
};

struct threads {
    struct view view;
    struct matrix matrix;
    enum scope_kind kind;
    bool shows_totals;
    bool knows_end; /* the target's end has switched to totals */
    GArray *entries;
    double peak;
    size_t ended_count;
    char *problem; /* or NULL: why there is no such breakdown */
};

static const struct history *history_of(const struct threads *threads)
{
    return watch_values(threads->view.app->watch);
}

static const struct scope_entry *entry_at(const struct threads *threads, size_t line)
{
    return &g_array_index(threads->entries, struct scope_entry, line);
}

static matrix_value_getter *getter_of(const struct threads *threads)
{
    return threads->shows_totals ? history_total : history_latest;
}

/* The row of the schema that the bars and the heat map show. */
static size_t leading_row(const struct threads *threads)
{
    return MAX(threads->matrix.sort_column, OWN_COUNT) - OWN_COUNT;
}

static int compare_entries(const void *left, const void *right, void *context)
{
    const struct threads *threads = context;
    const struct scope_entry *a = left;
    const struct scope_entry *b = right;
    int order = (a->level > b->level) - (a->level < b->level);
    if (threads->matrix.sort_column >= OWN_COUNT && isnan(a->level) != isnan(b->level)) {
        return isnan(a->level) ? 1 : -1;
    }
    if (threads->matrix.sort_column < OWN_COUNT) {
        const struct scope *first = history_scope(history_of(threads), a->scope);
        const struct scope *second = history_scope(history_of(threads), b->scope);
        order = threads->matrix.sort_column == NAME
                    ? g_ascii_strcasecmp(first->name, second->name)
                    : (first->id > second->id) - (first->id < second->id);
    }
    return threads->matrix.list.descending ? -order : order;
}

static bool matches(const struct threads *threads, const struct scope *scope)
{
    char id[NUMBER_SIZE] = "";
    if (*threads->view.query && scope->id != SCOPE_NO_ID) {
        number_print_count(id, (uint64_t)scope->id);
    }
    return search_matches(threads->view.query, (const char *[]){scope->name, id, NULL});
}

static void collect(struct threads *threads, bool ended)
{
    const struct history *history = history_of(threads);
    const bool has_rows = history_schema(history)->rows->len > 0;
    for (size_t i = 1; has_rows && i < history_scope_count(history); i++) {
        const struct scope *scope = history_scope(history, i);
        if (scope->kind == threads->kind && scope->ended == ended &&
            history_has_scope(history, i) && matches(threads, scope)) {
            const struct value value = getter_of(threads)(history, i, leading_row(threads));
            const bool is_total = threads->shows_totals && status_has_number(value.status);
            const struct scope_entry entry = {
                i, scope->key, is_total ? (double)value.number : value_level(&value)};
            g_array_append_val(threads->entries, entry);
            threads->peak = fmax(threads->peak, entry.level);
            threads->ended_count += ended;
        }
    }
}

static void update(struct threads *threads)
{
    struct list *list = &threads->matrix.list;
    /* The cursor follows its thread as the order changes, unless it is on the first line. */
    const uint64_t chosen = list->cursor > 0 ? entry_at(threads, list->cursor)->key : 0;
    if (leading_row(threads) >= history_schema(history_of(threads))->rows->len) {
        threads->matrix.sort_column = OWN_COUNT;
    }
    if (!threads->knows_end && watch_has_ended(threads->view.app->watch)) {
        threads->knows_end = threads->shows_totals = true;
    }
    g_array_set_size(threads->entries, 0);
    threads->peak = 0;
    threads->ended_count = 0;
    /* The sort is stable, so among equals the ended come last. */
    collect(threads, false);
    collect(threads, true);
    g_array_sort_with_data(threads->entries, compare_entries, threads);
    for (size_t i = 0; chosen && i < threads->entries->len; i++) {
        list->cursor = entry_at(threads, i)->key == chosen ? i : list->cursor;
    }
    list_set_count(list, threads->entries->len);
}

static void draw_line(const struct list *list, size_t row, struct area line, void *context)
{
    const struct threads *threads = context;
    const struct scope_entry *entry = entry_at(threads, row);
    const struct scope *scope = history_scope(history_of(threads), entry->scope);
    char id[NUMBER_SIZE] = "";
    if (scope->id != SCOPE_NO_ID) {
        number_print_count(id, (uint64_t)scope->id);
    }
    list_draw_cell(list, line, ID, ROLE_DIM, id);
    struct area name = list_cell(list, line, NAME);
    if (scope->ended && scope->id != SCOPE_NO_ID) {
        draw_text(area_take_right(&name, 6), ROLE_DIM, " ended");
    }
    draw_text(name, scope->ended ? ROLE_DIM : ROLE_TEXT, scope->name);
    bar_draw(list_cell(list, line, SHARE), role_series(entry->scope), entry->level / threads->peak);
    matrix_draw_values(&threads->matrix, line, history_of(threads), getter_of(threads),
                       entry->scope, !threads->shows_totals);
}

static void draw_summary(const struct threads *threads, struct area line)
{
    const struct history *history = history_of(threads);
    line = area_inset(line, 1);
    draw_put(&line, ROLE_HEADING, nouns[threads->kind]);
    draw_format(&line, ROLE_DIM, "  %u row%s", threads->entries->len,
                threads->entries->len == 1 ? "" : "s");
    if (threads->ended_count > 0) {
        draw_format(&line, ROLE_DIM, ", %zu ended", threads->ended_count);
    }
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
    if (threads->entries->len == 0) {
        g_autofree char *reason = explain_absence(threads);
        paragraph_draw_centered(area, ROLE_DIM, reason);
        return;
    }
    if (threads->kind == SCOPE_CPU) {
        heat_map_draw(&area, history, leading_row(threads), threads->shows_totals);
    }
    draw_summary(threads, area_take_top(&area, area.height > 7));
    const struct area total = area_inset(area_take_bottom(&area, area.height > 3), 1);
    const struct area table = area_take_top(&area, (int)threads->entries->len + 1);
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
    matrix_draw_values(&threads->matrix, line, history, getter_of(threads), 0,
                       !threads->shows_totals);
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
    } else if (input->action == ACTION_OPEN && list->count > 0) {
        view->app->focus = entry_at(threads, list->cursor)->key;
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
    for (size_t i = 0; i <= threads->entries->len; i++) {
        for (size_t row = 0; row < history_schema(history_of(threads))->rows->len; row++) {
            const size_t scope = i < threads->entries->len ? entry_at(threads, i)->scope : 0;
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
}

static void init(struct view *view)
{
    struct threads *threads = (struct threads *)view;
    const struct watch *watch = view->app->watch;
    threads->entries = g_array_new(false, false, sizeof(struct scope_entry));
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
    g_array_unref(threads->entries);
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
