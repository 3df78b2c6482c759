/* Gives each run of a command the same standard input.
 *
 * A file is rewound. What comes from a pipe or a socket is kept in memory as a run reads it, and a
 * process feeds it to the later runs. A command that does not read it uses none of it up. A
 * terminal is left as it is. */
#pragma once

#include "base/error.h"

struct repeated_input;

struct repeated_input *repeated_input_new(void);
/* Call it before each launch. It may replace hwtop's own standard input, until the next call. */
bool repeated_input_rewind(struct repeated_input *input, GError **error);
void repeated_input_free(struct repeated_input *input);
