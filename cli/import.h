/* What other commands tell of hwtop import. */
#pragma once

#include "cli/commands.h"

/* A message says what an import would add to the machine's cores, and with `all_cores` to the
 * catalog. It is for people: there is none beside rows that a program may read, unless there are
 * no rows. */
void import_suggest(const struct invocation *invocation, bool all_cores, bool has_rows);
