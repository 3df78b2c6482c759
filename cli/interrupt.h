/* Lets the commands that print rows finish their output after Ctrl-C or a signal to end. */
#pragma once

#include "backend/target/launch.h"

/* Starts to catch SIGINT, SIGTERM and SIGHUP, and returns a descriptor that they make readable.
 * A third signal ends hwtop at once. */
int interrupt_watch(void);

/* While a launched command is counted, its own signals make that descriptor readable too. Neither
 * they nor Ctrl-C then bring hwtop nearer to its end. Call interrupt_watch first. */
void interrupt_set_command(bool is_running);

/* Call when that descriptor is readable. True to stop counting now. A launched command gets each
 * signal, and after the first is still counted to its end; `launch` may be NULL. */
bool interrupt_take(struct launch *launch);
/* Passes each signal on to a command that is no longer counted, until it ends or `deadline`. */
void interrupt_await_end(struct launch *launch, uint64_t deadline);

/* The last SIGINT, SIGTERM or SIGHUP that was caught, or 0. */
int interrupt_signal(void);
/* Marks a write that may block. After SIGTERM or SIGHUP, one that takes seconds ends hwtop. */
void interrupt_set_writing(bool writing);
