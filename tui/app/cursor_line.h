/* The line that says which stretch a view shows, and how to leave it. */
#pragma once

#include "tui/app/app.h"

/* With a chart of the whole history that takes the mouse. For a view without a time axis. */
void cursor_line_draw(struct app *app, struct area line);
/* Only its words, at both ends of *line, which keeps the room between them. */
void cursor_line_put_words(struct app *app, struct area *line);
