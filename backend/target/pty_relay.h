/* Copies a command's output from its scrollback to the user's terminal, while that is lent to it.
 */
#pragma once

#include "backend/target/scrollback.h"

#include <stdbool.h>

enum {
    PTY_RELAY_SEQUENCE_SIZE = 32
};

/* The owner sets the first two fields, and the rest start as zeroes. */
struct pty_relay {
    const struct scrollback *scrollback;
    int terminal; /* -1 once it is gone; output is then discarded */
    bool is_on;
    uint64_t position; /* up to which the scrollback has been copied */
    /* The terminal's modes that the command has changed, as bits by the table in pty_relay.c. */
    unsigned changed_modes;
    char sequence[PTY_RELAY_SEQUENCE_SIZE]; /* an unfinished control sequence */
    size_t sequence_length;
};

/* Sets the command's modes again. True if it must now redraw, as it had the whole screen. */
bool pty_relay_start(struct pty_relay *relay);
/* If the relay is on, copies what is new, after a line that tells of what was dropped. */
void pty_relay_copy(struct pty_relay *relay);
/* Undoes the command's modes, so that hwtop's screen finds the terminal as it left it. */
void pty_relay_stop(struct pty_relay *relay);
