/* What a comparison and its gate share. */
#pragma once

#include "backend/compare/comparison.h"

enum {
    SIDES = 2
};

struct pair {
    const struct series *named;         /* one that is not NULL, for the name and phase */
    const struct series *series[SIDES]; /* NULL where a file lacks the row */
    struct estimate estimates[SIDES];
    struct change change;
};

struct comparison {
    const struct summary *summaries[SIDES];
    bool as_rates;
    GArray *pairs;
};

static inline const struct pair *comparison_pair(const struct comparison *comparison, size_t index)
{
    return &g_array_index(comparison->pairs, struct pair, index);
}

bool pair_is_count(const struct pair *pair);
/* The pair's verdict in words. Free with g_free. */
char *pair_verdict(const struct pair *pair);
/* Of the first number, rounded; or NaN. */
long double pair_noise_percent(const struct pair *pair);
/* Why the two numbers may not mean the same, or NULL. */
const char *pair_mismatch(const struct comparison *comparison, const struct pair *pair);

/* Rounds to `digits` significant digits, for printing a spread or a percentage. */
long double comparison_round(long double number, int digits);
void comparison_add_line(GStrvBuilder *lines, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Adds a line if two runs, of so many nanoseconds, differ much in length. */
void comparison_mention_lengths(GStrvBuilder *lines, uint64_t a, uint64_t b);

/* What may follow the words of a rise. */
#define GATE_WITHIN_NOISE ", but that is within its noise, so it passes"
#define GATE_TOO_LITTLE_DATA ", with too little data to rule out noise"
void comparison_add_rise(GStrvBuilder *lines, const char *label, const long double numbers[SIDES],
                         const char *unit, const char *doubt);
/* Whether a rise by `percent` is small enough for noise to excuse it from the check of `limit`. */
bool gate_excuses_as_noise(double percent, double limit);
