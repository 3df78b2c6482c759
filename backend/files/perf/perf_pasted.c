#include "backend/files/perf/perf_pasted.h"

#include "backend/files/scan.h"

#include <string.h>

#define NO_BREAK_SPACE "\u00a0"
#define DIGITS "0123456789"

/* The length of the terminal's code for a colour at `at`, or 0. */
static size_t colour_length(const char *at)
{
    const size_t length = at[0] == '\033' && at[1] == '[' ? 2 + strspn(at + 2, DIGITS ";:") : 0;
    return length > 0 && at[length] == 'm' ? length + 1 : 0;
}

static void make_plain(char *text)
{
    char *out = text + strcspn(text, "\033" NO_BREAK_SPACE);
    for (const char *at = out; *at;) {
        if (colour_length(at)) {
            at += colour_length(at);
        } else if (g_str_has_prefix(at, NO_BREAK_SPACE)) {
            at += strlen(NO_BREAK_SPACE);
            *out++ = ' ';
        } else {
            *out++ = *at++;
        }
    }
    *out = '\0';
}

/* The prefix's numbers, as in a time, may differ from line to line. */
static char *skip_prefix(char *text, const char *prefix)
{
    char *at = text;
    for (; *prefix; prefix = scan_blanks(prefix), at = scan_blanks(at)) {
        if (scan_is_digit(*prefix) && scan_is_digit(*at)) {
            prefix += strspn(prefix, DIGITS);
            at += strspn(at, DIGITS);
        } else if (*prefix++ != *at++) {
            return text;
        }
    }
    return at;
}

char *perf_pasted_restore(char *text, char **prefix)
{
    make_plain(text);
    text = scan_blanks(text);
    char *title = strstr(text, PERF_TITLE);
    if (title) {
        g_free(*prefix);
        *prefix = g_strndup(text, (size_t)(title - text));
        return title;
    }
    return *prefix ? skip_prefix(text, *prefix) : text;
}
