/* /proc gives a blocked thread's stack pointer, but not its frame pointer. A callee that saves that
 * register reveals it. Where none did, this finds it again on x86-64. */
#pragma once

#include "backend/symbols/symbols.h"
#include "backend/unwind/walk.h"

/* For a walk at a frame in `code`, whose rule needs the frame pointer. It stays unknown unless a
 * return address lies just above the room that the function's prologue takes. */
void frame_pointer_recover(struct stack_walk *walk, struct symbols *symbols, struct task task,
                           const struct mapped_code *code);
