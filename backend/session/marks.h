/* A FIFO through which a program names its phases.
 * A writer must not block or get SIGPIPE once hwtop is gone, even by SIGKILL. So the FIFO is then
 * replaced with a link to /dev/null, and a small process drains it for those that have it open. */
#pragma once

#include "base/error.h"

enum {
    MARKS_MAX_NAME = 255
};

struct marks;

/* Makes the FIFO, unless it is there. It replaces a link to /dev/null, and no other file. */
struct marks *marks_new(const char *path, GError **error);
void marks_free(struct marks *marks);

int marks_fd(const struct marks *marks);
/* The last whole line that has arrived, cut to MARKS_MAX_NAME bytes, or NULL. Does not block. */
const char *marks_read(struct marks *marks);
