/* What one call of a region costs. */
#pragma once

#include "backend/model/history.h"
#include "tui/terminal/area.h"

/* The mean of the calls that have ended, or else the total over all calls. A ratio stays as it is.
 */
struct value region_value_per_call(const struct history *history, size_t scope, size_t row);
/* The standard deviation as a share of the mean, as in "±4.2 %"; "" if it is not known. `out` has
 * NUMBER_SIZE bytes, and is returned. */
const char *region_label_spread(char *out, struct call_costs costs);

/* The lines that the panel needs: its titles, and one for each row. */
int region_panel_height(const struct schema *schema);
/* If the area is too low for all rows, `needed_row` is among those that are drawn. */
void region_panel_draw(struct area area, const struct history *history, size_t scope,
                       size_t needed_row);
