/* The top line: what is counted, how, and how far it has got. */
#pragma once

#include "tui/app/app.h"

void headline_draw(const struct app *app, struct area line);
