/* Samples with stacks. Each takes the room for its whole copy of the stack in a ring, however
 * little of that the kernel fills. So the rings, the copy and the pace are chosen together. */
#pragma once

#include "backend/perf/cpu_rings.h"
#include "backend/sources/sample/sample_event.h"

/* Makes the rings, and has the event ask for stacks that fit them. That may lower a frequency that
 * the user did not choose. Sets the event's `second_period` if each CPU gets two rings. */
struct cpu_rings *sample_stacks_prepare(struct sample_event *event, bool wants_second,
                                        GError **error);
/* The most that a prepared event writes into one ring, or 0. Only a clock keeps to its frequency:
 * other events come faster until the kernel has found their period. */
uint64_t sample_stacks_bytes_per_second(const struct sample_event *event);
