/* What the keys do that the front view does not handle itself. */
#pragma once

#include "tui/app/app.h"

/* Gives a key to the dialog, the view or the app. */
void actions_feed(struct app *app, struct key_input input);
