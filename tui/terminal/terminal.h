/* Takes over the terminal, and gives it back on every way out. */
#pragma once

#include "backend/target/launch.h"
#include "tui/terminal/area.h"
#include "tui/terminal/keys.h"

#include <poll.h>

enum {
    TERMINAL_FD_COUNT = 3
};

/* `launch` is a command with a terminal of its own, or NULL. It follows this terminal's size, and
 * is suspended and resumed with hwtop. */
bool terminal_open(bool mouse, bool ascii, struct launch *launch, GError **error);
void terminal_close(void);

/* Leaves the screen, and lends the terminal to the command until it ends or Ctrl-] is typed.
 * Meanwhile, nothing may be drawn and no key read. */
void terminal_lend(void);
bool terminal_is_lent(void);
/* Without a screen, lends the terminal until the command ends. Returns 0, or a signal that came
 * first as terminal_handle does. */
int terminal_lend_to_end(struct launch *launch);

/* What to wait for. Returns the longest that the wait may take, in ms, or -1. */
int terminal_fill_fds(struct pollfd fds[TERMINAL_FD_COUNT]);
/* Deals with what the wait found. Returns the signal to quit for, which is SIGHUP when the
 * terminal is gone, or 0. Sets *stale when the screen must be drawn again. */
int terminal_handle(const struct pollfd fds[TERMINAL_FD_COUNT], bool *stale);
/* Whether something has been typed and not yet read. Long work may ask it, to give way. */
bool terminal_has_input(void);
/* The next key that is waiting, without its action. */
bool terminal_read(struct key_input *input);

/* Clears the frame and returns its area. */
struct area terminal_begin_frame(void);
/* Shows the text cursor at the start of `area`, in this frame. */
void terminal_place_cursor(struct area area);
void terminal_end_frame(void);
/* Shows `text` on the last line at once, ahead of work that holds up the next frame. It may be
 * called within a frame, before that line is drawn. */
void terminal_announce(const char *text);
/* Makes the next frame repaint everything. */
void terminal_invalidate(void);
/* Stops the job, as the terminal's own Ctrl-Z would. */
void terminal_suspend(void);
