/* Shares a frame's counts out among threads and processes, so that their rows add up to the total.
 * What the total has beyond the tracked threads is the rest, the row "(short-lived)". */
#pragma once

#include "backend/sources/live/thread_tracker.h"

/* Adds the scopes of those SCOPE_BITs to a frame that has only its total, once the back ends have
 * been read. */
void thread_rows_add(struct thread_tracker *tracker, unsigned scopes,
                     struct frame_builder *builder);

/* The threads are read after the total, and a frame's total is raised to their sum. This adds to
 * each of `leads` by how much it is now ahead for that counter, which the next read will count
 * again. */
void thread_rows_add_leads(const struct thread_tracker *tracker, uint64_t *leads);
