/* Text wrapped at spaces and line ends. */
#pragma once

#include "tui/draw.h"

int paragraph_height(const char *text, int width);
/* Draws at the top of *area, and cuts those lines off it. Text that is cut short ends in "…". */
void paragraph_draw(struct area *area, enum role role, const char *text);
/* In the middle of the area: for a view that has nothing else to show. */
void paragraph_draw_centered(struct area area, enum role role, const char *text);
