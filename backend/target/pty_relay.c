#include "backend/target/pty_relay.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MODE_PREFIX "\033[?"

/* The DEC private modes that would disturb hwtop's screen, or that the screen resets. */
static const struct {
    long number;
    bool is_set_by_default;
} modes[] = {
    {1049, false}, /* the alternate screen */
    {1, false},    /* cursor keys for applications */
    {7, true},     /* wrapping */
    {25, true},    /* a visible cursor */
    {1000, false}, /* reports of mouse clicks, */
    {1002, false}, /* drags */
    {1003, false}, /* and moves, */
    {1006, false}, /* and their encoding */
    {1004, false}, /* reports of focus */
    {2004, false}, /* bracketed paste */
};

enum {
    ALTERNATE_SCREEN_BIT = 1
};

static void put(struct pty_relay *relay, const char *bytes, size_t size)
{
    while (size > 0 && relay->terminal >= 0) {
        const ssize_t length = write(relay->terminal, bytes, size);
        if (length >= 0) {
            bytes += length;
            size -= (size_t)length;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = relay->terminal, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            close(relay->terminal);
            relay->terminal = -1;
        }
    }
}

static void put_text(struct pty_relay *relay, const char *text)
{
    put(relay, text, strlen(text));
}

static void put_modes(struct pty_relay *relay, bool as_default)
{
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
        if (relay->changed_modes & 1U << i) {
            g_autofree char *text =
                g_strdup_printf(MODE_PREFIX "%ld%c", modes[i].number,
                                modes[i].is_set_by_default == as_default ? 'h' : 'l');
            put_text(relay, text);
        }
    }
}

/* `list` is numbers with semicolons between them. */
static void note_modes(struct pty_relay *relay, char *list, bool is_set)
{
    do {
        const long number = strtol(list, &list, 10);
        for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
            if (modes[i].number == number) {
                relay->changed_modes &= ~(1U << i);
                relay->changed_modes |= (unsigned)(is_set != modes[i].is_set_by_default) << i;
            }
        }
    } while (*list++ == ';');
}

static void follow_modes(struct pty_relay *relay, char byte)
{
    const size_t prefix = strlen(MODE_PREFIX);
    const size_t length = byte == '\033' ? 0 : relay->sequence_length;
    const bool goes_on =
        length < prefix ? byte == MODE_PREFIX[length] : g_ascii_isdigit(byte) || byte == ';';
    relay->sequence[length] = byte;
    relay->sequence_length = goes_on && length + 1 < sizeof relay->sequence ? length + 1 : 0;
    if (length > prefix && (byte == 'h' || byte == 'l')) {
        note_modes(relay, relay->sequence + prefix, byte == 'h');
    }
}

bool pty_relay_start(struct pty_relay *relay)
{
    if (relay->is_on) {
        return false;
    }
    relay->is_on = true;
    put_modes(relay, false);
    return relay->changed_modes & ALTERNATE_SCREEN_BIT;
}

void pty_relay_copy(struct pty_relay *relay)
{
    if (!relay->is_on) {
        return;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    const uint64_t start = scrollback_copy(relay->scrollback, relay->position, text);
    size_t skipped = 0;
    if (start > relay->position) {
        /* The first line has lost its start, perhaps within a control sequence. */
        const char *newline = memchr(text->str, '\n', MIN(text->len, (size_t)SCROLLBACK_BLOCK));
        skipped = newline ? (size_t)(newline + 1 - text->str) : 0;
        g_autofree char *line = g_strdup_printf(
            "%shwtop: dropped %" PRIu64 " bytes of the command's output here, and kept the last %d "
            "MiB; redirect it to keep all\r\n",
            relay->position > 0 ? "\r\n" : "", start + skipped - relay->position,
            SCROLLBACK_SIZE >> 20);
        put_text(relay, line);
    }
    for (size_t i = skipped; i < text->len; i++) {
        follow_modes(relay, text->str[i]);
    }
    put(relay, text->str + skipped, text->len - skipped);
    relay->position = start + text->len;
}

void pty_relay_stop(struct pty_relay *relay)
{
    if (relay->is_on) {
        relay->is_on = false;
        /* The scrolling region and the colours. The first also moves the cursor, which leaving the
         * alternate screen puts back. */
        put_text(relay, relay->changed_modes & ALTERNATE_SCREEN_BIT ? "\033[r\033[m" : "\033[m");
        put_modes(relay, true);
    }
}
