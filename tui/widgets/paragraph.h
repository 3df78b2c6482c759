/* Text wrapped at spaces and line ends. */
#pragma once

#include "tui/terminal/draw.h"

/* Returns the length of the first line, and moves *text to the next. */
size_t paragraph_take_line(const char **text, int width);
int paragraph_height(const char *text, int width);
/* Draws at the top of *area, and cuts those lines off it. Text that is cut short ends in "…". */
void paragraph_draw(struct area *area, enum role role, const char *text);
/* In the middle of the area: for a view that has nothing else to show. */
void paragraph_draw_centered(struct area area, enum role role, const char *text);
