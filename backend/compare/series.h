/* One row over the intervals or runs of a file, summed into a few batches that show its spread. */
#pragma once

#include "backend/compare/change.h"
#include "backend/model/value.h"

/* How a count is expressed for comparison. */
enum measure {
    MEASURE_TOTAL,
    MEASURE_RATE,     /* per second */
    MEASURE_PER_RUN,  /* each sample is a run, of length 1 */
    MEASURE_PER_CALL, /* of a region */
};

struct series {
    char *phase; /* or the region */
    char *name, *unit;
    char *caches; /* as in struct counter, but "" for none */
    bool is_count;
    bool is_peak; /* in a series of values: the highest stands for all, in place of the mean */
    bool is_only_shown;         /* the user did not ask for it, so --fail-above leaves it out */
    const struct series *calls; /* of the same region, or NULL */
    unsigned domains;
    uint64_t duration;
    /* Where the file states the spread: the standard error, and its degrees of freedom. Else 0. */
    double stated_error, stated_freedom;

    const struct schema *schema; /* NULL, as is `row`, for a series of values */
    const struct row *row;
    enum status best, worst; /* in a series of values */
    GArray *batches;
    uint64_t sample_count, batch_size;
};

/* A series of raw readings for a row of the schema, fed by series_add_frame. With NULL for both, a
 * series of values already worked out, as hwtop's rows have them, fed by series_add_value. */
struct series *series_new(const char *phase, const char *name, const struct schema *schema,
                          const struct row *row);
void series_free(struct series *series);

/* `row` belongs to the frame's schema, and has the same formula as the series's row. */
void series_add_frame(struct series *series, const struct frame *frame, size_t scope,
                      const struct row *row, bool is_one_phase);
void series_add_value(struct series *series, long double number, enum status status,
                      uint64_t duration);

/* Adds to the last value the spread of the calls that it is the sum of. */
void series_add_spread(struct series *series, const struct spread *spread);

/* How many calls a count is divided by for that measure: 1 unless it is per call. */
double series_divisor(const struct series *series, enum measure measure);
/* How long its counter was enabled in all, which for a task is its time on a CPU; 0 if not known.
 */
uint64_t series_time_enabled(const struct series *series);
struct estimate series_estimate(const struct series *series, enum measure measure);
