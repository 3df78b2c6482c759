/* Which theme is in use. */
#pragma once

#include "tui/app/app.h"

/* Loads the theme to start with. Only an unknown name after --theme is an error. */
bool appearance_load(struct app *app, GError **error);
/* Puts it on the open terminal. */
void appearance_apply(struct app *app);
void appearance_choose(struct app *app);
