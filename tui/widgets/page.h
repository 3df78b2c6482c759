/* Text that is laid out once for a width, and then drawn and scrolled without further work. */
#pragma once

#include "tui/widgets/list.h"

struct page {
    struct list list;
    int width;
    size_t cursor;  /* of the list whose row it describes */
    GArray *pieces; /* struct piece */
    GArray *starts; /* guint: for each line, its first piece */
    GStringChunk *texts;
};

struct page *page_new(void);
void page_free(struct page *page);

/* True when the page has been emptied, and its owner must lay it out for this area. */
bool page_needs_layout(struct page *page, struct area area);
/* Makes the page need a layout. It keeps its scroll position unless `rewinds`. */
void page_invalidate(struct page *page, bool rewinds);
/* For a page about a list's chosen row: invalidates and rewinds it if the cursor has moved. */
void page_follow_cursor(struct page *page, const struct list *list);

void page_add_line(struct page *page);
/* Puts text on the last line, in at most `width` columns from `x`. */
void page_put(struct page *page, int x, int width, enum role role, const char *text);
/* Adds wrapped lines. Unless `label` is NULL, it stands in a margin of `indent` columns. */
void page_add_paragraph(struct page *page, const char *label, int indent, enum role role,
                        const char *text);

void page_draw(struct page *page, struct area area);
/* Names a key at the right end of the rule above a page, where there is room. */
void page_draw_hint(struct area rule, const char *hint);
/* Scrolls. False for any other input. */
bool page_act(struct page *page, const struct key_input *input);
/* Whether it was last drawn under the mouse. */
bool page_is_under(const struct page *page, const struct key_input *input);
