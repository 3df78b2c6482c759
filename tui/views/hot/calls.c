/* The page of one function: its callers and callees, and beside them its source. */
#include "base/number.h"
#include "tui/views/hot/hot.h"
#include "tui/widgets/paragraph.h"

enum {
    SHARE,
    PART,
    BAR,
    NAME,
    OBJECT,
    COLUMN_COUNT
};

enum {
    /* The sizes from which the source has room beside the calls, and below them. */
    BESIDE_FROM = 150,
    BELOW_FROM = 15
};

static const struct column columns[COLUMN_COUNT] = {
    [SHARE] = {"of all", HOT_SHARE_WIDTH, 0, ALIGN_RIGHT, 0, false},
    [PART] = {"of this", HOT_SHARE_WIDTH, 0, ALIGN_RIGHT, 1, false},
    [BAR] = {"", 6, 8, ALIGN_LEFT, 2, false},
    [NAME] = {"function", 20, 100, ALIGN_LEFT, 0, false},
    [OBJECT] = {"object", 10, 14, ALIGN_LEFT, 3, false},
};

enum call_line_kind {
    CALL_LINE_FUNCTION, /* the one that the page is about */
    CALL_LINE_CALLER,
    CALL_LINE_OWN, /* its own code, which with the callees makes its total */
    CALL_LINE_CALLEE,
    CALL_LINE_HEADING
};

struct call_line {
    enum call_line_kind kind;
    const struct code_group *group;
    long double count;
    const char *heading;
};

struct calls_page {
    struct hot_page page;
    struct list list;
    struct code_group function;
    const struct code_group *group; /* its equal in the result, or NULL */
    GArray *calls[2];               /* by enum call_direction */
    GArray *lines;
    enum call_line_kind first_kind; /* of the line on which the cursor starts */
    struct hot_page *source;
};

static const struct call_line *line_at(const struct calls_page *calls, size_t row)
{
    return &g_array_index(calls->lines, struct call_line, row);
}

static void add_line(struct calls_page *calls, struct call_line line)
{
    g_array_append_val(calls->lines, line);
}

static void add_calls(struct calls_page *calls, enum call_direction direction)
{
    const GArray *found = calls->calls[direction];
    for (guint i = 0; i < found->len; i++) {
        const struct call *call = &g_array_index(found, struct call, i);
        if (hot_matches(calls->page.hot->view.query, call->other)) {
            add_line(calls,
                     (struct call_line){direction == CALLERS ? CALL_LINE_CALLER : CALL_LINE_CALLEE,
                                        call->other, call->total, NULL});
        }
    }
}

/* The cursor goes to the line that is like `kept`, or to the first of its kind if that has no
 * group. */
static void arrange(struct calls_page *calls, struct call_line kept)
{
    const struct code_group *group = calls->group;
    g_array_set_size(calls->lines, 0);
    if (group) {
        add_line(calls, (struct call_line){CALL_LINE_FUNCTION, group, group->total, NULL});
        add_line(calls,
                 (struct call_line){CALL_LINE_HEADING,
                                    .heading = calls->calls[CALLERS]->len > 0 ? "Called by"
                                               : calls->page.result->has_callers
                                                   ? "No callers: it is where stacks begin"
                                                   : "Callers are not known: there are no stacks"});
        add_calls(calls, CALLERS);
        if (calls->calls[CALLEES]->len > 0) {
            add_line(calls, (struct call_line){CALL_LINE_HEADING, .heading = "Calls"});
            add_calls(calls, CALLEES);
        }
        if (calls->calls[CALLEES]->len > 0 && group->own > 0) {
            add_line(calls, (struct call_line){CALL_LINE_OWN, group, group->own, NULL});
        }
    }
    calls->list.cursor = 0;
    list_set_count(&calls->list, calls->lines->len);
    for (guint i = 0; i < calls->lines->len; i++) {
        const struct call_line *line = line_at(calls, i);
        if (line->kind == kept.kind && (!kept.group || code_group_equal(line->group, kept.group))) {
            list_move_to(&calls->list, i);
            break;
        }
    }
}

static void drop_calls(struct calls_page *calls)
{
    g_clear_pointer(&calls->calls[CALLERS], g_array_unref);
    g_clear_pointer(&calls->calls[CALLEES], g_array_unref);
}

static void follow(struct hot_page *page)
{
    struct calls_page *calls = (struct calls_page *)page;
    struct hot_result *old = NULL;
    if (!hot_page_follow(page, page->query, &old)) {
        return;
    }
    drop_calls(calls);
    calls->group = hot_result_find(page->result, &calls->function);
    if (calls->group && calls->group->total > 0) {
        calls->calls[CALLERS] = call_tree_calls(page->result->ranking->tree, calls->group, CALLERS);
        calls->calls[CALLEES] = call_tree_calls(page->result->ranking->tree, calls->group, CALLEES);
    } else {
        calls->group = NULL;
    }
    arrange(calls, calls->lines->len > 0 ? *line_at(calls, calls->list.cursor)
                                         : (struct call_line){.kind = calls->first_kind});
    hot_result_unref(old);
}

static bool is_heading(size_t row, void *context)
{
    return line_at(context, row)->kind == CALL_LINE_HEADING;
}

static void draw_row(const struct list *list, size_t row, struct area line, void *context)
{
    const struct calls_page *calls = context;
    const struct call_line *entry = line_at(calls, row);
    if (entry->kind == CALL_LINE_HEADING) {
        draw_text(line, ROLE_HEADING, entry->heading);
        return;
    }
    char text[NUMBER_SIZE];
    const long double whole = calls->group->total;
    list_draw_cell(list, line, SHARE, ROLE_VALUE,
                   hot_label_share(text, entry->count, calls->page.result->ranking->total));
    list_draw_cell(list, line, PART, ROLE_TEXT, hot_label_share(text, entry->count, whole));
    const bool is_function = entry->kind == CALL_LINE_FUNCTION;
    hot_draw_bar(list_cell(list, line, BAR), is_function ? entry->group->own : entry->count,
                 entry->count, whole);
    if (entry->kind == CALL_LINE_OWN) {
        list_draw_cell(list, line, NAME, ROLE_DIM, "its own code");
    } else {
        hot_draw_name(list_cell(list, line, NAME),
                      is_function ? ROLE_VALUE : hot_name_role(entry->group), entry->group->symbol);
        list_draw_cell(list, line, OBJECT, ROLE_DIM, place_short_name(entry->group->object));
    }
}

static void draw(struct hot_page *page, struct area area)
{
    struct calls_page *calls = (struct calls_page *)page;
    if (!calls->group) {
        g_autofree char *text =
            g_strdup_printf("%s has no part in this. Esc goes back.", calls->function.symbol);
        paragraph_draw_centered(area, ROLE_DIM, text);
        return;
    }
    struct area source = {0};
    if (area.width >= BESIDE_FROM) {
        source = area_take_right(&area, area.width * 11 / 20);
        draw_fill(area_take_left(&source, 1), ROLE_BORDER, L'│');
    } else if (area.height >= BELOW_FROM) {
        const int needed = (int)MIN(calls->lines->len + 1, (guint)area.height * 3 / 5);
        source = area_take_bottom(&area, area.height - needed);
    }
    list_draw(&calls->list, area);
    if (!area_is_empty(source)) {
        calls->source->ops->follow(calls->source);
        calls->source->ops->draw(calls->source, source);
    }
}

static const struct code_group *chosen(struct hot_page *page)
{
    const struct calls_page *calls = (struct calls_page *)page;
    return calls->group ? line_at(calls, calls->list.cursor)->group : NULL;
}

static bool act(struct hot_page *page, const struct key_input *input)
{
    const struct calls_page *calls = (struct calls_page *)page;
    if (input->action != ACTION_OPEN || !calls->group) {
        return false;
    }
    const struct call_line *line = line_at(calls, calls->list.cursor);
    if (line->kind == CALL_LINE_FUNCTION || line->kind == CALL_LINE_OWN) {
        hot_push(page->hot, hot_code_new(page->hot, page->query, line->group, LISTING_SOURCE));
    } else {
        /* Enter again then goes on in the same direction, along the largest calls. */
        struct hot_page *next = hot_calls_new(page->hot, page->query, line->group);
        ((struct calls_page *)next)->first_kind = line->kind;
        hot_push(page->hot, next);
    }
    return true;
}

static void search(struct hot_page *page)
{
    struct calls_page *calls = (struct calls_page *)page;
    arrange(calls, (struct call_line){.kind = CALL_LINE_FUNCTION});
    list_move_to(&calls->list, *page->hot->view.query ? 1 : 0);
}

static struct table *make_table(struct hot_page *page)
{
    static const char *const relations[] = {"function", "caller", "own", "callee"};
    const struct calls_page *calls = (struct calls_page *)page;
    struct table *table =
        table_new((const char *const[]){"relation", "share", "count", "symbol", "object", NULL});
    for (guint i = 0; i < calls->lines->len; i++) {
        const struct call_line *line = line_at(calls, i);
        if (line->kind != CALL_LINE_HEADING) {
            table_add(table, cell_text(relations[line->kind]));
            table_add(table, cell_number(line->count / page->result->ranking->total));
            table_add(table, cell_number(line->count));
            table_add(table, cell_text(line->group->symbol));
            table_add(table, cell_text(line->group->object));
        }
    }
    return table;
}

static void free_page(struct hot_page *page)
{
    struct calls_page *calls = (struct calls_page *)page;
    drop_calls(calls);
    g_array_unref(calls->lines);
    hot_page_free(calls->source);
    g_free(calls);
}

struct hot_page *hot_calls_new(struct hot *hot, struct hot_query query,
                               const struct code_group *function)
{
    static const struct hot_page_ops ops = {WHEN_CALLS, follow, draw,       act,
                                            search,     chosen, make_table, free_page};
    struct calls_page *calls = g_new(struct calls_page, 1);
    *calls = (struct calls_page){.page = {&ops, hot, query, .list = &calls->list},
                                 .list = {.draw_row = draw_row,
                                          .is_heading = is_heading,
                                          .context = calls,
                                          .columns = columns,
                                          .column_count = COLUMN_COUNT},
                                 .function = hot_function_of(hot, function),
                                 .lines = g_array_new(false, false, sizeof(struct call_line))};
    calls->source = hot_code_new(hot, query, &calls->function, LISTING_SOURCE);
    calls->source->list->cursorless = true;
    return &calls->page;
}
