/* The latest bytes that a command has written to its terminal. It lies in shared memory: one
 * process writes, and another may read at any time without a lock. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    SCROLLBACK_SIZE = 4 << 20,
    SCROLLBACK_BLOCK = 16 << 10 /* the most that one scrollback_fill adds */
};

/* Starts as zeroes. A position counts bytes from the first that was ever written. */
struct scrollback {
    _Atomic uint64_t end;
    /* The spare block is where a write that `end` does not yet tell of goes. */
    char bytes[SCROLLBACK_SIZE + SCROLLBACK_BLOCK];
};

/* Reads once from `fd`, and returns what read(2) does. */
ssize_t scrollback_fill(struct scrollback *scrollback, int fd);
/* Replaces `text` with what has been written from `position` on, and returns where it starts. That
 * is later if bytes have been dropped. */
uint64_t scrollback_copy(const struct scrollback *scrollback, uint64_t position, GString *text);
