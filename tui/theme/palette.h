/* A theme as ncurses attributes and colour pairs. */
#pragma once

#include "tui/theme/theme.h"

/* Whether the terminal can show colours. */
bool palette_has_colors(void);
void palette_apply(const struct theme *theme);
/* Sets the style of what is drawn next. `backdrop` is ROLE_TEXT, ROLE_SELECTED or a ROLE_PHASE. */
void palette_use(enum role role, enum role backdrop);
