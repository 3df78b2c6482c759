/* Text on the screen. Any string may be given: it is escaped, measured in terminal columns, and
 * cut at the edge of its area. Write symbols such as · … █ ─ freely; a terminal without them gets
 * ASCII in their place. Each function draws on the area's first line, unless it says otherwise. */
#pragma once

#include "tui/terminal/area.h"

enum align {
    ALIGN_LEFT,
    ALIGN_RIGHT,
    ALIGN_CENTER
};

void draw_set_ascii(bool ascii);
int draw_width(const char *text);

/* Text that is too long ends in "…". draw_aligned returns the columns that it took. */
void draw_text(struct area area, enum role role, const char *text);
int draw_aligned(struct area area, enum align align, enum role role, const char *text);

/* These draw at the left of *line, and cut that part off it. */
void draw_put(struct area *line, enum role role, const char *text);
void draw_format(struct area *line, enum role role, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Fills every line with a symbol that is one column wide. */
void draw_fill(struct area area, enum role role, gunichar symbol);
/* A rule with a title in it, which may be "". */
void draw_rule(struct area area, const char *title);
/* Clears the area, frames it, and returns the inside. */
struct area draw_box(struct area area, const char *title);
