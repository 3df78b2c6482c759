/* The process between hwtop and a launched command. It does what hwtop itself cannot:
 *
 * - It adopts the command's orphans, and so knows which descendants remain.
 * - A command without a terminal of its own is in hwtop's process group, and so is the supervisor.
 *   A signal that the supervisor has got too was sent to that group, and needs no passing on.
 * - For a command with such a terminal, it leads the session, as a shell would, and reads the
 *   output. It outlives hwtop for as long as the terminal is used, so nothing is hung up or blocks.
 */
#pragma once

#include "backend/target/pty.h"
#include "backend/target/scrollback.h"

#include <sys/resource.h>

/* In memory that hwtop shares. Only the supervisor writes it, and then sends a byte; the command's
 * process does so for the start. */
struct supervisor_state {
    _Atomic unsigned answers; /* one for the start, and one for each request that is done */
    pid_t pid;                /* of the command */
    int fork_error;           /* an errno, or 0 */
    _Atomic int stop_signal;  /* 0 unless the command is stopped */
    _Atomic unsigned ended_orphans;
    _Atomic bool has_ended;
    /* Valid with has_ended: */
    int status;
    int fatal_signal; /* or 0 */
    struct rusage usage;
    _Atomic bool has_descendants;

    struct scrollback scrollback; /* mapped only with a terminal */
};

enum {
    SUPERVISOR_SIGNAL_STATUS = 128 /* a shell's status for a fatal signal, less its number */
};

enum supervisor_action {
    SUPERVISOR_SIGNAL,
    SUPERVISOR_RESUME,
    SUPERVISOR_SHOW_OUTPUT,
    SUPERVISOR_HIDE_OUTPUT,
};

struct supervisor_request {
    enum supervisor_action action;
    int signal;
};

/* Runs in the command's process, and does not return. */
typedef void supervisor_child(const void *context);

struct supervisor_setup {
    struct supervisor_state *state;
    int socket;     /* for requests after the exec; its closing tells that hwtop has gone */
    struct pty pty; /* -1 twice without a terminal */
    supervisor_child *run_child;
    const void *context;
};

/* Call it in a new process that has all signals blocked. */
G_GNUC_NORETURN void supervisor_run(const struct supervisor_setup *setup);

/* For the parent of a command in hwtop's process group, with all signals blocked: sends a signal
 * that hwtop has got, unless the whole group has got it. */
void supervisor_pass_signal(pid_t command, int signal);
