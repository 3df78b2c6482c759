/* The chooser of cores, and its memory of recent choices. */
#pragma once

#include "tui/picker/picker.h"

/* Lists this machine, the recent choices, the cores of its vendor, and then the others. */
void core_chooser_open(struct picker *picker);
