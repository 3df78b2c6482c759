/* Rectangles of the screen. Each operation stays inside its argument, so a layout made of them
 * holds at any size: what does not fit becomes empty. */
#pragma once

#include "tui/theme/theme.h"

struct area {
    int x, y, width, height;
    enum role backdrop; /* of what is drawn here: ROLE_TEXT, ROLE_SELECTED or a ROLE_PHASE */
};

struct area area_rows(struct area area, int first, int count);
struct area area_columns(struct area area, int first, int count);
/* Without `margin` columns on each side. */
struct area area_inset(struct area area, int margin);

/* Each cuts a part off *area and returns it. */
struct area area_take_top(struct area *area, int rows);
struct area area_take_bottom(struct area *area, int rows);
struct area area_take_left(struct area *area, int columns);
struct area area_take_right(struct area *area, int columns);

bool area_is_empty(struct area area);
bool area_contains(struct area area, int x, int y);
