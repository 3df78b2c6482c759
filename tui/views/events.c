/* Browses and searches a core's events, presets and metrics, and picks among them. */
#include "tui/views/events.h"

#include "backend/export/plan_table.h"
#include "base/number.h"
#include "base/text.h"
#include "eventdb/browser/describe.h"
#include "eventdb/browser/group_search.h"
#include "eventdb/browser/relations.h"
#include "eventdb/sources/import_offer.h"
#include "tui/widgets/counter_panel.h"
#include "tui/widgets/paragraph.h"

enum {
    KIND_COUNT = 2,
    LABEL_WIDTH = 16,
    READING_NS = 4000000, /* of each frame, until every core is read */
    SIDE_BY_SIDE_FROM = 140,
    /* The least height of a view that shows each part. */
    HEADER_FROM = 3,
    PANEL_TITLE_FROM = 5,
    OFFER_FROM = 9,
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
    char *offer, *brief_offer; /* or NULL: what an import would add to `searched` */
    size_t uncountable;        /* the picks that the panel has found so */
    struct events_list rows;
    struct page *detail, *panel;
    enum zoom zoom;
    bool has_read_cores;
};

static void show_kind(struct events *events, enum search_kind kind)
{
    events->kind = kind;
    events_list_show(&events->rows, events->searches[kind], kind,
                     !events->searched || events->searched->type_count > 1, !*events->view.query,
                     events->picks);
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
        g_free(events->offer);
        events->offer = wanted ? import_offer_for_machine(wanted) : NULL;
        g_free(events->brief_offer);
        events->brief_offer = wanted ? import_offer_in_brief(wanted) : NULL;
        if (events->offer) {
            events->offer[0] = g_ascii_toupper(events->offer[0]);
        }
        run_query(events);
    }
    if (seen != events->revision) {
        events_list_invalidate(&events->rows);
        page_invalidate(events->detail, false);
        page_invalidate(events->panel, false);
    }
}

static struct listing item_of(const struct events *events, const struct events_line *line)
{
    return search_hit(events->searches[events->kind], line->hit);
}

static bool is_on_fold(const struct events *events)
{
    const struct events_line *line = events_list_current(&events->rows);
    return line && line->mask_count > 0 && events->zoom == ZOOM_NONE;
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

/* A fold without an event of its own. */
static void lay_out_masks(struct events *events, const struct events_line *fold)
{
    const size_t stem = events_stem_length(fold->name) + 1;
    for (size_t i = 0; i < fold->mask_count; i++) {
        const struct listing item = item_of(events, events_mask_at(&events->rows.lines, fold, i));
        const char *label = events_label(&item);
        g_autofree char *text = g_strconcat(item.name + stem, *label ? ": " : "", label, NULL);
        page_add_paragraph(events->detail, NULL, 0, ROLE_TEXT, text);
    }
}

static void lay_out_detail(struct events *events, const struct events_line *line)
{
    if (line->lacks_event) {
        lay_out_masks(events, line);
        return;
    }
    const struct listing item = item_of(events, line);
    const struct machine *host = picker_host(events->picker);
    const struct core *core = catalog_core(host->catalog, item.core, NULL);
    g_autoptr(GPtrArray) facts = core ? describe(host, core, item.name, NULL) : NULL;
    page_add_paragraph(events->detail, NULL, 0, ROLE_TEXT, item.description);
    add_verdict(events, &item);
    for (size_t i = 0; facts && i < facts->len; i++) {
        const struct fact *fact = g_ptr_array_index(facts, i);
        const bool is_small = events->zoom == ZOOM_NONE;
        /* What is on screen already. */
        if (!text_list_has(is_small ? "Name Label Description" : "Name Description", fact->label)) {
            page_add_paragraph(events->detail, fact->label, LABEL_WIDTH, ROLE_TEXT,
                               fact->summary && is_small ? fact->summary : fact->text);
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
    const struct events_line *line = events_list_current(&events->rows);
    page_follow_cursor(events->detail, &events->rows.list);
    const struct area rule = area_take_top(&area, 1);
    draw_rule(rule, line ? line->name : "");
    if (!area_is_empty(area) && page_needs_layout(events->detail, area) && line) {
        lay_out_detail(events, line);
    }
    draw_page(events, events->detail, rule, area, is_on_fold(events) ? " z More " : " Enter More ");
}

/* Draws at the bottom of *area, in at most `most` lines, and cuts those off it. */
static void draw_panel(struct events *events, struct area *area, int most)
{
    if (page_needs_layout(events->panel, *area)) {
        events->uncountable = counter_panel_lay_out(events->panel, events->picks);
    }
    const int height = events->zoom == ZOOM_PANEL ? most : (int)events->panel->starts->len + 1;
    struct area own = area_take_bottom(area, MIN(height, most));
    const struct area rule = area_take_top(&own, 1);
    counter_panel_draw_title(rule, events->picks, events->uncountable);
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
    } else if (events->rows.awaits_verdicts) {
        draw_put(&line, ROLE_ACCENT, "Sorting…");
    } else if (search_note(events->searches[events->kind])) {
        draw_put(&line, ROLE_WARNING, search_note(events->searches[events->kind]));
    } else if (events->searched) {
        picker_describe(events->picker, &line);
    } else {
        draw_put(&line, ROLE_HEADING, "Every core");
    }
}

/* Takes one line from the bottom of *area; at the end of the list, as many as it needs. */
static void draw_offer(const struct events *events, struct area *area)
{
    const struct list *list = &events->rows.list;
    const int whole = paragraph_height(events->offer, area->width - 2);
    const bool is_at_end =
        list->cursor + 1 >= list->count || list->count + (size_t)whole < (size_t)area->height;
    const bool is_whole = whole == 1 || (is_at_end && whole <= area->height / 2);
    struct area lines = area_inset(area_take_bottom(area, is_whole ? whole : 1), 1);
    paragraph_draw(&lines, ROLE_DIM, is_whole ? events->offer : events->brief_offer);
}

static const char *explain_miss(const struct events *events)
{
    if (!events->searched) {
        return "Nothing matches on any core.";
    }
    g_autoptr(GPtrArray) groups =
        group_search_text(events->searched->types[0].core, events->view.query);
    return groups->len > 0 ? "A hardware group matches. Sets lists and searches them: press 6."
                           : "Nothing matches on this core. With c, \"all\" searches every core.";
}

static void draw_rows(struct events *events, struct area area)
{
    const struct area header = area_take_top(&area, area.height >= HEADER_FROM);
    if (events->brief_offer && area.height >= OFFER_FROM) {
        draw_offer(events, &area);
    }
    const bool was_sorting = events->rows.awaits_verdicts;
    events->view.app->is_stale |= !events_list_draw(&events->rows, area, events->picks);
    if (was_sorting && !events->rows.awaits_verdicts) {
        page_invalidate(events->detail, true);
    }
    draw_header(events, header);
    if (events->rows.list.count == 0) {
        paragraph_draw_centered(events->rows.list.body, ROLE_DIM, explain_miss(events));
    }
}

/* An event's detail may need every core, and reading them all at once would hold up a key. */
static void read_some_cores(struct events *events)
{
    if (!events->has_read_cores) {
        events->has_read_cores =
            relations_read_cores(events->picks->machine->catalog, number_now_ns() + READING_NS);
        events->view.app->is_stale |= !events->has_read_cores;
    }
}

static void draw(struct view *view, struct area area)
{
    struct events *events = (struct events *)view;
    follow_picker(events);
    read_some_cores(events);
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
    const struct events_line *line = events_list_current(&events->rows);
    if (!line) {
        return;
    }
    const struct listing item = item_of(events, line);
    if (line->lacks_event ||
        (is_on_fold(events) && events_core_is_picked_for(events->picks, item.core) &&
         picks_verdict(events->picks, item.name, NULL) == VERDICT_IMPOSSIBLE)) {
        app_say(events->view.app, "Pick one of the %u under %s", line->mask_count, line->name);
        events_list_move_to(&events->rows, events_mask_at(&events->rows.lines, line, 0)->name);
        return;
    }
    g_autofree char *name = g_strdup(item.name);
    if (!events_core_is_picked_for(events->picks, item.core)) {
        picker_go_to(events->picker, item.core);
        follow_picker(events);
        show_kind(events, events->kind);
        events_list_move_to(&events->rows, name);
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

static bool act_on_list(struct events *events, const struct key_input *input)
{
    const bool is_taken = events_list_act(&events->rows, input, events->picks);
    if (is_taken) {
        page_invalidate(events->detail, true);
    }
    return is_taken;
}

static bool act(struct view *view, const struct key_input *input)
{
    struct events *events = (struct events *)view;
    follow_picker(events);
    if (input->action == ACTION_PICK) {
        pick(events);
    } else if (input->action == ACTION_ZOOM_IN ||
               (input->action == ACTION_OPEN && !is_on_fold(events))) {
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
               (events->zoom == ZOOM_NONE &&
                (choose_kind(events, input) || act_on_list(events, input)));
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
    return events_table_new(&events->rows, events->picks, picker_host(events->picker));
}

static unsigned situation(const struct view *view)
{
    return is_on_fold((const struct events *)view) ? WHEN_FOLD : 0;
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
    g_free(events->offer);
    g_free(events->brief_offer);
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
                                     .situation = situation,
                                     .subtitle = "What each core can count"};
