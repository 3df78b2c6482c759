/* --help, from the command and option tables. */
#pragma once

#include "cli/commands.h"

void help_append(GString *out, const struct command *command);
