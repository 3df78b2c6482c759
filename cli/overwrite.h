/* Keeps a command from writing over a file that it must not lose, under whatever name. */
#pragma once

#include "cli/options.h"

/* Fails if the results, --record and --marks share a file, or one of them is a file that hwtop is
 * to read. Without --force, also if -o is a recording, or the launched command's program, argument
 * or standard input. It changes no file. */
bool overwrite_check(const struct options *options, GError **error);
