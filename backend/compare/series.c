/* Neighbouring intervals resemble each other, so they are no independent samples. Long batches of
 * them nearly are, and leaving out one batch at a time (the jackknife) gives the standard error of
 * any formula over their sums. */
#include "backend/compare/series.h"

#include "base/number.h"

#include <math.h>
#include <string.h>

enum {
    MOST_BATCHES = 16,
    LEAST_INTERVALS = 4,
};

/* A standard error above this share of the number means that the counts came in bursts. That says
 * nothing about noise, so the error is then unknown. */
#define MAX_RELATIVE_ERROR 0.25

struct batch {
    uint64_t duration;
    /* For series_add_value: of the values that had a number, their length, their sum, and their sum
     * weighted by length. */
    long double counted, sum, weighted;
    long double highest;
    struct spread spread; /* of a region's calls; for a series of readings, in those */
    struct reading operands[];
};

static size_t operand_count(const struct series *series)
{
    return series->row ? series->row->operand_count : 0;
}

static size_t batch_bytes(const struct series *series)
{
    return sizeof(struct batch) + operand_count(series) * sizeof(struct reading);
}

static struct batch *batch_at(const struct series *series, size_t index)
{
    return (void *)(series->batches->data + index * batch_bytes(series));
}

struct series *series_new(const char *phase, const char *name, const struct schema *schema,
                          const struct row *row)
{
    struct series *series = g_new(struct series, 1);
    *series = (struct series){.phase = g_strdup(phase),
                              .name = g_strdup(name),
                              .unit = g_strdup(row ? row->unit : ""),
                              .caches = g_strdup(row ? schema_row_caches(schema, row) : ""),
                              .is_count = row && row->is_count,
                              .schema = schema ? schema_ref(schema) : NULL,
                              .row = row,
                              .best = STATUS_DENIED,
                              .batch_size = 1};
    series->domains = schema && row ? schema_row_domains(schema, row) : 0;
    series->batches = g_array_new(false, true, (guint)batch_bytes(series));
    return series;
}

void series_free(struct series *series)
{
    g_free(series->phase);
    g_free(series->name);
    g_free(series->unit);
    g_free(series->caches);
    schema_unref(series->schema);
    g_array_unref(series->batches);
    g_free(series);
}

static void add_batch(const struct series *series, struct batch *sum, const struct batch *more)
{
    sum->duration += more->duration;
    sum->counted += more->counted;
    sum->sum += more->sum;
    sum->weighted += more->weighted;
    sum->highest = MAX(sum->highest, more->highest);
    spread_add(&sum->spread, &more->spread);
    for (size_t i = 0; i < operand_count(series); i++) {
        reading_add(&sum->operands[i], &more->operands[i]);
    }
}

static struct batch *take_sample(struct series *series, uint64_t duration)
{
    if (series->sample_count == MOST_BATCHES * series->batch_size) {
        for (size_t i = 0; i < MOST_BATCHES / 2; i++) {
            memmove(batch_at(series, i), batch_at(series, 2 * i), batch_bytes(series));
            add_batch(series, batch_at(series, i), batch_at(series, 2 * i + 1));
        }
        g_array_set_size(series->batches, MOST_BATCHES / 2);
        series->batch_size *= 2;
    }
    if ((series->sample_count++ & (series->batch_size - 1)) == 0) {
        g_array_set_size(series->batches, series->batches->len + 1);
    }
    struct batch *batch = batch_at(series, series->batches->len - 1);
    batch->duration += duration;
    series->duration += duration;
    return batch;
}

void series_add_frame(struct series *series, const struct frame *frame, size_t scope,
                      const struct row *row, bool is_one_phase)
{
    struct batch *batch = take_sample(series, frame->end - frame->start);
    for (size_t i = 0; i < row->operand_count; i++) {
        reading_add(&batch->operands[i], &frame_readings(frame, scope)[row->operands[i]]);
        batch->operands[i].slip_us *= is_one_phase;
    }
    if (frame->spreads && row->operand_count == 1) {
        series_add_spread(series, &frame_spreads(frame, scope)[row->operands[0]]);
    }
}

void series_add_spread(struct series *series, const struct spread *spread)
{
    spread_add(&batch_at(series, series->batches->len - 1)->spread, spread);
}

void series_add_value(struct series *series, long double number, enum status status,
                      uint64_t duration)
{
    struct batch *batch = take_sample(series, duration);
    series->best = MIN(series->best, status);
    series->worst = MAX(series->worst, status_has_number(status) ? status : STATUS_SCALED);
    if (status_has_number(status)) {
        batch->counted += MAX(duration, 1);
        batch->sum += number;
        batch->highest = MAX(batch->highest, number);
        batch->weighted += number * MAX(duration, 1);
    }
}

/* Over all batches but one. A count is per unit of length unless `as_total`. */
static struct estimate estimate_without(const struct series *series, size_t left_out, bool as_total)
{
    g_autofree struct batch *sum = g_malloc0(batch_bytes(series));
    for (size_t i = 0; i < series->batches->len; i++) {
        if (i != left_out) {
            add_batch(series, sum, batch_at(series, i));
        }
    }
    struct estimate estimate = {.error = NAN};
    if (series->row) {
        const struct value value =
            value_of_operands(series->schema, series->row, sum->operands, sum->duration);
        estimate.status = value.status;
        estimate.number = value.number;
    } else if (sum->counted > 0) {
        estimate.status = series->worst;
        estimate.number = series->is_count  ? sum->sum * MAX(1, sum->duration / sum->counted)
                          : series->is_peak ? sum->highest
                                            : sum->weighted / sum->counted;
    } else {
        estimate.status = MAX(series->best, STATUS_UNDEFINED);
    }
    if (series->is_count && !as_total) {
        estimate.number /= MAX(sum->duration, 1);
    }
    return estimate;
}

static double jackknife_error(const struct series *series)
{
    const size_t count = series->batches->len;
    long double mean = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        const struct estimate estimate = estimate_without(series, i, false);
        if (!status_has_number(estimate.status)) {
            return NAN;
        }
        const long double step = estimate.number - mean;
        mean += step / (i + 1);
        squares += step * (estimate.number - mean);
    }
    return (double)sqrtl(squares * (count - 1) / count);
}

/* Gives the total the standard error that the spread of a region's calls shows, if it is known.
 * Calls that follow each other may be alike, so that between batches counts where it is larger. */
static bool take_error_of_calls(const struct series *series, struct estimate *total)
{
    struct spread all = {0};
    for (size_t i = 0; i < series->batches->len; i++) {
        spread_add(&all, &batch_at(series, i)->spread);
    }
    const double deviation =
        series->row ? value_call_costs(series->row, &all).deviation : spread_deviation(&all);
    if (isnan(deviation) || !series->is_count || !series->calls) {
        return false;
    }
    double squares = 0, batches = 0;
    for (size_t i = 0; i < series->batches->len; i++) {
        const struct spread *part = &batch_at(series, i)->spread;
        squares += pow((double)part->calls * (part->mean - all.mean), 2);
        batches += part->calls > 0;
    }
    /* Both are errors of the mean call, in standard deviations of one. */
    const double within = 1 / sqrt((double)all.calls);
    const double between =
        batches >= LEAST_INTERVALS && deviation > 0
            ? sqrt(squares * batches / (batches - 1)) / (double)all.calls / spread_deviation(&all)
            : 0;
    total->error = fmax(within, between) * deviation * series_divisor(series, MEASURE_PER_CALL);
    total->freedom = (between > within ? batches : (double)all.calls) - 1;
    return true;
}

double series_divisor(const struct series *series, enum measure measure)
{
    if (measure != MEASURE_PER_CALL || !series->is_count || series->calls == series) {
        return 1;
    }
    return series->calls ? (double)estimate_without(series->calls, SIZE_MAX, true).number : 0;
}

uint64_t series_time_enabled(const struct series *series)
{
    uint64_t enabled = 0;
    for (size_t i = 0; operand_count(series) > 0 && i < series->batches->len; i++) {
        enabled += batch_at(series, i)->operands[0].enabled;
    }
    return enabled;
}

static struct estimate estimate_in_time(const struct series *series, enum measure measure)
{
    struct estimate estimate = estimate_without(series, SIZE_MAX, measure == MEASURE_TOTAL);
    const bool is_total = series->is_count && measure == MEASURE_TOTAL;
    const double per_second = series->is_count && measure == MEASURE_RATE ? NS_PER_SECOND : 1;
    estimate.number *= per_second;
    if (status_is_simulated(estimate.status)) {
        estimate.error = 0;
    } else if (is_total && take_error_of_calls(series, &estimate)) {
        return estimate;
    } else if (series->stated_freedom > 0) {
        estimate.error = series->stated_error *
                         (per_second > 1 ? per_second / (double)MAX(series->duration, 1) : 1);
        estimate.freedom = series->stated_freedom;
    } else if (series->sample_count >= (measure == MEASURE_PER_RUN ? 2 : LEAST_INTERVALS)) {
        estimate.span = is_total ? (double)series->duration : 0;
        estimate.error = jackknife_error(series) * (is_total ? estimate.span : per_second);
        estimate.freedom = series->batches->len - 1;
        estimate.is_one_run = measure != MEASURE_PER_RUN;
        if (measure != MEASURE_PER_RUN &&
            estimate.error > MAX_RELATIVE_ERROR * fabsl(estimate.number)) {
            estimate.error = NAN;
        }
    }
    return estimate;
}

struct estimate series_estimate(const struct series *series, enum measure measure)
{
    struct estimate estimate =
        estimate_in_time(series, measure == MEASURE_PER_CALL ? MEASURE_TOTAL : measure);
    const double divisor = series_divisor(series, measure);
    if (divisor > 0) {
        estimate.number /= divisor;
        estimate.error /= divisor;
    } else {
        estimate.status = MAX(estimate.status, STATUS_UNDEFINED);
    }
    return estimate;
}
