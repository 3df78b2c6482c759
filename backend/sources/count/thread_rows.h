/* Shares a frame's counts out among threads and processes, so that the rows add up to the total. */
#pragma once

#include "backend/model/frame_builder.h"
#include "backend/sources/count/thread_tracker.h"

/* The sheet has only the total, which holds what open_groups_read and /proc gave to no thread; it
 * ends up as the whole. `has_run` is false when no tap has anything new. */
void thread_rows_fill(struct thread_tracker *tracker, unsigned scopes, bool has_run,
                      struct frame_builder *builder);
