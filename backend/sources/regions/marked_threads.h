/* The threads that count their regions for hwtop, each with its counters and its area. */
#pragma once

#include "backend/sources/live/backend.h"
#include "backend/sources/regions/listener.h"

struct marked_threads;

struct marked_threads *marked_threads_new(struct live *live);
void marked_threads_free(struct marked_threads *threads);

/* As backend_ops.select. Each thread has to ask again. Returns whether regions are wanted, which is
 * when their calls are counted. */
bool marked_threads_select(struct marked_threads *threads, const struct probed_plan *probed,
                           const struct schema *schema);
/* Answers a thread's request for an area. See area_new for `saw_start`. */
void marked_threads_add(struct marked_threads *threads, const struct listener_request *request,
                        struct task task, bool saw_start);
/* Adds the regions to live->builder, once it has the total. `has_missed` says that some markers
 * went uncounted. */
void marked_threads_read(struct marked_threads *threads, bool has_missed);
