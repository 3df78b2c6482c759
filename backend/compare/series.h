/* One row over the intervals or runs of a file, summed into a few batches that show its spread. */
#pragma once

#include "backend/compare/change.h"
#include "backend/model/value.h"

/* What the number of a count is. */
enum measure {
    MEASURE_TOTAL,
    MEASURE_RATE,    /* per second */
    MEASURE_PER_RUN, /* each sample is a run, of length 1 */
};

struct series {
    char *phase, *name, *unit;
    bool is_count;
    unsigned domains;
    uint64_t duration;
    /* Where the file states the spread: the standard error, and its degrees of freedom. Else 0. */
    double stated_error, stated_freedom;

    const struct schema *schema; /* with `row`; NULL for a series of finished values */
    const struct row *row;
    enum status best, worst; /* of finished values */
    GArray *batches;
    uint64_t sample_count, batch_size;
};

/* Of readings, for a row of the schema; with NULL for both, of finished values. */
struct series *series_new(const char *phase, const char *name, const struct schema *schema,
                          const struct row *row);
void series_free(struct series *series);

/* `row` is the frame's own, and has the same formula. */
void series_add_frame(struct series *series, const struct frame *frame, const struct row *row);
void series_add_value(struct series *series, long double number, enum status status,
                      uint64_t duration);

struct estimate series_estimate(const struct series *series, enum measure measure);
