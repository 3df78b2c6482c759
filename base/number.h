/* Numbers to and from text, the same in every locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)
/* Later than any time of number_now_ns. */
#define TIME_NEVER UINT64_MAX

/* For people, less than this of a percentage or of a CPU is as good as none, and reads so. */
#define NUMBER_LEAST_SHARE 0.0005
#define NUMBER_BELOW_LEAST_SHARE "<0.001"

/* Room for any number that these functions print, and its NUL. */
enum {
    NUMBER_SIZE = 48
};

/* Each prints at `out`, ends with NUL, and returns the address of the NUL. It may overwrite seven
 * bytes after that. */
char *number_print_count(char *out, uint64_t count);
/* Whole numbers up to 2^64 exactly; others to at least 12 digits, without trailing zeros. */
char *number_print(char *out, long double number);
/* The same, for the many numbers of a long output. Most are small whole counts, and on x86 passing
 * a long double to a function costs as much as printing one. */
static inline char *number_print_inline(char *out, long double number)
{
    const double real = (double)number;
    return real >= 0 && real < 1e12 && (double)(int64_t)real == real
               ? number_print_count(out, (uint64_t)(int64_t)real)
               : number_print(out, number);
}

/* With `decimals` places, 1 to 9. */
char *number_print_fixed(char *out, double number, int decimals);
/* Nanoseconds as seconds with `decimals` places, 1 to 9. */
char *number_print_seconds(char *out, uint64_t nanoseconds, int decimals);
/* For people: three digits, then an SI prefix and `unit`, as in "24.0 M/s", "512 M" and "11.7 %".
 * The unit "ns" becomes the unit of time that fits. A long unit is cut. */
char *number_print_short(char *out, long double number, const char *unit);
/* The same, but a whole number keeps its decimals, so that "1.00" lines up with "0.84". */
char *number_print_ratio(char *out, long double number, const char *unit);

/* The whole of `text`, in decimal, or in hexadecimal after "0x". */
bool number_parse_count(const char *text, uint64_t *count);
/* The whole of `text`, as a finite number. */
bool number_parse_real(const char *text, double *number);

/* By how much `a` is more than `b`, or 0. */
static inline uint64_t number_excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* CLOCK_MONOTONIC. */
uint64_t number_now_ns(void);
/* The CPU time that hwtop has taken. */
uint64_t number_own_cpu_ns(void);
