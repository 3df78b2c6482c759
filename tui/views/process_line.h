/* Draws one line of the process list. */
#pragma once

#include "tui/widgets/list.h"

/* The context is a struct process_table. */
list_row_drawer process_line_draw;
