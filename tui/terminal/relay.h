/* Lends the user's terminal to a launched command: keys go to the command's own terminal as they
 * are, and its output comes back as it is. */
#pragma once

#include "backend/target/launch.h"

struct relay;

/* The command gets the terminal on `keyboard` whenever hwtop is in the foreground. */
struct relay *relay_new(struct launch *launch, int keyboard);
/* Restores the terminal's modes, but leaves the output shown. */
void relay_free(struct relay *relay);

/* Call it before each wait. False while hwtop is in the background, and must leave the keys. */
bool relay_take_keyboard(struct relay *relay);
/* Restores the terminal's modes until the next relay_take_keyboard, as for a stop. */
void relay_release_keyboard(struct relay *relay);
/* The longest that the caller may wait, or -1. */
int relay_timeout_ms(const struct relay *relay);
/* Passes on the keys that are waiting. True if it came to `escape`, which it does not pass on; -1
 * stands for none. */
bool relay_pass_keys(struct relay *relay, int escape);
