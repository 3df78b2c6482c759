/* A split of time as one stacked bar. Each part has a symbol of its own as well as a colour, so
 * that the bar reads without colours and in ASCII. */
#pragma once

#include "backend/model/time_parts.h"
#include "tui/terminal/draw.h"

/* Fills the area; draws nothing for no time at all. */
void time_bar_draw(struct area area, const struct time_parts *split);
/* Names the parts in `parts`, a set of bits. With `shares`, it gives their percentages of that, and
 * leaves out the smallest where room is short. */
void time_bar_draw_legend(struct area line, unsigned parts, const struct time_parts *shares);
/* The parts that are large enough to show in a bar, as a set of bits. */
unsigned time_bar_parts(const struct time_parts *split);
