/* A row's history as a chart, with its axes. Every area given here starts with CHART_MARGIN
 * columns for the labels of the upright axis. */
#pragma once

#include "tui/terminal/draw.h"
#include "tui/widgets/window.h"

enum {
    CHART_MARGIN = 11
};

struct chart {
    const struct history *history;
    const struct window *window;
    struct stretch cursor; /* may be empty */
};

/* The part of such an area that the window's columns take. */
struct area chart_plot_area(struct area area);
/* Where a full bar ends: the row's natural maximum if that holds, else a round number. */
double chart_scale(const struct row *row, double peak);

void chart_draw(const struct chart *chart, struct area area, size_t row, size_t series);
/* Each takes one line. */
void chart_draw_axis(const struct chart *chart, struct area line);
void chart_draw_phases(const struct chart *chart, struct area line);
/* A sparkline that shows where the cursor is. It has no margin. */
void chart_draw_strip(const struct chart *chart, struct area line, size_t row);
