/* Writes the front view's table to a file that the user names. */
#pragma once

#include "tui/app/app.h"

/* Takes the table now, so that the file holds what was on the screen at the key. */
void export_begin(struct app *app);
