/* The files that replay, convert and diff are given. */
#pragma once

#include "backend/files/file_source.h"
#include "cli/commands.h"

/* Says so if an option was given that this kind of file has no use for. That is no error, as
 * another of the command's files may need it. */
void stored_mention_unused(const struct options *options, enum file_kind kind, const char *name);

/* One file, with the rows of -e and -s. Takes over the input. */
struct source *stored_open_input(const struct invocation *invocation, struct input *input,
                                 GError **error);
/* All operands, merged into one source if there are several. *kind is that of the first. */
struct source *stored_open(const struct invocation *invocation, enum file_kind *kind,
                           GError **error);
