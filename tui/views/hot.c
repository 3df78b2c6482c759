/* Hot spots: the functions that cause an event, by share. */
#include "base/number.h"
#include "tui/views/hot_ranking.h"
#include "tui/widgets/bar.h"
#include "tui/widgets/paragraph.h"
#include "tui/widgets/search.h"

#include <string.h>

enum {
    SHARE,
    BAR,
    SAMPLES,
    SYMBOL,
    OBJECT,
    COLUMN_COUNT
};

enum {
    /* The heights from which there is room for each. */
    TITLE_FROM = 3,
    NOTICES_FROM = 5,
    DETAIL_FROM = 12
};

static const struct column columns[COLUMN_COUNT] = {
    [SHARE] = {"share", 7, 0, ALIGN_RIGHT, 0, true},
    [BAR] = {"", 6, 30, ALIGN_LEFT, 1, true},
    [SAMPLES] = {"samples", 8, 0, ALIGN_RIGHT, 3, true},
    [SYMBOL] = {"symbol", 21, 100, ALIGN_LEFT, 0, false},
    [OBJECT] = {"object", 10, 36, ALIGN_LEFT, 2, false},
};

struct hot {
    struct view view;
    struct list list;
    struct hot_ranking current;
    GPtrArray *shown;  /* pointers into current.ranking->groups */
    uint64_t revision; /* the watch's when that was made */
};

static const struct code_group *shown_entry(const struct hot *hot, size_t row)
{
    return *(const struct code_group *const *)g_ptr_array_index(hot->shown, row);
}

static double share_of(const struct hot *hot, const struct code_group *ranked)
{
    return (double)(ranked->own / hot->current.ranking->total);
}

static int compare(gconstpointer first, gconstpointer second, gpointer context)
{
    const struct code_group *a = **(const void *const *const *)first,
                            *b = **(const void *const *const *)second;
    const struct list *list = context;
    const int order = list->sort_column == SYMBOL ? g_ascii_strcasecmp(a->symbol, b->symbol)
                      : list->sort_column == OBJECT
                          ? strcmp(place_short_name(a->object), place_short_name(b->object))
                      : list->sort_column == SAMPLES
                          ? (a->samples > b->samples) - (a->samples < b->samples)
                          : (a->own > b->own) - (a->own < b->own);
    return list->descending ? -order : order;
}

/* Filters and sorts. The cursor goes to the group that equals `kept`, unless that is NULL. */
static void arrange(struct hot *hot, const struct code_group *kept)
{
    const struct ranking *ranking = hot->current.ranking;
    g_ptr_array_set_size(hot->shown, 0);
    for (size_t i = 0; ranking && i < ranking->table.row_count; i++) {
        const struct code_group *entry = ranking->groups[i];
        if (search_matches(hot->view.query, (const char *[]){entry->symbol, entry->object, NULL})) {
            g_ptr_array_add(hot->shown, &ranking->groups[i]);
        }
    }
    g_ptr_array_sort_with_data(hot->shown, compare, &hot->list);
    list_set_count(&hot->list, hot->shown->len);
    for (size_t row = 0; kept && row < hot->shown->len; row++) {
        if (code_group_equal(shown_entry(hot, row), kept)) {
            list_move_to(&hot->list, row);
        }
    }
}

static void renew(struct hot *hot)
{
    const size_t cursor = hot->list.cursor;
    const struct code_group *kept =
        cursor > 0 && cursor < hot->shown->len ? shown_entry(hot, cursor) : NULL;
    struct ranking *old = g_steal_pointer(&hot->current.ranking);
    hot_ranking_update(&hot->current);

    hot->revision = hot->view.app->watch->revision;

    arrange(hot, kept);
    g_clear_pointer(&old, ranking_free);
}

/* Takes in what new frames have brought. Call it before reading an entry. */
static void follow_source(struct hot *hot)
{
    const struct app *app = hot->view.app;
    if (app->watch->revision != hot->revision && !(hot->current.is_sampled && app->is_paused)) {
        renew(hot);
    }
}

static void draw_row(const struct list *list, size_t row, struct area line, void *context)
{
    const struct hot *hot = context;
    const struct code_group *ranked = shown_entry(hot, row);
    const char *symbol = ranked->symbol;
    const double share = share_of(hot, ranked);
    char text[NUMBER_SIZE];
    g_snprintf(text, sizeof text, "%.1f %%", 100 * share);
    list_draw_cell(list, line, SHARE, ROLE_VALUE, g_str_equal(text, "0.0 %") ? "<0.1 %" : text);
    bar_draw(list_cell(list, line, BAR), ROLE_SERIES, share);
    if (number_print(text, ranked->samples) - text > columns[SAMPLES].width) {
        number_print_short(text, ranked->samples, "");
    }
    list_draw_cell(list, line, SAMPLES, ROLE_TEXT, text);
    list_draw_cell(list, line, SYMBOL, *symbol == '[' ? ROLE_DIM : ROLE_TEXT, symbol);
    list_draw_cell(list, line, OBJECT, ROLE_DIM, place_short_name(ranked->object));
}

static void draw_below(struct area *area, enum role role, const char *text, int lines)
{
    struct area place = area_inset(area_take_bottom(area, lines), 1);
    paragraph_draw(&place, role, text);
}

static void draw_notices(const GPtrArray *notices, struct area *area, bool is_roomy)
{
    for (guint i = 0; i < notices->len && area->height >= NOTICES_FROM; i++) {
        const char *text = ((const struct notice *)notices->pdata[i])->text;
        draw_below(area, ROLE_WARNING, text,
                   is_roomy ? MIN(paragraph_height(text, area->width - 2), 2) : 1);
    }
}

static void draw_notes(const struct hot *hot, struct area *area)
{
    const bool is_roomy = area->height >= DETAIL_FROM;
    if (hot->current.is_sampled) {
        draw_notices(hot->current.losses, area, is_roomy);
        draw_notices(hot->view.app->watch->sample_notices, area, is_roomy);
    }
    if (is_roomy && hot->shown->len > 0) {
        const struct code_group *entry = shown_entry(hot, hot->list.cursor);
        g_autofree char *detail =
            g_strconcat(entry->symbol, *entry->object ? " in " : "", entry->object, NULL);
        draw_below(area, ROLE_DIM, detail, 2);
        draw_rule(area_take_bottom(area, 1), "");
    }
}

static void draw(struct view *view, struct area area)
{
    struct hot *hot = (struct hot *)view;
    follow_source(hot);
    const struct hot_ranking *current = &hot->current;
    if (!current->ranking) {
        paragraph_draw_centered(area, ROLE_TEXT, current->problem ? current->problem : "");
        return;
    }
    draw_rule(area_take_top(&area, area.height >= TITLE_FROM), current->title);
    draw_notes(hot, &area);
    list_draw(&hot->list, area);
    if (hot->shown->len == 0) {
        paragraph_draw_centered(hot->list.body, ROLE_DIM,
                                current->ranking->total > 0 ? "No function matches the search."
                                : watch_is_live(view->app->watch)
                                    ? "Nothing yet: waiting for the target to cause this event."
                                    : "No function caused this event.");
    }
}

static void start(const char *name, void *context);

static void offer(struct hot *hot, const char *title, char *const *events)
{
    struct dialog *chooser = chooser_new(title, hot->current.name ? hot->current.name : "",
                                         (struct dialog_handlers){start, NULL, hot});
    for (; *events; events++) {
        chooser_add(chooser, *events, "");
    }
    app_open_dialog(hot->view.app, chooser);
}

static void start(const char *name, void *context)
{
    struct hot *hot = context;
    g_ptr_array_set_size(hot->shown, 0);
    g_auto(GStrv) choices = hot_ranking_start(&hot->current, name);
    renew(hot);
    list_move_to(&hot->list, 0);
    if (choices && name) {
        g_autofree char *title = g_strdup_printf("Which event of %s?", hot->current.name);
        offer(hot, title, choices);
    }
}

static void enter(struct view *view)
{
    g_autofree char *name = g_steal_pointer(&view->app->hot_row);
    start(name, view);
}

static void leave(struct view *view)
{
    g_autoptr(GError) error = NULL;
    if (!watch_sample(view->app->watch, NULL, &error)) {
        app_complain(view->app, error);
    }
}

static void search(struct view *view)
{
    follow_source((struct hot *)view);
    arrange((struct hot *)view, NULL);
    list_move_to(view->list, 0);
}

static void reset(struct hot *hot)
{
    struct app *app = hot->view.app;
    g_autoptr(GError) error = NULL;
    if (!hot->current.is_sampled) {
        app_say(app, "There are no samples to reset");
        return;
    }
    g_ptr_array_set_size(hot->shown, 0);
    if (watch_reset_profile(app->watch, &error)) {
        app_say(app, "Samples start again from now");
    } else {
        app_complain(app, error);
    }
    renew(hot);
}

static bool act(struct view *view, const struct key_input *input)
{
    struct hot *hot = (struct hot *)view;
    if (input->action == ACTION_RESET) {
        reset(hot);
        return true;
    }
    if (input->action == ACTION_OPEN) {
        g_auto(GStrv) events = hot_ranking_events(&hot->current);
        if (events[0]) {
            offer(hot, "Rank functions by", events);
        }
        return true;
    }
    const enum list_result result = list_act(&hot->list, input);
    if (result == LIST_SORTED) {
        search(view);
    }
    return result != LIST_IGNORED;
}

static struct table *table(struct view *view)
{
    struct hot *hot = (struct hot *)view;
    follow_source(hot);
    const struct ranking *ranking = hot->current.ranking;
    if (!ranking) {
        return NULL;
    }
    const struct table *all = &ranking->table;
    struct table *rows = table_new(all->columns);
    for (size_t row = 0; row < hot->shown->len; row++) {
        for (size_t column = 0; column < all->column_count; column++) {
            table_add(rows, all->cell(all,
                                      (size_t)((const struct code_group **)hot->shown->pdata[row] -
                                               ranking->groups),
                                      column));
        }
    }
    return rows;
}

static void init(struct view *view)
{
    struct hot *hot = (struct hot *)view;
    hot->current.app = view->app;
    hot->shown = g_ptr_array_new();
    hot->list = (struct list){.draw_row = draw_row,
                              .context = hot,
                              .columns = columns,
                              .column_count = COLUMN_COUNT,
                              .sortable = true,
                              .descending = true};
    view->list = &hot->list;
}

static void clear(struct view *view)
{
    struct hot *hot = (struct hot *)view;
    hot_ranking_clear(&hot->current);
    g_ptr_array_unref(hot->shown);
}

const struct view_ops hot_view = {.title = "Hot spots",
                                  .size = sizeof(struct hot),
                                  .needs_source = true,
                                  .init = init,
                                  .clear = clear,
                                  .enter = enter,
                                  .leave = leave,
                                  .draw = draw,
                                  .act = act,
                                  .search = search,
                                  .table = table};
