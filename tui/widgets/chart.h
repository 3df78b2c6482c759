/* A row's history as a chart, with its axes. Every area given here starts with CHART_MARGIN
 * columns for the labels of the upright axis. */
#pragma once

#include "tui/terminal/draw.h"
#include "tui/widgets/window.h"

enum {
    CHART_MARGIN = 11,
    CHART_NO_CURSOR = -1
};

struct chart {
    const struct history *history;
    const struct window *window;
    int cursor; /* a column of the window */
};

/* The part of such an area that the window's columns take. */
struct area chart_plot_area(struct area area);
/* Where a full bar ends: the row's natural maximum if that holds, else a round number. */
double chart_scale(const struct row *row, double peak);

void chart_draw(const struct chart *chart, struct area area, size_t row, size_t series);
/* Each takes one line. */
void chart_draw_axis(const struct chart *chart, struct area line);
void chart_draw_phases(const struct chart *chart, struct area line);
