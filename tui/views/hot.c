/* Hot spots: the functions that cause an event, by share. */
#include "base/number.h"
#include "tui/views/hot_feed.h"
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
    CAVEATS_FROM = 5,
    DETAIL_FROM = 12,
    /* Before an interval is over, the list is renewed when the samples have grown so many times. */
    EARLY_GROWTH = 4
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
    struct hot_feed feed;
    GPtrArray *shown;  /* struct ranked_entry, on loan from feed.ranking */
    uint64_t revision; /* the watch's when that was made */
    uint64_t samples;
};

static const struct ranked_entry *shown_entry(const struct hot *hot, size_t row)
{
    return g_ptr_array_index(hot->shown, row);
}

static double share_of(const struct hot *hot, const struct ranked_entry *ranked)
{
    return (double)(ranked->count / hot->feed.ranking->total);
}

static int compare(gconstpointer first, gconstpointer second, gpointer context)
{
    const struct ranked_entry *a = *(const void *const *)first, *b = *(const void *const *)second;
    const struct list *list = context;
    const int order =
        list->sort_column == SYMBOL ? g_ascii_strcasecmp(a->entry->symbol, b->entry->symbol)
        : list->sort_column == OBJECT
            ? strcmp(profile_short_object(a->entry), profile_short_object(b->entry))
        : list->sort_column == SAMPLES ? (a->samples > b->samples) - (a->samples < b->samples)
                                       : (a->count > b->count) - (a->count < b->count);
    return list->descending ? -order : order;
}

/* The cursor follows `kept`, which is compared but never read. */
static void arrange(struct hot *hot, const struct profile_entry *kept)
{
    const struct ranking *ranking = hot->feed.ranking;
    g_ptr_array_set_size(hot->shown, 0);
    for (size_t i = 0; ranking && i < ranking->table.row_count; i++) {
        const struct profile_entry *entry = ranking->entries[i].entry;
        if (search_matches(hot->view.query, (const char *[]){entry->symbol, entry->object, NULL})) {
            g_ptr_array_add(hot->shown, &ranking->entries[i]);
        }
    }
    g_ptr_array_sort_with_data(hot->shown, compare, &hot->list);
    list_set_count(&hot->list, hot->shown->len);
    for (size_t row = 0; kept && row < hot->shown->len; row++) {
        if (shown_entry(hot, row)->entry == kept) {
            list_move_to(&hot->list, row);
        }
    }
}

static void renew(struct hot *hot)
{
    const size_t cursor = hot->list.cursor;
    const struct profile_entry *kept =
        cursor > 0 && cursor < hot->shown->len ? shown_entry(hot, cursor)->entry : NULL;
    hot_feed_rank(&hot->feed);
    hot->view.wake_fd = hot->feed.sampler ? sampler_fd(hot->feed.sampler) : -1;
    hot->revision = hot->view.app->watch->revision;
    hot->samples = hot->feed.sampler ? sampler_counts(hot->feed.sampler).samples : 0;
    arrange(hot, kept);
}

/* The source's frames set the pace for samples too, so that one redraw serves both. Call it before
 * reading an entry. */
static void follow_source(struct hot *hot)
{
    const struct app *app = hot->view.app;
    if (app->watch->revision != hot->revision && !(hot->feed.sampler && app->is_paused)) {
        renew(hot);
    }
}

static void draw_row(const struct list *list, size_t row, struct area line, void *context)
{
    const struct hot *hot = context;
    const struct ranked_entry *ranked = shown_entry(hot, row);
    const char *symbol = ranked->entry->symbol;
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
    list_draw_cell(list, line, OBJECT, ROLE_DIM, profile_short_object(ranked->entry));
}

static void draw_below(struct area *area, enum role role, const char *text, int lines)
{
    struct area place = area_inset(area_take_bottom(area, lines), 1);
    paragraph_draw(&place, role, text);
}

static void draw_notes(const struct hot *hot, struct area *area)
{
    const bool is_roomy = area->height >= DETAIL_FROM;
    for (char **line = hot->feed.caveats; line && *line && area->height >= CAVEATS_FROM; line++) {
        const int lines = paragraph_height(*line, area->width - 2);
        draw_below(area, ROLE_WARNING, *line, is_roomy ? MIN(lines, 2) : 1);
    }
    if (is_roomy && hot->shown->len > 0) {
        const struct profile_entry *entry = shown_entry(hot, hot->list.cursor)->entry;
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
    const struct hot_feed *feed = &hot->feed;
    if (!feed->ranking) {
        paragraph_draw_centered(area, ROLE_TEXT, feed->problem ? feed->problem : "");
        return;
    }
    draw_rule(area_take_top(&area, area.height >= TITLE_FROM), feed->title);
    draw_notes(hot, &area);
    list_draw(&hot->list, area);
    if (hot->shown->len == 0) {
        paragraph_draw_centered(hot->list.body, ROLE_DIM,
                                feed->ranking->total > 0 ? "No function matches the search."
                                : watch_is_live(view->app->watch)
                                    ? "Nothing yet: waiting for the target to cause this event."
                                    : "No function caused this event.");
    }
}

static void start(const char *name, void *context);

static void offer(struct hot *hot, const char *title, char *const *events)
{
    struct dialog *chooser = chooser_new(title, hot->feed.name ? hot->feed.name : "",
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
    g_auto(GStrv) choices = hot_feed_start(&hot->feed, name);
    renew(hot);
    list_move_to(&hot->list, 0);
    if (choices && name) {
        g_autofree char *title = g_strdup_printf("Which event of %s?", hot->feed.name);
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
    hot_feed_stop(&((struct hot *)view)->feed);
    view->wake_fd = -1;
}

static void wake(struct view *view)
{
    struct hot *hot = (struct hot *)view;
    sampler_read(hot->feed.sampler);
    view->wake_fd = sampler_fd(hot->feed.sampler);
    if (!view->app->is_paused && (view->wake_fd < 0 || sampler_counts(hot->feed.sampler).samples >
                                                           EARLY_GROWTH * hot->samples)) {
        renew(hot);
        view->app->is_stale = true;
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
    if (hot->feed.sampler) {
        sampler_reset(hot->feed.sampler);
        renew(hot);
    }
    app_say(hot->view.app,
            hot->feed.sampler ? "Samples start again from now" : "There are no samples to reset");
}

static bool act(struct view *view, const struct key_input *input)
{
    struct hot *hot = (struct hot *)view;
    if (input->action == ACTION_RESET) {
        reset(hot);
        return true;
    }
    if (input->action == ACTION_OPEN) {
        g_auto(GStrv) events = hot_feed_events(&hot->feed);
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
    const struct ranking *ranking = hot->feed.ranking;
    if (!ranking) {
        return NULL;
    }
    const struct table *all = &ranking->table;
    struct table *rows = table_new(all->columns);
    for (size_t row = 0; row < hot->shown->len; row++) {
        for (size_t column = 0; column < all->column_count; column++) {
            table_add(rows,
                      all->cell(all, (size_t)(shown_entry(hot, row) - ranking->entries), column));
        }
    }
    return rows;
}

static void init(struct view *view)
{
    struct hot *hot = (struct hot *)view;
    hot->feed.app = view->app;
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
    hot_feed_clear(&hot->feed);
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
                                  .table = table,
                                  .wake = wake};
