/* Hot spots: from an event to the functions, callers and lines that cause it. */
#include "backend/export/profile_export.h"
#include "tui/views/hot/hot.h"
#include "tui/views/late_totals.h"
#include "tui/widgets/paragraph.h"

enum {
    MOST_PAGES = 32,
    TITLE_MARGINS = 3,
    /* The heights from which there is room for each. */
    TITLE_FROM = 3,
    NOTICES_FROM = 9,
    LONG_NOTICES_FROM = 18
};

const char *hot_keep(struct hot *hot, const char *text)
{
    return text ? g_string_chunk_insert_const(hot->names, text) : NULL;
}

struct code_group hot_keep_group(struct hot *hot, const struct code_group *group)
{
    struct code_group kept = *group;
    kept.place = group->place ? places_find_in_source(hot->places, group->place->symbol,
                                                      group->place->object, group->place->source)
                              : NULL;
    kept.symbol = hot_keep(hot, group->symbol);
    kept.object = hot_keep(hot, group->object);
    kept.file = hot_keep(hot, group->file);
    kept.name = hot_keep(hot, group->name);
    return kept;
}

struct code_group hot_function_of(struct hot *hot, const struct code_group *group)
{
    struct code_group function = hot_keep_group(hot, group);
    function.key = KEY_OF_FUNCTION;
    function.file = "";
    function.address = function.line = 0;
    return function;
}

void hot_page_regroup(struct hot_page *page)
{
    static const enum profile_key next[PROFILE_KEY_COUNT] = {[KEY_OF_FUNCTION] = KEY_OF_LINE,
                                                             [KEY_OF_LINE] = KEY_OF_OBJECT,
                                                             [KEY_OF_OBJECT] = KEY_OF_THREAD,
                                                             [KEY_OF_THREAD] = KEY_OF_NAME,
                                                             [KEY_OF_NAME] = KEY_OF_FUNCTION};
    page->query.key = next[page->query.key];
    /* Threads belong to no object, and only samples know their threads. */
    if (page->query.key == KEY_OF_THREAD &&
        (page->object || page->hot->view.app->watch->source->profile)) {
        page->query.key = KEY_OF_FUNCTION;
    }
}

static struct hot_page *shown_page(const struct hot *hot)
{
    return g_ptr_array_index(hot->pages, hot->pages->len - 1);
}

void hot_page_free(struct hot_page *page)
{
    g_free(page->search);
    hot_result_unref(page->result);
    page->ops->free(page);
}

/* Takes over `search`. */
static void show_last_page(struct hot *hot, char *search)
{
    g_free(hot->view.query);
    hot->view.query = search ? search : g_strdup("");
    hot->view.list = shown_page(hot)->list;
}

void hot_push(struct hot *hot, struct hot_page *page)
{
    if (hot->pages->len > 0) {
        shown_page(hot)->search = g_steal_pointer(&hot->view.query);
    }
    if (hot->pages->len == MOST_PAGES) {
        g_ptr_array_remove_index(hot->pages, 1);
    }
    g_ptr_array_add(hot->pages, page);
    show_last_page(hot, NULL);
}

void hot_replace(struct hot *hot, struct hot_page *page)
{
    hot_page_free(shown_page(hot));
    hot->pages->pdata[hot->pages->len - 1] = page;
    show_last_page(hot, NULL);
}

static void go_back(struct hot *hot)
{
    g_ptr_array_remove_index(hot->pages, hot->pages->len - 1);
    show_last_page(hot, g_steal_pointer(&shown_page(hot)->search));
}

/* The page that is shown, up to date; or NULL if there is nothing to rank. */
static struct hot_page *follow(struct hot *hot, GError **error)
{
    const struct schema *schema = hot_event_schema(hot, error);
    if (!schema) {
        return NULL;
    }
    schema_unref(schema);
    shown_page(hot)->ops->follow(shown_page(hot));
    return shown_page(hot);
}

static void draw_title(const struct hot_page *page, const struct hot_result *result,
                       struct area line)
{
    const struct hot *hot = page->hot;
    const struct hot_query *query = &page->query;
    g_autoptr(GString) title = g_string_new(NULL);
    if (hot->sampled.key) {
        g_string_append_printf(title, " · only %s %d", scope_kind_name(hot->sampled.kind),
                               hot->sampled.id);
    }
    g_autofree char *since = late_totals_describe_samples(watch_history(hot->view.app->watch));
    if (hot->stretch || *since) {
        g_string_append_printf(title, " · %s", hot->stretch ? hot->stretch : since);
    }
    if (hot->baseline) {
        g_string_append(title, " · against the baseline");
    }
    if (query->tid || query->pid) {
        g_string_append_printf(title, " · only %s %d", query->tid ? "thread" : "process",
                               query->tid ? query->tid : query->pid);
    } else if (query->name) {
        g_string_append_printf(title, " · only %s", query->name);
    } else if (hot->focus_key != hot->sampled.key && !hot->view.app->watch->source->profile) {
        g_string_append(title, " · not split by CPU");
    }
    if (page->object) {
        g_string_append_printf(title, " · in %s", place_short_name(page->object));
    }
    /* What the numbers are limited to matters more than the last parts of the result's title. */
    g_autofree char *start = g_strdup(result->title);
    const int room = line.width - draw_width(title->str) - TITLE_MARGINS;
    for (char *part; draw_width(start) > room && (part = g_strrstr(start, " · "));) {
        *part = '\0';
    }
    draw_rule(line, g_string_prepend(title, start)->str);
}

static void draw_notices(const GPtrArray *notices, struct area *area)
{
    for (guint i = 0; i < notices->len && area->height >= NOTICES_FROM; i++) {
        hot_draw_note(area, ROLE_WARNING, ((const struct notice *)notices->pdata[i])->text,
                      area->height >= LONG_NOTICES_FROM ? 2 : 1);
    }
}

static void draw(struct view *view, struct area area)
{
    struct hot *hot = (struct hot *)view;
    g_autoptr(GError) error = NULL;
    struct hot_page *page = follow(hot, &error);
    if (!page) {
        paragraph_draw_centered(area, ROLE_TEXT, error->message);
        return;
    }
    const struct hot_result *result = page->result;
    draw_title(page, result, area_take_top(&area, area.height >= TITLE_FROM));
    draw_notices(result->notices, &area);
    draw_notices(view->app->watch->sample_notices, &area);
    g_autofree char *gap = watch_explain_profile_gap(view->app->watch);
    if (gap && result->ranking->total > 0 && area.height >= NOTICES_FROM) {
        hot_draw_note(&area, ROLE_WARNING, gap, 1);
    }
    const struct sampling *sampling = view->app->watch->source->sampling;
    const char *awaited = sampling ? sampling->awaited : NULL;
    if (awaited) {
        g_autofree char *text =
            g_strdup_printf("New samples wait for the lines of %s", place_short_name(awaited));
        hot_draw_note(&area, ROLE_WARNING, text, 1);
    }
    if (result->ranking->total > 0) {
        page->ops->draw(page, area);
    } else if (!awaited) {
        hot_draw_nothing(hot, area);
    }
}

static void start_at_table(struct hot *hot)
{
    g_ptr_array_set_size(hot->pages, 0);
    hot_push(hot, hot_table_new(hot, hot->focus, NULL));
}

static void enter(struct view *view)
{
    struct hot *hot = (struct hot *)view;
    g_autofree char *name = g_steal_pointer(&view->app->hot_row);
    const bool is_new_subject = name || hot->focus_key != view->app->focus;
    hot_event_choose(hot, name);
    if (is_new_subject) {
        start_at_table(hot);
    }
}

static void reset(struct hot *hot)
{
    struct app *app = hot->view.app;
    g_autoptr(GError) error = NULL;
    if (!watch_has_samples(app->watch)) {
        app_say(app, "There are no samples to reset");
    } else if (watch_reset_profile(app->watch, &error)) {
        app_say(app, "Samples start again from now");
    } else {
        app_complain(app, error);
    }
    hot_results_forget(hot);
}

static void open_group(const struct hot_page *page, const struct code_group *group)
{
    struct hot *hot = page->hot;
    struct hot_query query = page->query;
    query.key = KEY_OF_FUNCTION;
    if (group->key == KEY_OF_FUNCTION) {
        hot_push(hot, hot_calls_new(hot, query, group));
    } else if (group->key == KEY_OF_LINE) {
        hot_push(hot, hot_code_new(hot, query, group, LISTING_SOURCE));
    } else if (group->key == KEY_OF_OBJECT) {
        hot_push(hot, hot_table_new(hot, query, hot_keep(hot, group->object)));
    } else {
        query.name = hot_keep(hot, group->name);
        query.tid = group->tid ? group->tid : query.tid;
        hot_push(hot, hot_table_new(hot, query, NULL));
    }
}

static void open_code(const struct hot_page *page, const struct code_group *group,
                      enum listing_kind kind)
{
    if (group && *group->symbol) {
        hot_push(page->hot, hot_code_new(page->hot, page->query, group, kind));
    } else {
        app_say(page->hot->view.app, "Put the cursor on a function or a line first");
    }
}

static void toggle_flame(struct hot *hot, const struct code_group *chosen)
{
    const struct hot_page *page = shown_page(hot);
    if (page->ops->situation & WHEN_FLAME) {
        go_back(hot);
        return;
    }
    g_autofree char *search = g_strdup(page->ops->situation & WHEN_RANKED ? hot->view.query : "");
    hot_push(hot, hot_flame_new(hot, page->query, chosen));
    show_last_page(hot, g_steal_pointer(&search));
}

static bool act_on_page(struct hot_page *page, const struct key_input *input)
{
    if (page->ops->act(page, input)) {
        return true;
    }
    const struct code_group *chosen = page->ops->chosen(page);
    switch (input->action) {
    case ACTION_OPEN:
        if (chosen) {
            open_group(page, chosen);
        }
        return true;
    case ACTION_SOURCE:
    case ACTION_ASSEMBLY:
        open_code(page, chosen, input->action == ACTION_SOURCE ? LISTING_SOURCE : LISTING_ASSEMBLY);
        return true;
    case ACTION_FLAME:
        toggle_flame(page->hot, chosen);
        return true;
    default:
        return false;
    }
}

static bool act(struct view *view, const struct key_input *input)
{
    struct hot *hot = (struct hot *)view;
    hot->last_key_time = number_now_ns();
    if (input->action == ACTION_BACK && *view->query) {
        return false;
    }
    struct hot_page *page = follow(hot, NULL);
    if (page && act_on_page(page, input)) {
        return true;
    }
    if (input->action == ACTION_BACK && page && hot->pages->len > 1) {
        go_back(hot);
    } else if (input->action == ACTION_EVENT || input->action == ACTION_OPEN) {
        hot_event_offer(hot);
    } else if (input->action == ACTION_SAMPLING) {
        hot_event_toggle_sampling(hot);
    } else if (input->action == ACTION_WAITS) {
        hot_waits_turn(hot);
    } else if (input->action == ACTION_IDLE) {
        hot_waits_toggle_idle(hot);
    } else if (input->action == ACTION_BASELINE) {
        hot_baseline_toggle(hot);
    } else if (input->action == ACTION_RESET) {
        reset(hot);
    } else {
        return false;
    }
    return true;
}

static void search(struct view *view)
{
    struct hot *hot = (struct hot *)view;
    hot->last_key_time = number_now_ns();
    struct hot_page *page = follow(hot, NULL);
    if (page) {
        page->ops->search(page);
    }
}

static struct table *table(struct view *view)
{
    struct hot_page *page = follow((struct hot *)view, NULL);
    return page ? page->ops->table(page) : NULL;
}

static bool append_stacks(struct view *view, GString *out, enum format format, GPtrArray *notices)
{
    struct hot *hot = (struct hot *)view;
    struct watch *watch = view->app->watch;
    const struct schema *schema = hot_event_schema(hot, NULL);
    if (!schema) {
        return false;
    }
    const struct profile *profile = watch_profile(watch);
    const struct profile_export export = {
        .profile = profile,
        .query = hot_profile_query(hot, shown_page(hot)->query, profile, schema),
        .with_stacks = true,
        .sampling = watch->source->profile ? NULL : watch->source->sampling};
    profile_export_append(out, &export, format, 0, notices);
    schema_unref(schema);
    return true;
}

static unsigned situation(const struct view *view)
{
    const struct hot *hot = (const struct hot *)view;
    return shown_page(hot)->ops->situation | (hot->pages->len > 1 ? WHEN_NESTED : 0);
}

static void init(struct view *view)
{
    struct hot *hot = (struct hot *)view;
    hot->pages = g_ptr_array_new_with_free_func((GDestroyNotify)hot_page_free);
    hot->results = g_ptr_array_new_with_free_func((GDestroyNotify)hot_result_unref);
    hot->places = places_new();
    hot->names = g_string_chunk_new(0);
    start_at_table(hot);
}

static void clear(struct view *view)
{
    struct hot *hot = (struct hot *)view;
    g_ptr_array_unref(hot->pages);
    g_ptr_array_unref(hot->results);
    g_clear_pointer(&hot->baseline, profile_free);
    places_unref(hot->places);
    g_string_chunk_free(hot->names);
    g_free(hot->name);
    g_free(hot->problem);
    g_free(hot->stretch);
}

const struct view_ops hot_view = {.title = "Hot spots",
                                  .size = sizeof(struct hot),
                                  .needs_source = true,
                                  .init = init,
                                  .clear = clear,
                                  .enter = enter,
                                  .draw = draw,
                                  .act = act,
                                  .search = search,
                                  .table = table,
                                  .append_stacks = append_stacks,
                                  .situation = situation};
