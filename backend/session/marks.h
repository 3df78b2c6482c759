/* A FIFO through which a program names its phases. Its writers do not wait for hwtop.
 * A writer must not block or get SIGPIPE once hwtop is gone, even by SIGKILL, so a small process
 * then drains the FIFO: see marks_drainer.h. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

enum {
    MARKS_MAX_NAME = 255
};

struct marks;

/* Makes the FIFO, unless it is there. It replaces a link to /dev/null, and no other file. */
struct marks *marks_new(const char *path, GError **error);
void marks_free(struct marks *marks);
/* Names a process or thread that may still write marks when hwtop is gone. */
void marks_add_writer(struct marks *marks, pid_t pid);

int marks_fd(const struct marks *marks);
/* Appends each whole line that has arrived to `names`, cut to MARKS_MAX_NAME bytes; the array must
 * free them. Does not block. */
void marks_read(struct marks *marks, GPtrArray *names);
/* Whether anything has been written that marks_read has not taken. */
bool marks_are_waiting(struct marks *marks);
/* When one of those two last found nothing more; every mark that is yet to be read is later. */
uint64_t marks_empty_time(const struct marks *marks);
/* The start of a line whose end has not arrived, or "". */
const char *marks_unfinished(const struct marks *marks);
