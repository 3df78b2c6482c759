/* The actions on time: pause, interval, reset, marks, play and seek. */
#pragma once

#include "tui/app/app.h"

void pace_act(struct app *app, enum action action);
