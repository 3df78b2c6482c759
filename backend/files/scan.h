/* Words and counts within a line. These are inline because they are most of a reader's time. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

static inline bool scan_is_blank(char letter)
{
    return letter == ' ' || letter == '\t';
}

static inline bool scan_is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static inline char *scan_blanks(const char *at)
{
    while (scan_is_blank(*at)) {
        at++;
    }
    return (char *)at;
}

static inline char *scan_word_end(const char *at)
{
    while (*at && !scan_is_blank(*at)) {
        at++;
    }
    return (char *)at;
}

/* Ends the next word with NUL and moves past it. "" when there is none. */
static inline char *scan_word(char **at)
{
    char *word = scan_blanks(*at);
    char *end = scan_word_end(word);
    *at = scan_blanks(end);
    *end = '\0';
    return word;
}

/* The end of the decimal digits at `at`; NULL when there are none, or they pass 64 bits. */
static inline char *scan_decimal(const char *at, uint64_t *count)
{
    enum {
        SAFE_DIGITS = 19
    };
    const char *start = at;
    uint64_t sum = 0;
    for (; scan_is_digit(*at) && at - start < SAFE_DIGITS; at++) {
        sum = 10 * sum + (uint64_t)(*at - '0');
    }
    for (; scan_is_digit(*at); at++) {
        if (__builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, *at - '0', &sum)) {
            return NULL;
        }
    }
    *count = sum;
    return at == start ? NULL : (char *)at;
}

/* The same, or hexadecimal after "0x". */
static inline char *scan_number(const char *at, uint64_t *count)
{
    if (at[0] != '0' || (at[1] != 'x' && at[1] != 'X') || !g_ascii_isxdigit(at[2])) {
        return scan_decimal(at, count);
    }
    uint64_t sum = 0;
    for (at += 2; g_ascii_isxdigit(*at); at++) {
        if (sum >> 60) {
            return NULL;
        }
        sum = sum << 4 | (uint64_t)(scan_is_digit(*at) ? *at - '0' : (*at | ' ') - 'a' + 10);
    }
    *count = sum;
    return (char *)at;
}

/* Moves past the next word and the blanks after it, if that word is such a number. */
static inline bool scan_count(char **at, uint64_t *count)
{
    const char *end = scan_number(scan_blanks(*at), count);
    if (!end || (*end && !scan_is_blank(*end))) {
        return false;
    }
    *at = scan_blanks(end);
    return true;
}
