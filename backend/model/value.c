#include "backend/model/value.h"

#include "base/number.h"

#include <math.h>

#define LEAST_COVERAGE_OF_ZERO 0.99

/* Returns the estimate of the whole count, and notes in `value` how far it can be trusted. */
static long double take_operand(struct value *value, const struct counter *counter,
                                const struct reading *reading, bool is_first)
{
    const bool is_whole = reading->running >= reading->enabled;
    const double coverage = is_whole ? 1 : (double)reading->running / (double)reading->enabled;
    /* Such a counter's value is only what was seen. Where counts may be elsewhere, a 0 is given
     * only if it holds for nearly all of the time. */
    const bool is_unseen = counter->is_scaled && reading->missing == STATUS_SCALED &&
                           reading->value == 0 && coverage < LEAST_COVERAGE_OF_ZERO;
    const enum status status = is_whole                         ? STATUS_EXACT
                               : reading->running && !is_unseen ? STATUS_SCALED
                                                                : STATUS_STARVED;
    value->status = MAX(MAX(value->status, status), MAX(counter->status, reading->missing));
    value->domains |= counter->domains;
    if (is_first || coverage < value->coverage) {
        value->coverage = coverage;
        value->raw = *reading;
    }
    if (status != STATUS_SCALED || counter->is_scaled) {
        return reading->value;
    }
    return roundl((long double)reading->value * reading->enabled / reading->running);
}

/* Operand i is readings[places[i]], or readings[i] without `places`. */
static struct value derive(const struct schema *schema, const struct row *row,
                           const struct reading *readings, const size_t *places, uint64_t duration)
{
    struct value value = {
        .rate = NAN, .coverage = 1, .status = row->unavailable ? STATUS_UNSUPPORTED : STATUS_EXACT};
    long double counts[ROW_MAX_OPERANDS];
    for (size_t i = 0; i < row->operand_count; i++) {
        counts[i] = take_operand(&value, schema_counter(schema, row->operands[i]),
                                 &readings[places ? places[i] : i], i == 0);
    }
    if (!status_has_number(value.status)) {
        value.coverage = value.status >= STATUS_UNSUPPORTED ? NAN : 0;
        value.domains = value.status >= STATUS_UNSUPPORTED ? 0 : value.domains;
        return value;
    }
    /* A simulation's wall time says nothing of the program's. */
    const bool has_time = schema->axis == AXIS_TIME && value.status != STATUS_SIMULATED;
    const double seconds = has_time ? (double)duration / NS_PER_SECOND : NAN;
    const long double number = formula_evaluate(row->formula, counts, seconds) * row->scale;
    if (!isfinite((double)number)) {
        value.status = STATUS_UNDEFINED;
        return value;
    }
    value.number = number;
    if (row->is_count && seconds > 0) {
        value.rate = (double)number / seconds;
    }
    return value;
}

struct value value_of_operands(const struct schema *schema, const struct row *row,
                               const struct reading *operands, uint64_t duration)
{
    return derive(schema, row, operands, NULL, duration);
}

struct value value_in_frame(const struct frame *frame, size_t scope, size_t row)
{
    const struct row *derived = schema_row(frame->schema, row);
    return derive(frame->schema, derived, frame_readings(frame, scope), derived->operands,
                  frame->end - frame->start);
}

double value_level(const struct value *value)
{
    if (!status_has_number(value->status)) {
        return NAN;
    }
    return isnan(value->rate) ? (double)value->number : value->rate;
}
