/* Lets the commands that print rows finish their output after Ctrl-C or a signal to end. */
#pragma once

#include "backend/target/launch.h"

/* Starts to catch SIGINT, SIGTERM and SIGHUP, and returns a descriptor that they make readable.
 * A third signal ends hwtop at once. */
int interrupt_watch(void);

/* Call when that descriptor is readable. True to stop counting now. A launched command gets
 * the first signal and is counted to its end; `launch` may be NULL. */
bool interrupt_take(struct launch *launch);

/* The last signal caught, or 0. */
int interrupt_signal(void);
/* Marks a write that may block. After SIGTERM or SIGHUP, one that takes seconds ends hwtop. */
void interrupt_set_writing(bool writing);
