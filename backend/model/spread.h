/* How one counter's count varies between the calls of a region. */
#pragma once

#include <math.h>
#include <stdint.h>

/* All 0 for no calls. A call that the counter saw only a part of is left out. */
struct spread {
    uint64_t calls;
    uint64_t least, most;
    double mean;
    double squares; /* the sum of each call's squared distance from the mean */
};

static inline void spread_add(struct spread *sum, const struct spread *more)
{
    if (sum->calls == 0 || more->calls == 0) {
        *sum = sum->calls ? *sum : *more;
        return;
    }
    const double share = (double)more->calls / ((double)sum->calls + (double)more->calls);
    const double distance = more->mean - sum->mean;
    sum->squares += more->squares + distance * distance * (double)sum->calls * share;
    sum->mean += distance * share;
    sum->calls += more->calls;
    sum->least = more->least < sum->least ? more->least : sum->least;
    sum->most = more->most > sum->most ? more->most : sum->most;
}

/* The standard deviation of one call; NaN for fewer than two. */
static inline double spread_deviation(const struct spread *spread)
{
    return spread->calls > 1 ? sqrt(spread->squares / (double)(spread->calls - 1)) : NAN;
}
