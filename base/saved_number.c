#include "base/saved_number.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum {
    GROUP_DIGITS = 3,
    MAX_NUMBER_SIZE = 400 /* holds any double in full */
};

/* The end of digits that `mark` parts into thousands, as in 1,234,567; NULL if there are none. */
static const char *skip_groups(const char *text, char mark)
{
    text += *text == '-';
    const size_t first = strspn(text, DIGITS);
    const char *at = text + first;
    while (*at == mark && strspn(at + 1, DIGITS) == GROUP_DIGITS) {
        at += 1 + GROUP_DIGITS;
    }
    return first > 0 && first <= GROUP_DIGITS && *text != '0' && at > text + first ? at : NULL;
}

static char other_mark(char mark)
{
    return mark == '.' ? ',' : '.';
}

bool saved_number_is_ambiguous(const char *text)
{
    const char *mark = strpbrk(text, ".,");
    return mark && strlen(mark) == 1 + GROUP_DIGITS && skip_groups(text, *mark);
}

char saved_number_decimal_mark(const char *text)
{
    const char *mark = strpbrk(text, ".,");
    if (!mark || saved_number_is_ambiguous(text)) {
        return 0;
    }
    if (strpbrk(mark + 1, ".,")) {
        return other_mark(*mark);
    }
    return *mark;
}

bool saved_number_parse(const char *text, char decimal_mark, long double *number)
{
    const char group_mark = other_mark(decimal_mark);
    const char *groups_end = skip_groups(text, group_mark);
    if (strlen(text) >= MAX_NUMBER_SIZE || strchr(groups_end ? groups_end : text, group_mark)) {
        return false;
    }
    /* hwtop never sets LC_NUMERIC, so strtold takes a point. */
    char plain[MAX_NUMBER_SIZE];
    char *end = plain;
    for (const char *at = text; *at; at++) {
        if (*at == decimal_mark) {
            *end++ = '.';
        } else if (*at != group_mark) {
            *end++ = *at;
        }
    }
    *end = '\0';
    *number = strtold(plain, &end);
    return end != plain && !*end && isfinite((double)*number);
}
