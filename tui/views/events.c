/* Browses and searches a core's events, presets and metrics, and picks among them. */
#include "tui/views/events.h"

#include "backend/export/listing_table.h"
#include "backend/export/plan_table.h"
#include "eventdb/browser/describe.h"
#include "tui/widgets/counter_panel.h"
#include "tui/widgets/paragraph.h"

enum {
    KIND_COUNT = 2,
    LABEL_WIDTH = 16,
    SIDE_BY_SIDE_FROM = 140,
    /* The least height of a view that shows each part. */
    HEADER_FROM = 3,
    PANEL_TITLE_FROM = 5,
    DETAIL_FROM = 12,
};

/* The part that is enlarged to fill the view. */
enum zoom {
    ZOOM_NONE,
    ZOOM_DETAIL,
    ZOOM_PANEL
};

struct events {
    struct view view;
    struct picker *picker;
    const struct picks *picks;
    unsigned revision;
    /* What the searches are of: a machine, or NULL for every core. */
    const struct machine *searched;
    struct search *searches[KIND_COUNT];
    enum search_kind kind, chosen_kind;
    struct area tabs[KIND_COUNT];
    GError *query_error;
    struct events_list rows;
    struct page *detail, *panel;
    enum zoom zoom;
};

static void show_kind(struct events *events, enum search_kind kind)
{
    events->kind = kind;
    events_list_show(&events->rows, events->searches[kind], kind,
                     !events->searched || events->searched->type_count > 1);
    page_invalidate(events->detail, true);
}

/* Shows the other kind if that has the better match, so that a name is found wherever it is. */
static void run_query(struct events *events)
{
    g_clear_error(&events->query_error);
    struct query *query = query_parse(events->view.query, &events->query_error);
    for (size_t i = 0; query && i < KIND_COUNT; i++) {
        search_run(events->searches[i], query);
    }
    const enum search_kind other = KIND_COUNT - 1 - events->chosen_kind;
    const bool other_is_better =
        query && search_best_rank(events->searches[other]) <
                     search_best_rank(events->searches[events->chosen_kind]);
    show_kind(events, !query ? events->kind : other_is_better ? other : events->chosen_kind);
    g_clear_pointer(&query, query_free);
}

static void follow_picker(struct events *events)
{
    const unsigned seen = events->revision;
    events->picks = picker_picks(events->picker, &events->revision);
    const struct machine *machine = events->picks->machine;
    struct catalog *catalog = machine->catalog;
    const struct machine *wanted = events->picker->shows_all ? NULL : machine;
    if (!events->searches[0] || wanted != events->searched) {
        events->searched = wanted;
        for (enum search_kind kind = SEARCH_EVENTS; kind <= SEARCH_METRICS; kind++) {
            g_clear_pointer(&events->searches[kind], search_free);
            events->searches[kind] =
                wanted ? search_new(wanted, kind) : search_new_all(catalog, kind);
            if (wanted && machine_lacks_pmu(wanted)) {
                search_put_countable_first(events->searches[kind], wanted);
            }
        }
        run_query(events);
    }
    if (seen != events->revision) {
        events_list_invalidate(&events->rows);
        page_invalidate(events->detail, false);
        page_invalidate(events->panel, false);
    }
}

static bool find_current(const struct events *events, struct listing *item)
{
    const struct list *list = &events->rows.list;
    if (list->count > 0) {
        *item = search_hit(events->searches[events->kind], list->cursor);
    }
    return list->count > 0;
}

static void add_verdict(struct events *events, const struct listing *item)
{
    if (!events_core_is_picked_for(events->picks, item->core)) {
        return;
    }
    g_autofree char *words = NULL;
    const enum pick_verdict verdict = picks_verdict(events->picks, item->name, &words);
    const enum role role =
        verdict >= VERDICT_NOT_HERE ? ROLE_WARNING : events_verdict_role(verdict);
    page_add_paragraph(events->detail, verdict == VERDICT_PICKED ? "Picked" : "If picked",
                       LABEL_WIDTH, role, words);
}

static void lay_out_detail(struct events *events, const struct listing *item)
{
    const struct machine *host = picker_host(events->picker);
    const struct core *core = catalog_core(host->catalog, item->core, NULL);
    g_autoptr(GPtrArray) facts = core ? describe(host, core, item->name, NULL) : NULL;
    page_add_paragraph(events->detail, NULL, 0, ROLE_TEXT, item->description);
    add_verdict(events, item);
    for (size_t i = 0; facts && i < facts->len; i++) {
        const struct fact *fact = g_ptr_array_index(facts, i);
        if (!g_str_equal(fact->label, "Name") && !g_str_equal(fact->label, "Description")) {
            page_add_paragraph(events->detail, fact->label, LABEL_WIDTH, ROLE_TEXT, fact->text);
        }
    }
}

static void draw_page(const struct events *events, struct page *page, struct area rule,
                      struct area area, const char *hint)
{
    if (events->zoom != ZOOM_NONE || (int)page->starts->len > area.height) {
        page_draw_hint(rule, events->zoom == ZOOM_NONE ? hint : " Esc Back ");
    }
    page_draw(page, area);
}

static void draw_detail(struct events *events, struct area area)
{
    struct listing item = {.name = ""};
    const bool has_item = find_current(events, &item);
    page_follow_cursor(events->detail, &events->rows.list);
    const struct area rule = area_take_top(&area, 1);
    draw_rule(rule, item.name);
    if (!area_is_empty(area) && page_needs_layout(events->detail, area) && has_item) {
        lay_out_detail(events, &item);
    }
    draw_page(events, events->detail, rule, area, " Enter More ");
}

/* Draws at the bottom of *area, in at most `most` lines, and cuts those off it. */
static void draw_panel(struct events *events, struct area *area, int most)
{
    if (page_needs_layout(events->panel, *area)) {
        counter_panel_lay_out(events->panel, events->picks);
    }
    const int height = events->zoom == ZOOM_PANEL ? most : (int)events->panel->starts->len + 1;
    struct area own = area_take_bottom(area, MIN(height, most));
    const struct area rule = area_take_top(&own, 1);
    counter_panel_draw_title(rule, events->picks);
    draw_page(events, events->panel, rule, own, " g More ");
}

static void draw_header(struct events *events, struct area line)
{
    static const char *const titles[KIND_COUNT] = {"Events", "Metrics"};
    for (enum search_kind kind = SEARCH_EVENTS; kind <= SEARCH_METRICS; kind++) {
        events->tabs[kind] = line;
        draw_format(&line, kind == events->kind ? ROLE_TAB_ACTIVE : ROLE_DIM,
                    kind == events->kind ? "[%s %zu]" : " %s %zu ", titles[kind],
                    search_hit_count(events->searches[kind]));
        events->tabs[kind].width -= line.width;
    }
    area_take_left(&line, 2);
    if (events->query_error) {
        draw_put(&line, ROLE_ERROR, events->query_error->message);
    } else if (events->searched) {
        picker_describe(events->picker, &line);
    } else {
        draw_put(&line, ROLE_HEADING, "Every core");
    }
}

static void draw_rows(struct events *events, struct area area)
{
    draw_header(events, area_take_top(&area, area.height >= HEADER_FROM));
    events->view.app->is_stale |= !events_list_draw(&events->rows, area, events->picks);
    if (events->rows.list.count == 0) {
        paragraph_draw_centered(events->rows.list.body, ROLE_DIM,
                                events->searched ? "Nothing matches on this core. With c, \"all\" "
                                                   "searches every core."
                                                 : "Nothing matches on any core.");
    }
}

static void draw(struct view *view, struct area area)
{
    struct events *events = (struct events *)view;
    follow_picker(events);
    const bool has_panel = events->searched && !events->picks->stored;
    const int height = area.height;
    if (events->zoom == ZOOM_PANEL) {
        draw_panel(events, &area, height);
    } else if (events->zoom == ZOOM_DETAIL) {
        draw_detail(events, area);
    } else if (area.width >= SIDE_BY_SIDE_FROM && height >= DETAIL_FROM) {
        struct area side = area_take_right(&area, area.width * 2 / 5);
        area_take_right(&area, 1);
        draw_rows(events, area);
        draw_panel(events, &side, has_panel ? height / 2 : 0);
        draw_detail(events, side);
    } else {
        /* The panel grows into the detail's room, so that picking does not move the list. */
        struct area below = area_take_bottom(&area, height >= DETAIL_FROM
                                                        ? height * (has_panel ? 10 : 8) / 21
                                                        : has_panel && height >= PANEL_TITLE_FROM);
        draw_rows(events, area);
        draw_panel(events, &below, has_panel ? (below.height + 1) / 2 : 0);
        draw_detail(events, below);
    }
}

static void pick(struct events *events)
{
    struct listing item;
    if (!find_current(events, &item)) {
        return;
    }
    g_autofree char *name = g_strdup(item.name);
    if (!events_core_is_picked_for(events->picks, item.core)) {
        picker_go_to(events->picker, item.core);
        follow_picker(events);
        show_kind(events, events->kind);
        for (size_t i = 0; i < events->rows.list.count; i++) {
            if (g_str_equal(search_hit(events->searches[events->kind], i).name, name)) {
                list_move_to(&events->rows.list, i);
            }
        }
    }
    picker_toggle(events->picker, name);
}

static void toggle_zoom(struct events *events, enum zoom zoom)
{
    events->zoom = events->zoom == zoom ? ZOOM_NONE : zoom;
    events->view.list = events->zoom == ZOOM_NONE ? &events->rows.list : NULL;
    page_invalidate(events->detail, true);
    page_invalidate(events->panel, true);
}

static bool scroll(struct events *events, const struct key_input *input)
{
    if (events->zoom != ZOOM_NONE) {
        return page_act(events->zoom == ZOOM_DETAIL ? events->detail : events->panel, input);
    }
    struct page *page = page_is_under(events->panel, input) ? events->panel : events->detail;
    return (input->action == ACTION_WHEEL_UP || input->action == ACTION_WHEEL_DOWN) &&
           !area_contains(events->rows.list.body, input->x, input->y) && page_act(page, input);
}

static bool choose_kind(struct events *events, const struct key_input *input)
{
    for (enum search_kind kind = SEARCH_EVENTS; kind <= SEARCH_METRICS; kind++) {
        if (input->action == ACTION_LEFT || input->action == ACTION_RIGHT
                ? kind != events->kind
                : input->action == ACTION_CLICK &&
                      area_contains(events->tabs[kind], input->x, input->y)) {
            show_kind(events, events->chosen_kind = kind);
            return true;
        }
    }
    return false;
}

static bool act(struct view *view, const struct key_input *input)
{
    struct events *events = (struct events *)view;
    follow_picker(events);
    if (input->action == ACTION_PICK) {
        pick(events);
    } else if (input->action == ACTION_OPEN) {
        toggle_zoom(events, ZOOM_DETAIL);
    } else if (input->action == ACTION_GROUPS && events->picks->stored) {
        app_say(view->app, "These counts are given, so there are no groups to plan");
    } else if (input->action == ACTION_GROUPS) {
        toggle_zoom(events, ZOOM_PANEL);
    } else if (events->zoom != ZOOM_NONE &&
               (input->action == ACTION_BACK || input->action == ACTION_SEARCH)) {
        toggle_zoom(events, ZOOM_NONE);
        return input->action == ACTION_BACK;
    } else {
        return scroll(events, input) || picker_act(events->picker, input) ||
               (events->zoom == ZOOM_NONE && choose_kind(events, input));
    }
    return true;
}

static void search(struct view *view)
{
    struct events *events = (struct events *)view;
    follow_picker(events);
    run_query(events);
}

static struct table *make_table(struct view *view)
{
    struct events *events = (struct events *)view;
    follow_picker(events);
    if (events->zoom == ZOOM_PANEL) {
        return plan_table_new(events->picks->selection, events->picks->plan);
    }
    struct table *hits = listing_table_new(events->searches[events->kind], events->kind,
                                           picker_host(events->picker));
    struct table *table = table_copy(hits);
    listing_table_free(hits);
    return table;
}

static void init(struct view *view)
{
    struct events *events = (struct events *)view;
    events->picker = picker_of(view->app);
    events->detail = page_new();
    events->panel = page_new();
    events_list_init(&events->rows);
    view->list = &events->rows.list;
}

static void clear(struct view *view)
{
    struct events *events = (struct events *)view;
    for (size_t i = 0; i < KIND_COUNT; i++) {
        g_clear_pointer(&events->searches[i], search_free);
    }
    g_clear_error(&events->query_error);
    events_list_clear(&events->rows);
    page_free(events->detail);
    page_free(events->panel);
}

const struct view_ops events_view = {.title = "Events",
                                     .size = sizeof(struct events),
                                     .init = init,
                                     .clear = clear,
                                     .draw = draw,
                                     .act = act,
                                     .search = search,
                                     .table = make_table,
                                     .subtitle = "What each core can count"};
