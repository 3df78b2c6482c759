/* Bars and sparklines. A share runs from 0 to 1; NaN means that there is no number. */
#pragma once

#include "tui/terminal/draw.h"

/* A level may pass its scale by this factor, as timing alone makes a full CPU read 1.001. */
#define BAR_SLACK 1.005

/* Across the area, to an eighth of a column. Any share above 0 shows. */
void bar_draw(struct area area, enum role role, double share);
/* Up the area, likewise. A share of 0 leaves a faint line, so that it differs from none. */
void bar_draw_upright(struct area area, enum role role, double share);
/* The same in a series' colour, which fades towards the foot. */
void bar_draw_fading(struct area area, size_t series, double share);
/* A column for each level, ending at the area's right edge. */
void bar_draw_sparkline(struct area area, enum role role, const double *levels, size_t count,
                        double scale);

/* A round number that holds `peak`, for the end of a scale. */
double bar_round_scale(double peak);
