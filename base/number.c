#include "base/number.h"

#include <glib.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <time.h>

static const uint64_t powers_of_ten[] = {
    1,
    10,
    100,
    1000,
    10000,
    100000,
    1000000,
    10000000,
    100000000,
    1000000000,
    10000000000,
    100000000000,
    1000000000000,
    10000000000000,
    100000000000000,
    1000000000000000,
};

enum {
    WORD_DIGITS = 8,
    WORD_LIMIT = 100000000
};

/* The eight digits of a number below WORD_LIMIT as bytes from 0 to 9, the first in the lowest. Each
 * step halves all groups of digits at once, and divides by multiplying. */
static inline uint64_t digit_word(uint64_t number)
{
    const uint64_t fours = number / 10000 | number % 10000 << 32;
    const uint64_t hundreds = fours * 10486 >> 20 & 0x7f0000007f;
    const uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    const uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;
    return tens | (twos - 10 * tens) << 8;
}

/* Prints the last `digits` of such a word, 1 or more. It writes eight bytes, and then the NUL. */
static inline char *print_word(char *out, uint64_t word, int digits)
{
    const uint64_t text =
        GUINT64_TO_LE((word | 0x3030303030303030) >> CHAR_BIT * (WORD_DIGITS - digits));
    memcpy(out, &text, sizeof text);
    out[digits] = '\0';
    return out + digits;
}

/* With leading zeroes, up to 16 digits. */
static inline char *print_digits(char *out, uint64_t number, int digits)
{
    if (digits > WORD_DIGITS) {
        out = print_word(out, digit_word(number / WORD_LIMIT), digits - WORD_DIGITS);
    }
    return print_word(out, digit_word(number % WORD_LIMIT), MIN(digits, WORD_DIGITS));
}

/* Without leading zeroes, for a number below WORD_LIMIT. */
static inline char *print_first_word(char *out, uint64_t number)
{
    const uint64_t word = digit_word(number), last_digit = UINT64_C(1) << 56;
    return print_word(out, word, WORD_DIGITS - __builtin_ctzll(word | last_digit) / CHAR_BIT);
}

static int count_digits(uint64_t number)
{
    int digits = 1;
    for (; number >= 10000; number /= 10000) {
        digits += 4;
    }
    return digits + (number >= 10) + (number >= 100) + (number >= 1000);
}

/* printf would be most of the cost of a row, so the common cases do without it. */
char *number_print_count(char *out, uint64_t count)
{
    const uint64_t high = count / WORD_LIMIT;
    if (high == 0) {
        return print_first_word(out, count);
    }
    out = high < WORD_LIMIT ? print_first_word(out, high)
                            : print_word(print_first_word(out, high / WORD_LIMIT),
                                         digit_word(high % WORD_LIMIT), WORD_DIGITS);
    return print_word(out, digit_word(count - high * WORD_LIMIT), WORD_DIGITS);
}

static char *print_fixed(char *out, uint64_t scaled, int decimals)
{
    const uint64_t one = powers_of_ten[decimals], whole = scaled < one ? 0 : scaled / one;
    out = number_print_count(out, whole);
    *out++ = '.';
    return print_digits(out, scaled - whole * one, decimals);
}

/* `out` is the end of a number with a point. */
static char *drop_last_zeroes(char *out)
{
    while (out[-1] == '0') {
        out--;
    }
    out -= out[-1] == '.';
    *out = '\0';
    return out;
}

/* As "%.12g" does, from 1e-15 to below 1e-4, where most shares of a long profile are. */
static char *print_small(char *out, double real)
{
    enum {
        DECIMALS = 11
    };
    int exponent = 5;
    while (exponent < 15 && real * (long double)powers_of_ten[exponent] < 1) {
        exponent++;
    }
    const uint64_t digits = (uint64_t)llrintl(real * (long double)powers_of_ten[exponent] *
                                              (long double)powers_of_ten[DECIMALS]);
    if (digits >= powers_of_ten[DECIMALS + 1]) {
        return out + strlen(g_ascii_formatd(out, NUMBER_SIZE - 1, "%.12g", real));
    }
    out = drop_last_zeroes(print_fixed(out, digits, DECIMALS));
    return print_digits(stpcpy(out, "e-"), (uint64_t)exponent, 2);
}

char *number_print(char *out, long double number)
{
    if (number < 0) {
        *out++ = '-';
        number = -number;
    }
    if (number >= 1e12L && number < 0x1p64L - 0.5L) {
        return number_print_count(out, (uint64_t)roundl(number));
    }
    const double real = (double)number;
    if (real == 0) {
        return number_print_count(out, 0);
    }
    if (real > 1e-15 && real < 1e-4) {
        return print_small(out, real);
    }
    if (!(real >= 1e-4 && real < 1e13)) {
        return out + strlen(g_ascii_formatd(out, NUMBER_SIZE - 1, "%.12g", real));
    }
    const uint64_t whole = (uint64_t)real;
    if ((double)whole == real) {
        return number_print_count(out, whole);
    }
    const int decimals = whole > 0 ? MAX(1, 12 - count_digits(whole)) : real < 0.1 ? 15 : 12;
    return drop_last_zeroes(
        print_fixed(out, (uint64_t)llround(real * (double)powers_of_ten[decimals]), decimals));
}

char *number_print_fixed(char *out, double number, int decimals)
{
    const double scaled = number * (double)powers_of_ten[decimals];
    return scaled >= 0 && scaled < 0x1p63 ? print_fixed(out, (uint64_t)llrint(scaled), decimals)
                                          : number_print(out, number);
}

char *number_print_seconds(char *out, uint64_t nanoseconds, int decimals)
{
    return print_fixed(out, nanoseconds / powers_of_ten[9 - decimals], decimals);
}

static char *print_three_digits(char *out, double number, bool is_whole)
{
    if (number >= 1e6 || (number > 0 && number < NUMBER_LEAST_SHARE)) {
        return out + strlen(g_ascii_formatd(out, 16, "%.0e", number));
    }
    if (is_whole || number >= 99.95) {
        return number_print_count(out, (uint64_t)llround(number));
    }
    const int decimals = number >= 9.995 ? 1 : number >= 0.0995 || number == 0 ? 2 : 3;
    return print_fixed(out, (uint64_t)llround(number * (double)powers_of_ten[decimals]), decimals);
}

static char *print_short(char *out, long double number, const char *unit, bool may_be_whole)
{
    static const char *const si_prefixes[] = {"", "k", "M", "G", "T", "P", "E", NULL};
    static const char *const time_prefixes[] = {"n", "u", "m", "", NULL};
    static const char *const no_prefixes[] = {"", NULL};
    const char *const *prefix = unit[0] == '%' ? no_prefixes : si_prefixes;
    if (strcmp(unit, "ns") == 0 || strcmp(unit, "ns/s") == 0) {
        prefix = time_prefixes;
        unit++;
    }
    const char *end = out + NUMBER_SIZE;
    if (number < 0) {
        *out++ = '-';
    }
    double size = fabs((double)number);
    bool is_whole = may_be_whole && size == floor(size);
    for (; size >= 999.5 && prefix[1]; prefix++) {
        size /= 1000;
        is_whole = false;
    }
    const bool is_share = unit[0] == '%' || strcmp(unit, "CPUs") == 0;
    out = is_share && number > 0 && number < NUMBER_LEAST_SHARE
              ? g_stpcpy(out, NUMBER_BELOW_LEAST_SHARE)
              : print_three_digits(out, size, is_whole);
    if (**prefix || *unit) {
        out = g_stpcpy(g_stpcpy(out, " "), *prefix);
        g_strlcpy(out, unit, (size_t)(end - out));
        const char *valid_end = NULL;
        g_utf8_validate(out, -1, &valid_end);
        out += valid_end - out;
        *out = '\0';
    }
    return out;
}

char *number_print_short(char *out, long double number, const char *unit)
{
    return print_short(out, number, unit, true);
}

char *number_print_ratio(char *out, long double number, const char *unit)
{
    return print_short(out, number, unit, false);
}

bool number_parse_count(const char *text, uint64_t *count)
{
    const bool is_hex = g_ascii_strncasecmp(text, "0x", 2) == 0;
    guint64 parsed = 0;
    if (!g_ascii_string_to_unsigned(is_hex ? text + 2 : text, is_hex ? 16 : 10, 0, UINT64_MAX,
                                    &parsed, NULL)) {
        return false;
    }
    *count = parsed;
    return true;
}

bool number_parse_real(const char *text, double *number)
{
    char *end = NULL;
    *number = g_ascii_strtod(text, &end);
    return end != text && !*end && isfinite(*number);
}

static uint64_t read_clock(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

uint64_t number_now_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

uint64_t number_own_cpu_ns(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}
