/* Every CPU at a glance, by one row's value. */
#pragma once

#include "backend/model/history.h"
#include "tui/terminal/area.h"

/* Draws at the top of *area, in at most half of it, and cuts that part off. */
void heat_map_draw(struct area *area, const struct history *history, size_t row, bool of_totals);
