/* The page that ranks functions, lines, objects, threads or names. */
#include "base/number.h"
#include "tui/views/hot/hot.h"
#include "tui/widgets/paragraph.h"

#include <math.h>
#include <string.h>

enum {
    OWN,
    BASELINE,
    CHANGE,
    VERDICT,
    TOTAL,
    BAR,
    SAMPLES,
    METRICS,
    NAME = METRICS + HOT_MOST_METRICS,
    PLACE, /* the object, the line or the thread's id */
    COLUMN_COUNT
};

enum {
    NAME_LEAST = 18,
    NAME_USUAL = 30,
    DETAIL_FROM = 11 /* the height from which there is room for it */
};

struct table_page {
    struct hot_page page;
    struct list list;
    struct column columns[COLUMN_COUNT];
    GArray *shown; /* struct shown_group */
};

struct shown_group {
    const struct code_group *group;
    bool is_gone; /* only the baseline has it */
    size_t row;   /* in the ranking that has it */
    double order; /* what a column of numbers is sorted by */
};

static const struct shown_group *shown_at(const struct table_page *table, size_t row)
{
    return &g_array_index(table->shown, struct shown_group, row);
}

static const char *name_of(const struct code_group *group)
{
    return group->key == KEY_OF_OBJECT ? place_short_name(group->object)
           : *group->name              ? group->name
                                       : group->symbol;
}

static double order_of(const struct table_page *table, const struct code_group *group, bool is_gone)
{
    const struct ranking *ranking = table->page.result->ranking;
    const size_t column = table->list.sort_column;
    if (column >= BASELINE && column <= VERDICT) {
        const struct group_change *change = hot_change_of(table->page.result, group);
        const double rise = change ? (double)(change->numbers[1] - change->numbers[0]) : 0;
        return !change              ? NAN
               : column == BASELINE ? (double)change->numbers[0]
               : column == CHANGE   ? rise
                                    : abs(hot_change_sign(change)) + fabs(rise);
    }
    if (is_gone && column < NAME) {
        return NAN;
    }
    if (column >= METRICS && column < METRICS + MIN(ranking->metric_count, HOT_MOST_METRICS)) {
        return (double)ranking_value(ranking, group, column - METRICS).number;
    }
    return (double)(column == TOTAL     ? group->total
                    : column == SAMPLES ? group->samples
                    : column == PLACE   ? group->line + (unsigned)group->tid
                                        : group->own);
}

static int compare(gconstpointer first, gconstpointer second, gpointer context)
{
    const struct shown_group *a = first, *b = second;
    const struct list *list = context;
    if (isnan(a->order) || isnan(b->order)) {
        return !!isnan(a->order) - !!isnan(b->order);
    }
    int order = 0;
    if (list->sort_column == NAME) {
        order = g_ascii_strcasecmp(name_of(a->group), name_of(b->group));
    } else if (list->sort_column == PLACE) {
        const bool is_line = a->group->key == KEY_OF_LINE;
        order = strcmp(place_short_name(is_line ? a->group->file : a->group->object),
                       place_short_name(is_line ? b->group->file : b->group->object));
    }
    order = order ? order : (a->order > b->order) - (a->order < b->order);
    return list->descending ? -order : order;
}

static void show(struct table_page *table, const struct ranking *ranking, size_t row, bool is_gone)
{
    const struct code_group *group = ranking->groups[row];
    const char *search = table->page.hot->view.query;
    if ((!table->page.object || g_str_equal(group->object, table->page.object)) &&
        (!*search || hot_matches(search, group))) {
        const struct shown_group shown = {group, is_gone, row, order_of(table, group, is_gone)};
        g_array_append_val(table->shown, shown);
    }
}

/* Filters and sorts. The cursor goes to the group that equals `kept`, unless that is NULL. */
static void arrange(struct table_page *table, const struct code_group *kept)
{
    const struct hot_result *result = table->page.result;
    g_array_set_size(table->shown, 0);
    for (size_t i = 0; i < result->ranking->table.row_count; i++) {
        show(table, result->ranking, i, false);
    }
    for (size_t i = 0; result->baseline && i < result->baseline->ranking->table.row_count; i++) {
        const struct ranking *before = result->baseline->ranking;
        const struct group_change *change = hot_change_of(result, before->groups[i]);
        if (change && !(change->groups[1] && change->groups[1]->total > 0)) {
            show(table, before, i, true);
        }
    }
    if (table->list.sort_column != OWN || !table->list.descending) {
        g_array_sort_with_data(table->shown, compare, &table->list);
    }
    list_set_count(&table->list, table->shown->len);
    for (size_t row = 0; kept && row < table->shown->len; row++) {
        if (code_group_equal(shown_at(table, row)->group, kept)) {
            list_move_to(&table->list, row);
            break;
        }
    }
}

static void choose_columns(struct table_page *table)
{
    const struct hot_result *result = table->page.result;
    const enum profile_key key = result->query.key;
    struct column *columns = table->columns;
    const bool is_sampled = !table->page.hot->view.app->watch->source->profile;
    const int total_width = result->has_callers ? HOT_SHARE_WIDTH : 0;
    columns[OWN] = (struct column){"own", HOT_SHARE_WIDTH, 0, ALIGN_RIGHT, 0, true};
    const bool compares = result->changes != NULL;
    columns[BASELINE] = (struct column){"baseline", compares ? 8 : 0, 0, ALIGN_RIGHT, 2, true};
    columns[CHANGE] = (struct column){"change", compares ? 8 : 0, 0, ALIGN_RIGHT, 0, true};
    columns[VERDICT] = (struct column){"verdict", compares ? 7 : 0, 0, ALIGN_LEFT, 1, true};
    columns[TOTAL] = (struct column){"total", total_width, 0, ALIGN_RIGHT, compares ? 3 : 1, true};
    columns[BAR] = (struct column){"", 6, 12, ALIGN_LEFT, 3, true};
    columns[SAMPLES] =
        (struct column){is_sampled ? "samples" : "count", 8, 0, ALIGN_RIGHT, 5, true};
    hot_metric_columns(table->page.hot, result->ranking, columns + METRICS);
    columns[NAME] = (struct column){key == KEY_OF_LINE ? "function" : profile_key_name(key),
                                    NAME_LEAST,
                                    100,
                                    ALIGN_LEFT,
                                    0,
                                    false};
    columns[PLACE] = key == KEY_OF_FUNCTION
                         ? (struct column){"object", 10, 24, ALIGN_LEFT, 4, false}
                     : key == KEY_OF_LINE   ? (struct column){"line", 16, 36, ALIGN_LEFT, 0, false}
                     : key == KEY_OF_THREAD ? (struct column){"tid", 7, 0, ALIGN_RIGHT, 0, false}
                                            : (struct column){.title = ""};
}

static const struct code_group *chosen(struct hot_page *page)
{
    const struct table_page *table = (struct table_page *)page;
    return table->shown->len > 0 ? shown_at(table, table->list.cursor)->group : NULL;
}

static void follow(struct hot_page *page)
{
    struct table_page *table = (struct table_page *)page;
    struct hot_result *old = NULL;
    if (hot_page_follow(page, page->query, &old)) {
        choose_columns(table);
        if (table->columns[table->list.sort_column].width == 0) {
            table->list.sort_column = OWN;
            table->list.descending = true;
        }
        arrange(table, table->list.cursor > 0 ? chosen(page) : NULL);
        hot_result_unref(old);
    }
}

static void draw_place(const struct list *list, struct area line, const struct code_group *group)
{
    char number[NUMBER_SIZE];
    number_print_count(number, group->line + (unsigned)group->tid);
    if (group->line) {
        /* The file's name is cut short, never the number. */
        struct area cell = list_cell(list, line, PLACE);
        const struct area name = area_columns(cell, 0, cell.width - draw_width(number) - 1);
        area_take_left(&cell,
                       draw_aligned(name, ALIGN_LEFT, ROLE_TEXT, place_short_name(group->file)));
        draw_format(&cell, ROLE_TEXT, ":%s", number);
    } else {
        list_draw_cell(list, line, PLACE, ROLE_DIM,
                       group->tid ? number
                       : group->key == KEY_OF_LINE
                           ? "no line"
                           : place_short_name(*group->file ? group->file : group->object));
    }
}

static void draw_change(const struct list *list, struct area line,
                        const struct group_change *change)
{
    char text[NUMBER_SIZE];
    const int sign = hot_change_sign(change);
    const enum role role = sign > 0 ? ROLE_WARNING : sign < 0 ? ROLE_GOOD : ROLE_DIM;
    list_draw_cell(list, line, BASELINE, ROLE_TEXT, hot_label_share(text, change->numbers[0], 1));
    /* Without room for the verdict, it takes the place of a number that may be chance. */
    list_draw_cell(list, line, CHANGE, role,
                   sign || list->spans[VERDICT].width ? hot_label_change(text, change)
                                                      : hot_label_verdict(change));
    list_draw_cell(list, line, VERDICT, role, hot_label_verdict(change));
}

static void draw_row(const struct list *list, size_t row, struct area line, void *context)
{
    const struct table_page *table = context;
    const struct ranking *ranking = table->page.result->ranking;
    const struct code_group *group = shown_at(table, row)->group;
    const struct group_change *change = hot_change_of(table->page.result, group);
    hot_draw_name(list_cell(list, line, NAME), hot_name_role(group), name_of(group));
    draw_place(list, line, group);
    if (change) {
        draw_change(list, line, change);
    }
    if (shown_at(table, row)->is_gone) {
        list_draw_cell(list, line, OWN, ROLE_DIM, "gone");
        return;
    }
    char text[NUMBER_SIZE];
    list_draw_cell(list, line, OWN, group->own > 0 ? ROLE_VALUE : ROLE_DIM,
                   hot_label_share(text, group->own, ranking->total));
    list_draw_cell(list, line, TOTAL, ROLE_TEXT,
                   hot_label_share(text, group->total, ranking->total));
    hot_draw_bar(list_cell(list, line, BAR), group->own, group->total, ranking->total);
    list_draw_cell(list, line, SAMPLES, ROLE_DIM, hot_label_count(text, group->samples));
    for (size_t i = 0; i < MIN(ranking->metric_count, HOT_MOST_METRICS); i++) {
        list_draw_cell(list, line, METRICS + i, ROLE_VALUE,
                       hot_label_metric(text, ranking, group, i));
    }
}

static void draw_detail(const struct ranking *ranking, const struct shown_group *shown,
                        struct area *area)
{
    const struct code_group *group = shown->group;
    g_autofree char *description = hot_describe(group);
    g_autoptr(GString) text = g_string_new(description);
    const char *reason =
        ranking->metric_count && !shown->is_gone ? ranking_value(ranking, group, 0).reason : NULL;
    if (reason) {
        g_string_append_printf(text, " · no %s: %s", ranking->metrics[0].name, reason);
    }
    struct area place = area_inset(area_take_bottom(area, 2), 1);
    paragraph_draw(&place, ROLE_DIM, text->str);
    draw_rule(area_take_bottom(area, 1), "");
}

static void draw(struct hot_page *page, struct area area)
{
    struct table_page *table = (struct table_page *)page;
    if (area.height >= DETAIL_FROM && chosen(page)) {
        draw_detail(page->result->ranking, shown_at(table, table->list.cursor), &area);
    }
    table->columns[NAME].width = CLAMP(area.width * 3 / 8, NAME_LEAST, NAME_USUAL);
    list_draw(&table->list, area);
    if (table->shown->len == 0) {
        paragraph_draw_centered(table->list.body, ROLE_DIM,
                                *page->hot->view.query ? "Nothing matches the search."
                                                       : "This object did not cause the event.");
    }
}

static void search(struct hot_page *page)
{
    arrange((struct table_page *)page, NULL);
    list_move_to(page->list, 0);
}

static bool act(struct hot_page *page, const struct key_input *input)
{
    if (input->action == ACTION_SCOPE_KIND) {
        hot_page_regroup(page);
        page->list->sort_column = OWN;
        page->list->descending = true;
        list_move_to(page->list, 0);
        return true;
    }
    const enum list_result result = list_act(page->list, input);
    if (result == LIST_SORTED) {
        search(page);
    }
    return result != LIST_IGNORED;
}

static struct cell cell_of(const struct hot_result *result, const struct shown_group *shown,
                           size_t column)
{
    const struct ranking *ranking = (shown->is_gone ? result->baseline : result)->ranking;
    if (shown->is_gone && column >= ranking->fixed_count) {
        return cell_text(NULL);
    }
    const enum ranking_column kind = shown->is_gone ? ranking->columns[column] : RANKING_SYMBOL;
    return kind == RANKING_SHARE || kind == RANKING_SAMPLES || kind == RANKING_TOTAL
               ? cell_number(0)
               : ranking->table.cell(&ranking->table, shown->row, column);
}

static struct table *make_table(struct hot_page *page)
{
    const struct table_page *table = (struct table_page *)page;
    const struct table *all = &page->result->ranking->table;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)all->columns);
    if (page->result->changes) {
        g_strv_builder_add_many(builder, "baseline", "verdict", NULL);
    }
    g_auto(GStrv) columns = g_strv_builder_end(builder);
    struct table *rows = table_new((const char *const *)columns);
    for (size_t row = 0; row < table->shown->len; row++) {
        for (size_t column = 0; column < all->column_count; column++) {
            table_add(rows, cell_of(page->result, shown_at(table, row), column));
        }
        const struct group_change *change =
            hot_change_of(page->result, shown_at(table, row)->group);
        if (page->result->changes) {
            table_add(rows, cell_number(change ? change->numbers[0] : 0));
            table_add(rows, cell_text(change ? hot_label_verdict(change) : NULL));
        }
    }
    return rows;
}

static void free_page(struct hot_page *page)
{
    g_array_unref(((struct table_page *)page)->shown);
    g_free(page);
}

struct hot_page *hot_table_new(struct hot *hot, struct hot_query query, const char *object)
{
    static const struct hot_page_ops ops = {
        WHEN_RANKED | WHEN_GROUPED, follow, draw, act, search, chosen, make_table, free_page};
    struct table_page *table = g_new(struct table_page, 1);
    *table = (struct table_page){.page = {&ops, hot, query, object, .list = &table->list},
                                 .list = {.draw_row = draw_row,
                                          .context = table,
                                          .columns = table->columns,
                                          .sortable = true,
                                          .descending = true,
                                          .column_count = COLUMN_COUNT},
                                 .shown = g_array_new(false, false, sizeof(struct shown_group))};
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        table->columns[i].title = "";
    }
    return &table->page;
}
