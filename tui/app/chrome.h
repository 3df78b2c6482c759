/* One frame: the top line, the tabs, the view, a message, and the footer or a dialog. */
#pragma once

#include "tui/app/app.h"

void chrome_draw(struct app *app);
