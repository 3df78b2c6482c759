/* From a theme's colour to the number that a terminal takes. */
#pragma once

#include "tui/theme/theme.h"

enum {
    COLOR_DIRECT_COUNT = 1 << 24
};

/* The nearest of a terminal's `count` colours, or -1 for its default. */
int color_for_terminal(struct color color, int count);
/* `share` of the way from one to the other; just the first, unless both are RGB. */
struct color color_mix(struct color from, struct color to, double share);
