/* The process that reads a FIFO of marks once hwtop is gone, so that no writer blocks.
 * A FIFO that hwtop made becomes a link to /dev/null, and is drained for those that have it open.
 * One that the user made stays. It is drained while it is open or one of the known writers lives,
 * but never while another hwtop holds its lock. */
#pragma once

#include "base/error.h"

#define MARKS_SINK "/dev/null"

struct marks_fifo {
    char *path;
    char *link_path; /* a free name beside it; NULL if the user made the FIFO */
    int reader;      /* non-blocking, and locked with flock */
};

/* Returns a pipe, or -1. Each pid_t that is written to it is a known writer, and its closing tells
 * the process that hwtop is gone. */
int marks_drainer_start(const struct marks_fifo *fifo, GError **error);
/* What the process does first. hwtop does it too, so that it is done by the time hwtop has ended.
 */
void marks_fifo_release(const struct marks_fifo *fifo);
