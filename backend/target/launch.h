/* A command that hwtop starts, through a supervisor. hwtop never ends it unasked. */
#pragma once

#include "backend/model/run_times.h"
#include "backend/target/scrollback.h"
#include "base/error.h"

#include <sys/resource.h>
#include <sys/types.h>

struct launch;

/* Gives a forked process the signal mask, signal actions and descriptor limit that hwtop started
 * with. */
void launch_restore_start(void);
/* Forks a child that does that, and waits before exec. With `own_terminal`, a pseudoterminal takes
 * the place of the terminal on hwtop's standard output, both as the controlling one and in each
 * descriptor. */
struct launch *launch_new(char *const *command, bool own_terminal, GError **error);
/* Returns once the child has done all that comes before its exec. */
void launch_await_child(struct launch *launch);
/* Lets the child exec. If that fails, the error says why, and the exit status is 126 or 127. */
bool launch_start(struct launch *launch, GError **error);
struct launch *launch_ref(struct launch *launch);
/* Drops a reference. With the last, a child that was never started ends without running. A running
 * one goes on, and what it writes to its own terminal is shown from then on. */
void launch_free(struct launch *launch);

/* False until launch_start. */
bool launch_has_started(const struct launch *launch);
pid_t launch_pid(const struct launch *launch);
/* The parent of the command and of its orphans, which is no part of the target. */
pid_t launch_supervisor(const struct launch *launch);
/* Passes on a signal that hwtop has got, unless the command has ended or has got it too. With a
 * terminal of its own, the command's whole process group gets it. */
void launch_signal(struct launch *launch, int signal);
/* Whether programs give the signal a meaning of their own, as the JVM does SIGQUIT and dd SIGUSR1.
 * While a command runs, such a signal is the command's alone, and does not end the counting. */
bool launch_is_own_signal(int signal);
/* Whether the command has ended, after waiting for that if `wait`. Its status is as a shell gives
 * it: 128 plus the number of a fatal signal. */
bool launch_ended(struct launch *launch, bool wait, int *status);
/* The signal that has killed the command, or 0. */
int launch_fatal_signal(const struct launch *launch);
/* Whether the supervisor was killed. The command then counts as ended, with the status 1. */
bool launch_is_lost(const struct launch *launch);
/* What an ended command used, with the children that it waited for; NULL before the end. It stays
 * a zombie until launch_free, so its PID is not reused and /proc still has it. */
const struct rusage *launch_usage(struct launch *launch);
/* The CPU times of that usage; unknown before the end. */
struct run_times launch_times(struct launch *launch);
/* Whether descendants of an ended command live on. */
bool launch_has_descendants(struct launch *launch);
/* How many orphans have ended so far. No process of the target has waited for them. */
unsigned launch_ended_orphans(const struct launch *launch);

/* What the command has written to its own terminal, or NULL if it has none. The functions after
 * this one need it to have one. */
const struct scrollback *launch_scrollback(const struct launch *launch);
/* Starts or stops copying that to the user's terminal. Either way, all that may be shown has been
 * when it returns. */
void launch_show_output(struct launch *launch, bool show);
/* Types keys, and returns how many of the bytes the terminal had room for. */
size_t launch_type(const struct launch *launch, const char *keys, size_t size);
void launch_copy_size(const struct launch *launch);
/* Whether its terminal reads a line without echo, as for a password. */
bool launch_awaits_secret(const struct launch *launch);
/* Whether a signal has stopped the command. */
bool launch_is_suspended(const struct launch *launch);
void launch_resume(struct launch *launch);
/* Readable when the command may have ended or stopped, until the next launch_ended. */
int launch_wake_fd(const struct launch *launch);
