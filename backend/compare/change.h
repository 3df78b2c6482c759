/* How a number changed, and whether that is more than noise. */
#pragma once

#include "backend/model/reading.h"

struct estimate {
    long double number; /* only if status_has_number */
    enum status status;
    double error;   /* its standard error, or NaN when that is not known */
    double freedom; /* the degrees of freedom of `error` */
    /* For a total whose error comes from the intervals of one run, that run's length; else 0. */
    double span;
    bool is_one_run; /* `error` comes from its intervals, and so from its phases too */
    double stray;    /* how much of the number the kernel may have added by chance; see strays.h */
};

enum change_verdict {
    VERDICT_SAME,
    VERDICT_NOISE,
    VERDICT_HIGHER,
    VERDICT_LOWER,
    VERDICT_UNSURE,       /* too little data to tell */
    VERDICT_MISSING,      /* a side has no number, or an incomplete one */
    VERDICT_OTHER_CACHES, /* simulated with different ones, so no change can be told */
};

struct change {
    double percent; /* of `before`: infinite from 0, and NaN without two numbers */
    double noise;   /* the largest difference that noise explains at the risk taken, or NaN */
    enum change_verdict verdict;
    bool is_doubtful; /* VERDICT_NOISE rests on the intervals of one run */
};

/* As diff prints it. Not for VERDICT_MISSING, whose words depend on what is missing. */
const char *change_verdict_name(enum change_verdict verdict);

/* The usual chance that noise is taken for a change. */
#define CHANGE_RISK 0.05

/* Welch's t-test, for a difference that is more than stray events explain. */
struct change change_between(const struct estimate *before, const struct estimate *after,
                             double risk);
