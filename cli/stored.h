/* The files that replay, convert and diff are given. */
#pragma once

#include "backend/files/file_source.h"
#include "cli/commands.h"

/* One file, with the rows of -e and -s. Takes over the input. */
struct source *stored_open_input(const struct invocation *invocation, struct input *input,
                                 GError **error);
/* All operands, merged into one source if there are several. *kind is that of the first. */
struct source *stored_open(const struct invocation *invocation, enum file_kind *kind,
                           GError **error);
