/* What the Sets view says of a set, or of what is picked. */
#pragma once

#include "eventdb/picker/picks.h"
#include "tui/widgets/page.h"

/* `set` may be NULL. So may `picks`, and `error` then says why. */
void sets_page_lay_out(struct page *page, const struct set *set, const struct picks *picks,
                       const GError *error);

/* As picks_can_count, but false too where Linux would not apply the row's modifiers. */
bool sets_can_count(const struct picks *picks, const struct row *row);
