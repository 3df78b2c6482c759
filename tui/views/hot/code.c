/* The page with a function's source or assembly. */
#include "base/number.h"
#include "tui/views/hot/hot.h"
#include "tui/widgets/paragraph.h"
#include "tui/widgets/search.h"

#include <inttypes.h>
#include <math.h>

enum {
    OWN,
    TOTAL,
    BAR,
    METRICS,
    POSITION = METRICS + HOT_MOST_METRICS, /* the line's number, or the address */
    CODE,
    LINE, /* of an instruction */
    COLUMN_COUNT
};

enum {
    CODE_LEAST = 24,
    CODE_USUAL = 60,
    /* The heights from which there is room for each. */
    SUBJECT_FROM = 3,
    PROBLEM_FROM = 3,
    LONG_PROBLEM_FROM = 7
};

struct code_page {
    struct hot_page page;
    struct list list;
    struct column columns[COLUMN_COUNT];
    struct code_listing listing;
    /* The function, with the line or the address of the cursor; neither means the hottest. */
    struct code_group at;
    long double total; /* of the function */
    bool must_center;
};

static const struct listing_row *row_at(const struct code_page *code, size_t row)
{
    return listing_row(&code->listing, row);
}

/* What a row costs, to choose the hottest by. */
static bool is_hotter(const struct code_page *code, size_t a, size_t b)
{
    const struct listing_row *first = row_at(code, a), *second = row_at(code, b);
    return first->total != second->total ? first->total > second->total : a < b;
}

static bool is_at(const struct code_page *code, const struct listing_row *row)
{
    const struct code_group *at = &code->at;
    if (code->listing.kind == LISTING_ASSEMBLY && at->address) {
        return row->address == at->address || (row->group && row->group->address == at->address);
    }
    return at->line && row->line == at->line && g_str_equal(row->file, at->file);
}

static void place_cursor(struct code_page *code)
{
    size_t best = 0;
    bool is_found = false;
    for (size_t i = 0; i < code->listing.rows->len; i++) {
        const bool is_there = is_at(code, row_at(code, i));
        if (is_there != is_found ? is_there : is_hotter(code, i, best)) {
            best = i;
            is_found = is_there;
        }
    }
    code->must_center |= best != code->list.cursor;
    list_set_count(&code->list, code->listing.rows->len);
    list_move_to(&code->list, best);
}

static void note_cursor(struct code_page *code)
{
    if (code->list.count > 0) {
        const struct listing_row *row = row_at(code, code->list.cursor);
        code->at.file = hot_keep(code->page.hot, row->file);
        code->at.line = row->line;
        code->at.address = row->address;
    }
}

static void choose_columns(struct code_page *code)
{
    const struct code_listing *listing = &code->listing;
    const bool is_source = listing->kind == LISTING_SOURCE;
    uint64_t largest = 1;
    for (guint i = 0; i < listing->rows->len; i++) {
        largest = MAX(largest, is_source ? row_at(code, i)->line : row_at(code, i)->address);
    }
    const int digits = (int)(is_source ? log10((double)largest) : log2((double)largest) / 4) + 1;
    const bool has_totals = code->page.result->has_callers;
    struct column *columns = code->columns;
    columns[OWN] = (struct column){"own", HOT_SHARE_WIDTH, 0, ALIGN_RIGHT, has_totals, false};
    columns[TOTAL] =
        (struct column){"total", has_totals ? HOT_SHARE_WIDTH : 0, 0, ALIGN_RIGHT, 0, false};
    columns[BAR] = (struct column){"", 4, 4, ALIGN_LEFT, 3, false};
    hot_metric_columns(code->page.hot, code->page.result->ranking, columns + METRICS);
    columns[POSITION] = (struct column){
        is_source ? "line" : "addr", MAX(digits, 4), 0, ALIGN_RIGHT, !is_source, false};
    columns[CODE] = (struct column){"", CODE_LEAST, is_source ? 400 : 80, ALIGN_LEFT, 0, false};
    columns[LINE] = (struct column){"line", is_source ? 0 : 5, 0, ALIGN_RIGHT, 4, false};
}

static void refill(struct code_page *code)
{
    listing_fill(&code->listing, code->page.result->ranking,
                 code->at.line || code->at.address ? &code->at : NULL);
    choose_columns(code);
    place_cursor(code);
    /* Beside the calls it keeps to the hottest line, but the cursor must not run from its user. */
    if (!code->list.cursorless && !listing_is_waiting(&code->listing)) {
        note_cursor(code);
    }
}

static void follow(struct hot_page *page)
{
    struct code_page *code = (struct code_page *)page;
    struct hot_query query = page->query;
    query.key = code->listing.kind == LISTING_SOURCE ? KEY_OF_LINE : KEY_OF_ADDRESS;
    query.function = code->at.place;
    struct hot_result *old = NULL;
    if (hot_page_follow(page, query, &old)) {
        code->total = hot_function_total(page->hot, page->result);
        refill(code);
        hot_result_unref(old);
    }
}

static bool is_heading(size_t row, void *context)
{
    return row_at(context, row)->is_heading;
}

static bool matches(const struct code_page *code, size_t row)
{
    const char *search = code->page.hot->view.query;
    return *search && !code->list.cursorless &&
           search_matches(search, (const char *[]){row_at(code, row)->text, NULL});
}

static void draw_costs(const struct code_page *code, const struct listing_row *entry,
                       struct area line)
{
    const struct list *list = &code->list;
    const struct ranking *ranking = code->page.result->ranking;
    char text[NUMBER_SIZE];
    list_draw_cell(list, line, OWN, entry->own > 0 ? ROLE_VALUE : ROLE_DIM,
                   hot_label_share(text, entry->own, code->total));
    list_draw_cell(list, line, TOTAL, ROLE_TEXT, hot_label_share(text, entry->total, code->total));
    hot_draw_bar(list_cell(list, line, BAR), entry->own, entry->total, code->listing.peak);
    for (size_t i = 0; i < MIN(ranking->metric_count, HOT_MOST_METRICS); i++) {
        list_draw_cell(list, line, METRICS + i, ROLE_VALUE,
                       hot_label_metric(text, ranking, entry->group, i));
    }
}

static void draw_row(const struct list *list, size_t row, struct area line, void *context)
{
    const struct code_page *code = context;
    const struct listing_row *entry = row_at(code, row);
    if (entry->is_heading) {
        draw_text(line, ROLE_HEADING, entry->text);
        return;
    }
    if (entry->group) {
        draw_costs(code, entry, line);
    }
    char number[NUMBER_SIZE], address[NUMBER_SIZE];
    g_snprintf(number, sizeof number, "%.0u", entry->line);
    g_snprintf(address, sizeof address, "%.0" PRIx64, entry->address);
    list_draw_cell(list, line, POSITION, ROLE_DIM,
                   code->listing.kind == LISTING_SOURCE ? number : address);
    list_draw_cell(list, line, LINE, ROLE_DIM, number);
    list_draw_cell(list, line, CODE,
                   matches(code, row) ? ROLE_ACCENT
                   : entry->group     ? ROLE_VALUE
                                      : ROLE_TEXT,
                   entry->text);
}

static void draw_subject(const struct code_page *code, struct area line)
{
    char share[NUMBER_SIZE];
    const char *file = code->list.count > 0 ? row_at(code, code->list.cursor)->file : "";
    const char *place = code->listing.kind == LISTING_SOURCE && *file ? file : code->at.object;
    g_autofree char *name = hot_shorten(code->at.symbol, line.width / 2 - HOT_SHARE_WIDTH);
    g_autofree char *title =
        g_strdup_printf("%s · shares of its %s · %s", name,
                        hot_label_share(share, code->total, code->page.result->ranking->total),
                        draw_width(place) > line.width / 4 ? place_short_name(place) : place);
    draw_rule(line, title);
}

static void draw(struct hot_page *page, struct area area)
{
    struct code_page *code = (struct code_page *)page;
    struct code_listing *listing = &code->listing;
    if (listing_is_waiting(listing) && listing_wait(listing)) {
        code->must_center = true;
        refill(code);
    }
    page->hot->view.app->is_stale |= listing_is_waiting(listing);
    if (listing->rows->len == 0) {
        g_autofree char *text =
            g_strdup_printf("%s has no part in this. Esc goes back.", code->at.symbol);
        paragraph_draw_centered(area, ROLE_DIM, text);
        return;
    }
    draw_subject(code, area_take_top(&area, area.height >= SUBJECT_FROM));
    if (listing->problem->len > 0 && area.height >= PROBLEM_FROM) {
        hot_draw_note(&area, ROLE_WARNING, listing->problem->str,
                      area.height >= LONG_PROBLEM_FROM ? 3 : 1);
    }
    if (code->must_center || code->list.cursorless) {
        const size_t above = (size_t)MAX(area.height - 2, 0) / 2;
        code->list.top = code->list.cursor - MIN(code->list.cursor, above);
        code->must_center = false;
    }
    code->columns[CODE].width = CLAMP(area.width / 2, CODE_LEAST, CODE_USUAL);
    list_draw(&code->list, area);
}

/* To the next match of the search, or without one to the next row in the order of cost. */
static void go_on(struct code_page *code, bool forward)
{
    const size_t count = code->list.count, from = code->list.cursor;
    size_t best = count;
    for (size_t step = 1; step < count; step++) {
        const size_t row = (forward ? from + step : from + count - step) % count;
        if (*code->page.hot->view.query) {
            best = best == count && matches(code, row) ? row : best;
        } else if (row_at(code, row)->group &&
                   (!row_at(code, from)->group || is_hotter(code, from, row) == forward) &&
                   (best == count || is_hotter(code, row, best) == forward)) {
            best = row;
        }
    }
    if (best < count) {
        list_move_to(&code->list, best);
        code->must_center = true;
    }
}

static bool act(struct hot_page *page, const struct key_input *input)
{
    struct code_page *code = (struct code_page *)page;
    const enum action action = input->action;
    const bool is_source = code->listing.kind == LISTING_SOURCE;
    if (action == ACTION_OPEN || action == ACTION_SOURCE || action == ACTION_ASSEMBLY) {
        const bool is_elsewhere =
            !is_source && code->list.count > 0 && !*row_at(code, code->list.cursor)->text;
        const bool to_source =
            action == ACTION_OPEN ? !is_source && !is_elsewhere : action == ACTION_SOURCE;
        hot_replace(page->hot, hot_code_new(page->hot, page->query, &code->at,
                                            to_source ? LISTING_SOURCE : LISTING_ASSEMBLY));
        return true;
    }
    if (action == ACTION_NEXT || action == ACTION_PREVIOUS) {
        go_on(code, action == ACTION_NEXT);
    } else if (list_act(&code->list, input) == LIST_IGNORED) {
        return false;
    }
    note_cursor(code);
    return true;
}

static void search(struct hot_page *page)
{
    struct code_page *code = (struct code_page *)page;
    if (*page->hot->view.query && code->list.count > 0 && !matches(code, code->list.cursor)) {
        go_on(code, true);
        note_cursor(code);
    }
}

static const struct code_group *chosen(struct hot_page *page)
{
    return &((struct code_page *)page)->at;
}

static struct table *make_table(struct hot_page *page)
{
    const struct code_page *code = (struct code_page *)page;
    const long double all = page->result->ranking->total;
    struct table *table = table_new((const char *const[]){"share", "samples", "total", "file",
                                                          "line", "address", "code", NULL});
    for (guint i = 0; i < code->listing.rows->len; i++) {
        const struct listing_row *row = row_at(code, i);
        char address[NUMBER_SIZE];
        g_snprintf(address, sizeof address, "%#" PRIx64, row->address);
        if (!row->is_heading) {
            table_add(table, cell_number(row->own / all));
            table_add(table, cell_number(row->samples));
            table_add(table, cell_number(row->total / all));
            table_add(table, cell_text(row->file));
            table_add(table, row->line ? cell_number(row->line) : cell_text(NULL));
            table_add(table, cell_text(row->address ? address : NULL));
            table_add(table, cell_text(row->text));
        }
    }
    return table;
}

static void free_page(struct hot_page *page)
{
    listing_clear(&((struct code_page *)page)->listing);
    g_free(page);
}

struct hot_page *hot_code_new(struct hot *hot, struct hot_query query,
                              const struct code_group *function, enum listing_kind kind)
{
    static const struct hot_page_ops ops[] = {
        [LISTING_SOURCE] = {WHEN_SOURCE | WHEN_CODE, follow, draw, act, search, chosen, make_table,
                            free_page},
        [LISTING_ASSEMBLY] = {WHEN_ASSEMBLY | WHEN_CODE, follow, draw, act, search, chosen,
                              make_table, free_page}};
    struct code_page *code = g_new(struct code_page, 1);
    query.key = KEY_OF_FUNCTION;
    *code = (struct code_page){.page = {&ops[kind], hot, query, .list = &code->list},
                               .list = {.draw_row = draw_row,
                                        .is_heading = is_heading,
                                        .context = code,
                                        .columns = code->columns,
                                        .column_count = COLUMN_COUNT},
                               .at = hot_keep_group(hot, function),
                               .must_center = true};
    listing_init(&code->listing, kind);
    return &code->page;
}
