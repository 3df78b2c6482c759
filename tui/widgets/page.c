#include "tui/widgets/page.h"

#include "tui/widgets/paragraph.h"

enum {
    STALE = -1,
    HINT_FROM = 76
};

struct piece {
    int x, width;
    enum role role;
    const char *text;
};

static void draw_page_line(const struct list *list, size_t row, struct area line, void *context)
{
    const struct page *page = context;
    const guint end =
        row + 1 < list->count ? g_array_index(page->starts, guint, row + 1) : page->pieces->len;
    for (guint i = g_array_index(page->starts, guint, row); i < end; i++) {
        const struct piece *piece = &g_array_index(page->pieces, struct piece, i);
        draw_text(area_columns(line, piece->x, piece->width), piece->role, piece->text);
    }
}

struct page *page_new(void)
{
    struct page *page = g_new(struct page, 1);
    *page = (struct page){.list = {.draw_row = draw_page_line, .context = page, .cursorless = true},
                          .width = STALE,
                          .pieces = g_array_new(false, false, sizeof(struct piece)),
                          .starts = g_array_new(false, false, sizeof(guint)),
                          .texts = g_string_chunk_new(1024)};
    return page;
}

void page_free(struct page *page)
{
    g_array_unref(page->pieces);
    g_array_unref(page->starts);
    g_string_chunk_free(page->texts);
    g_free(page);
}

bool page_needs_layout(struct page *page, struct area area)
{
    const int width = MAX(area_inset(area, 1).width, 1);
    if (width == page->width) {
        return false;
    }
    page->width = width;
    g_array_set_size(page->pieces, 0);
    g_array_set_size(page->starts, 0);
    g_string_chunk_clear(page->texts);
    return true;
}

void page_invalidate(struct page *page, bool rewinds)
{
    page->width = STALE;
    page->list.top = rewinds ? 0 : page->list.top;
}

void page_follow_cursor(struct page *page, const struct list *list)
{
    if (page->cursor != list->cursor) {
        page->cursor = list->cursor;
        page_invalidate(page, true);
    }
}

void page_add_line(struct page *page)
{
    g_array_append_val(page->starts, page->pieces->len);
}

void page_put(struct page *page, int x, int width, enum role role, const char *text)
{
    g_assert(page->starts->len > 0);
    const struct piece piece = {x, width, role, g_string_chunk_insert(page->texts, text)};
    g_array_append_val(page->pieces, piece);
}

void page_add_paragraph(struct page *page, const char *label, int indent, enum role role,
                        const char *text)
{
    indent = MIN(indent, page->width / 2);
    for (; *text; label = NULL) {
        const char *start = text;
        g_autofree char *line = g_strndup(start, paragraph_take_line(&text, page->width - indent));
        page_add_line(page);
        if (label) {
            page_put(page, 0, indent - 1, ROLE_DIM, label);
        }
        page_put(page, indent, page->width - indent, role, line);
    }
}

void page_draw(struct page *page, struct area area)
{
    list_set_count(&page->list, page->starts->len);
    list_draw(&page->list, area);
}

void page_draw_hint(struct area rule, const char *hint)
{
    if (rule.width >= HINT_FROM) {
        draw_aligned(area_inset(rule, 1), ALIGN_RIGHT, ROLE_DIM, hint);
    }
}

bool page_act(struct page *page, const struct key_input *input)
{
    return input->action != ACTION_CLICK && list_act(&page->list, input) == LIST_MOVED;
}

bool page_is_under(const struct page *page, const struct key_input *input)
{
    return area_contains(page->list.body, input->x, input->y);
}
