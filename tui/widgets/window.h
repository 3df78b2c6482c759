/* Which buckets of a history fall into each column of a chart. Pure. */
#pragma once

#include "backend/model/history.h"

enum {
    WINDOW_MAX_COLUMNS = 1024
};

struct window {
    uint64_t start, step; /* column i begins at start + i * step */
    int width;
    int used; /* the columns up to the history's end */
    struct slot slots[WINDOW_MAX_COLUMNS];
};

/* The least of 1, 2, 5, 10, 20 and so on that is at least `length`. */
uint64_t window_round_step(uint64_t length);
/* The step that shows the whole history, but no coarser than `coarsest` unless that is 0. */
uint64_t window_fitting_step(const struct history *history, int width, uint64_t coarsest);

/* The last column holds `end`, unless the history is too short to fill the width. Columns
 * lie on a fixed grid, so that they do not change as the window moves. */
void window_place(struct window *window, const struct history *history, int width, uint64_t step,
                  uint64_t end);
/* Fills a level for each column, NaN where there is no number, and returns the highest or 0. */
double window_levels(const struct window *window, const struct history *history, size_t row,
                     double *levels);
