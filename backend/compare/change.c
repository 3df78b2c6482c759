#include "backend/compare/change.h"

#include <glib.h>
#include <math.h>

/* The chance that Student's t lies within +-sqrt(freedom) * tan(angle): a finite series for whole
 * degrees of freedom (Abramowitz and Stegun, 26.7.3 and 26.7.4). */
static double chance_within(double angle, unsigned freedom)
{
    const bool is_odd = freedom % 2;
    double sum = 0, term = is_odd ? cos(angle) : 1;
    for (unsigned power = is_odd; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cos(angle) * cos(angle) * (power + 1) / (power + 2);
    }
    return is_odd ? (angle + sin(angle) * sum) / G_PI_2 : sin(angle) * sum;
}

/* The size of t that chance exceeds with that risk. Degrees are rounded to the safe side. */
static double critical_t(double freedom, double risk)
{
    enum {
        MOST_DEGREES = 200,
        BISECTIONS = 32
    };
    const unsigned whole = (unsigned)fmin(fmax(floor(freedom + 1e-9), 1), MOST_DEGREES);
    double low = 0, high = G_PI_2;
    for (int i = 0; i < BISECTIONS; i++) {
        const double middle = (low + high) / 2;
        *(chance_within(middle, whole) < 1 - risk ? &low : &high) = middle;
    }
    return sqrt(whole) * tan(high);
}

static double noise_between(const struct estimate *before, const struct estimate *after,
                            double risk)
{
    const double a = before->error * before->error, b = after->error * after->error;
    if (!(a + b > 0)) {
        return a + b;
    }
    const double spread =
        (a > 0 ? a * a / before->freedom : 0) + (b > 0 ? b * b / after->freedom : 0);
    return critical_t((a + b) * (a + b) / spread, risk) * sqrt(a + b);
}

/* Whether two totals differ only because one run was longer: scaled to the same length, they are
 * within noise. The intervals of one run show how its rate varies, but not how the length of a run
 * varies, so such a difference cannot be called real. */
static bool is_due_to_length(const struct estimate *before, const struct estimate *after,
                             double noise)
{
    if (before->span <= 0 || after->span <= 0) {
        return false;
    }
    const long double alike = after->number * before->span / after->span - before->number;
    return (after->number > before->number ? alike : -alike) <= noise;
}

struct change change_between(const struct estimate *before, const struct estimate *after,
                             double risk)
{
    if (MAX(before->status, after->status) >= STATUS_INCOMPLETE) {
        return (struct change){NAN, NAN, VERDICT_MISSING, false};
    }
    const long double difference = after->number - before->number;
    const double spread = noise_between(before, after, risk);
    const double stray = MAX(before->stray, after->stray);
    struct change change = {.noise = stray > 0 ? fmax(spread, stray) : spread,
                            .verdict = VERDICT_SAME};
    if (difference == 0) {
        return change;
    }
    change.percent = before->number == 0 ? copysign(INFINITY, (double)difference)
                                         : (double)(100 * difference / fabsl(before->number));
    if (fabsl(difference) <= stray) {
        change.verdict = VERDICT_NOISE;
    } else if (fabsl(difference) <= spread) {
        /* A total is the same however its counts are spread over the intervals of its run. */
        change.verdict = before->span > 0 || after->span > 0 ? VERDICT_UNSURE : VERDICT_NOISE;
        change.is_doubtful = before->is_one_run || after->is_one_run;
    } else if (isnan(spread) || is_due_to_length(before, after, spread)) {
        change.verdict = VERDICT_UNSURE;
    } else {
        change.verdict = difference > 0 ? VERDICT_HIGHER : VERDICT_LOWER;
    }
    return change;
}

const char *change_verdict_name(enum change_verdict verdict)
{
    static const char *const words[] = {[VERDICT_SAME] = "same",
                                        [VERDICT_NOISE] = "within noise",
                                        [VERDICT_HIGHER] = "higher",
                                        [VERDICT_LOWER] = "lower",
                                        [VERDICT_UNSURE] = "too little data",
                                        [VERDICT_OTHER_CACHES] = "other caches"};
    g_assert(verdict != VERDICT_MISSING);
    return words[verdict];
}
