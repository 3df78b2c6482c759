#include "tui/terminal/relay.h"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum {
    /* No signal tells a running job that it has come to the foreground. */
    RETRY_MS = 100
};

struct relay {
    struct launch *launch;
    int keyboard;
    bool is_raw;
    struct termios modes; /* to restore */
    GString *keys;        /* that the command's terminal has had no room for */
};

struct relay *relay_new(struct launch *launch, int keyboard)
{
    struct relay *relay = g_new(struct relay, 1);
    *relay = (struct relay){.launch = launch, .keyboard = keyboard, .keys = g_string_new(NULL)};
    relay_take_keyboard(relay);
    launch_show_output(launch, true);
    return relay;
}

void relay_free(struct relay *relay)
{
    relay_release_keyboard(relay);
    g_string_free(relay->keys, true);
    g_free(relay);
}

/* A terminal that is not hwtop's controlling one has no job control for it. */
static bool is_in_foreground(const struct relay *relay)
{
    const pid_t group = tcgetpgrp(relay->keyboard);
    return group < 0 || group == getpgrp();
}

bool relay_take_keyboard(struct relay *relay)
{
    if (!is_in_foreground(relay)) {
        relay->is_raw = false;
    } else if (!relay->is_raw && tcgetattr(relay->keyboard, &relay->modes) == 0) {
        struct termios raw = relay->modes;
        cfmakeraw(&raw);
        relay->is_raw = tcsetattr(relay->keyboard, TCSANOW, &raw) == 0;
        launch_copy_size(relay->launch);
    }
    return relay->is_raw;
}

void relay_release_keyboard(struct relay *relay)
{
    launch_show_output(relay->launch, true);
    if (relay->is_raw && is_in_foreground(relay)) {
        tcsetattr(relay->keyboard, TCSANOW, &relay->modes);
    }
    relay->is_raw = false;
}

int relay_timeout_ms(const struct relay *relay)
{
    return relay->is_raw && relay->keys->len == 0 ? -1 : RETRY_MS;
}

bool relay_pass_keys(struct relay *relay, int escape)
{
    int waiting = 0;
    if (relay->is_raw && is_in_foreground(relay)) {
        ioctl(relay->keyboard, FIONREAD, &waiting);
    }
    /* One at a time, as the keys after the escape are the screen's. */
    bool has_escaped = false;
    for (unsigned char key = 0;
         waiting-- > 0 && !has_escaped && read(relay->keyboard, &key, 1) == 1;) {
        has_escaped = key == escape;
        g_string_append_len(relay->keys, (const char *)&key, !has_escaped);
    }
    if (relay->keys->len > 0) {
        g_string_erase(relay->keys, 0,
                       (gssize)launch_type(relay->launch, relay->keys->str, relay->keys->len));
    }
    return has_escaped;
}
