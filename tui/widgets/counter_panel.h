/* The physical counters and what sits on each, group by group, with the expected coverage. */
#pragma once

#include "eventdb/picker/picks.h"
#include "tui/widgets/page.h"

/* Adds its lines to the page. Returns the number of rows that can never be counted, for want of a
 * counter or because the kernel would refuse them. */
size_t counter_panel_lay_out(struct page *page, const struct picks *picks);
/* A rule that sums the plan up. */
void counter_panel_draw_title(struct area line, const struct picks *picks, size_t uncountable);
