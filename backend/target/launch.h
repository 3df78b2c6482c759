/* A command that hwtop starts. hwtop never ends it unasked. */
#pragma once

#include "base/error.h"

#include <sys/resource.h>
#include <sys/types.h>

struct launch;

/* Forks a child that waits before exec, with the signal mask, signal actions and descriptor limit
 * that hwtop started with. With `capture`, the command keeps off the terminal: where stdin is a
 * terminal it gets /dev/null, and what it would print on the terminal goes to a private file. */
struct launch *launch_new(char *const *command, bool capture, GError **error);
/* Returns once the child has done all that comes before its exec. */
void launch_await_child(struct launch *launch);
/* Lets the child exec. If that fails, the error says why, and the exit status is 126 or 127. */
bool launch_start(struct launch *launch, GError **error);
/* A child that was never started ends without running. A running one goes on. */
void launch_free(struct launch *launch);

/* False until launch_start. */
bool launch_has_started(const struct launch *launch);
pid_t launch_pid(const struct launch *launch);
/* Passes on a signal that the user sent, unless the command has ended. */
void launch_signal(const struct launch *launch, int signal);
/* Whether the command has ended, after waiting for that if `wait`. Its status is as a shell gives
 * it: 128 plus the number of a fatal signal. */
bool launch_ended(struct launch *launch, bool wait, int *status);
/* What an ended command used, with the children that it waited for; NULL before the end. It stays
 * a zombie until launch_free, so its PID is not reused and /proc still has it. */
const struct rusage *launch_usage(struct launch *launch);

/* The file of captured output, or NULL. launch_free removes it once it has been replayed, unless
 * the command still runs. */
const char *launch_output_path(const struct launch *launch);
/* Whether the disk of that file has no room left, so that the command's writes fail. */
bool launch_output_is_full(const struct launch *launch);
/* Copies the captured output to `fd`. */
bool launch_replay_output(struct launch *launch, int fd, GError **error);
