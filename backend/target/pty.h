/* The pseudoterminal that a command gets while hwtop's screen has the user's terminal, which is
 * hwtop's standard output. */
#pragma once

#include "base/error.h"

struct pty {
    int master; /* does not block */
    int slave;
};

/* Opens one with the modes and the size of the user's terminal. */
bool pty_open(struct pty *pty, GError **error);
/* Gives it the present size of the user's terminal. If that is new, the kernel sends SIGWINCH. */
void pty_copy_size(int master);
/* For the command's process: takes a process group of its own into the foreground, and points each
 * descriptor of the user's terminal at `slave`. SIGTTOU must be blocked. */
void pty_enter(int slave);

/* The calling process's open descriptors (int). */
GArray *pty_list_descriptors(void);
