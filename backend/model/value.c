#include "backend/model/value.h"

#include "base/number.h"
#include "eventdb/formula/formula_builder.h"

#include <math.h>

#define LEAST_COVERAGE_OF_ZERO 0.99

/* A type of core on which the events never had a turn is estimated at the rate of the other types,
 * if it had at most one part in this many of the time. Types differ too much to allow more. */
enum {
    UNCOUNTED_TYPE_PARTS = 10
};

/* A row's operands over one span of time. */
struct operands {
    const struct schema *schema;
    const struct row *row;
    const struct reading *readings;
    const size_t *places; /* operand i is readings[places[i]], or readings[i] without it */
};

static const struct counter *counter_of(const struct operands *operands, size_t index)
{
    return schema_counter(operands->schema, operands->row->operands[index]);
}

static const struct reading *reading_of(const struct operands *operands, size_t index)
{
    return &operands->readings[operands->places ? operands->places[index] : index];
}

static double coverage_of(const struct reading *reading)
{
    return reading->running >= reading->enabled
               ? 1
               : (double)reading->running / (double)reading->enabled;
}

static enum status status_of(const struct counter *counter, const struct reading *reading)
{
    if (counter->level && reading->value == 0) {
        return STATUS_UNDEFINED; /* no process was there to be looked at */
    }
    if (reading->running >= reading->enabled) {
        return STATUS_EXACT;
    }
    /* Such a counter's value is only what was seen. Where counts may be elsewhere, a 0 is given
     * only if it holds for nearly all of the time. */
    const bool is_unseen = counter->is_scaled && reading->missing == STATUS_SCALED &&
                           reading->value == 0 && coverage_of(reading) < LEAST_COVERAGE_OF_ZERO;
    return reading->running && !is_unseen ? STATUS_SCALED : STATUS_STARVED;
}

/* Running time whose counts may belong to another phase is not covered, but is not scaled for. */
static void note_slips(struct value *value, const struct operands *operands)
{
    double share = 1;
    for (size_t i = 0; i < operands->row->operand_count; i++) {
        const struct reading *reading = reading_of(operands, i);
        if (reading->slip_us) {
            const double slip = (double)reading->slip_us * READING_NS_PER_US;
            share = fmin(share, 1 - slip / fmax((double)reading->enabled, slip));
            value->status = MAX(value->status, STATUS_SCALED);
        }
    }
    value->coverage *= share;
}

/* The estimate of the whole count. */
static long double estimate(const struct counter *counter, const struct reading *reading)
{
    if (counter->level == LEVEL_MEAN) {
        return roundl(reading_mean_level(reading));
    }
    if (counter->decimals) {
        return reading->value / powl(10, counter->decimals);
    }
    if (status_of(counter, reading) != STATUS_SCALED || counter->is_scaled) {
        return reading->value;
    }
    return roundl(reading_estimate(reading));
}

/* Notes in `value` how much of the time a reading covers. */
static void take_coverage(struct value *value, const struct reading *reading)
{
    if (coverage_of(reading) < value->coverage) {
        value->coverage = coverage_of(reading);
        value->raw = *reading;
    }
}

/* Whether counts of different core types meet in the formula only by being added up. */
static bool adds_up_types(const struct operands *operands)
{
    const struct formula *formula = operands->row->formula;
    g_autofree unsigned *types = g_new0(unsigned, formula->count);
    for (size_t i = 0; i < formula->count; i++) {
        const struct formula_node *node = &formula->nodes[i];
        if (node->op == FORMULA_OPERAND) {
            types[i] = counter_of(operands, (size_t)node->number)->core_type_bit;
        }
        for (unsigned k = 0; k < formula_arity(node->op); k++) {
            const unsigned more = types[node->arguments[k]];
            if (types[i] && more && types[i] != more &&
                (node->op != FORMULA_ADD || types[i] & more)) {
                return false;
            }
            types[i] |= more;
        }
    }
    return true;
}

/* For a formula over sums of core types: each type weighs as much as the time spent on it, so a
 * short visit to one type does not spoil what was counted on another. */
static void weigh_types(struct value *value, const struct operands *operands, long double *counts)
{
    struct reading sum = {0};
    uint64_t uncounted_ns = 0;
    unsigned uncounted_types = 0;
    for (unsigned bit = 1; bit < 1U << MACHINE_MAX_CORE_TYPES; bit <<= 1) {
        const struct reading *least = NULL;
        for (size_t i = 0; i < operands->row->operand_count; i++) {
            const struct counter *counter = counter_of(operands, i);
            const struct reading *reading = reading_of(operands, i);
            if (counter->core_type_bit == bit) {
                least = !least || coverage_of(reading) < coverage_of(least) ? reading : least;
                uncounted_types |= status_of(counter, reading) == STATUS_STARVED ? bit : 0;
            }
        }
        if (least) {
            reading_add(&sum, least);
            uncounted_ns += uncounted_types & bit ? least->enabled : 0;
        }
    }
    take_coverage(value, &sum);
    value->status =
        MAX(value->status,
            uncounted_ns > sum.enabled / UNCOUNTED_TYPE_PARTS ? STATUS_STARVED : STATUS_SCALED);
    for (size_t i = 0; value->status < STATUS_STARVED && i < operands->row->operand_count; i++) {
        const unsigned bit = counter_of(operands, i)->core_type_bit;
        if (bit & uncounted_types) {
            counts[i] = 0;
        } else if (bit && uncounted_types && !counter_of(operands, i)->is_scaled) {
            counts[i] = roundl(counts[i] * sum.enabled / (sum.enabled - uncounted_ns));
        }
    }
}

/* Fills `counts`, and returns a value that lacks only its number and rate. */
static struct value take_operands(const struct operands *operands, long double *counts)
{
    const struct row *row = operands->row;
    struct value value = {.rate = NAN,
                          .coverage = 1,
                          .status = row->unavailable ? STATUS_UNSUPPORTED : STATUS_EXACT,
                          .domains = schema_row_domains(operands->schema, row)};
    bool is_weighed = false;
    for (size_t i = 0; i < row->operand_count; i++) {
        const struct counter *counter = counter_of(operands, i);
        const struct reading *reading = reading_of(operands, i);
        counts[i] = estimate(counter, reading);
        value.status = MAX(value.status, MAX(counter->status, reading->missing));
        value.raw = i == 0 ? *reading : value.raw;
        is_weighed |= counter->core_type_bit && reading->running < reading->enabled;
    }
    is_weighed = is_weighed && row->formula && adds_up_types(operands);
    for (size_t i = 0; i < row->operand_count; i++) {
        if (!is_weighed || !counter_of(operands, i)->core_type_bit) {
            value.status =
                MAX(value.status, status_of(counter_of(operands, i), reading_of(operands, i)));
            take_coverage(&value, reading_of(operands, i));
        }
    }
    if (is_weighed) {
        weigh_types(&value, operands, counts);
    }
    note_slips(&value, operands);
    return value;
}

static bool has_doubtful_zero(const struct operands *operands)
{
    for (size_t i = 0; i < operands->row->operand_count; i++) {
        if (counter_of(operands, i)->doubts_zero && reading_of(operands, i)->value == 0 &&
            reading_of(operands, i)->running > 0) {
            return true;
        }
    }
    return false;
}

/* The length of the time itself would always be a second each second. */
static bool has_rate(const struct row *row)
{
    return row->is_count && row->operand_count > 0 &&
           (*row->name != 'd' || !g_str_equal(row->name, "duration_time"));
}

static struct value derive(const struct schema *schema, const struct row *row,
                           const struct reading *readings, const size_t *places, uint64_t duration)
{
    const struct operands operands = {schema, row, readings, places};
    long double counts[ROW_MAX_OPERANDS];
    struct value value = take_operands(&operands, counts);
    if (!status_has_number(value.status)) {
        value.coverage = value.status >= STATUS_UNSUPPORTED ? NAN : 0;
        value.domains = value.status >= STATUS_UNSUPPORTED ? 0 : value.domains;
        return value;
    }
    if (has_doubtful_zero(&operands)) {
        value.status = STATUS_UNSUPPORTED;
        return value;
    }
    /* A simulation's wall time says nothing of the program's. */
    const bool has_time = schema->axis == AXIS_TIME && !status_is_simulated(value.status);
    const double seconds = has_time ? (double)duration / NS_PER_SECOND : NAN;
    const long double number = formula_evaluate(row->formula, counts, seconds) * row->scale;
    if (!isfinite((double)number)) {
        value.status = STATUS_UNDEFINED;
        return value;
    }
    value.number = number;
    value.coverage = value.status == STATUS_INCOMPLETE ? NAN : value.coverage;
    if (seconds > 0 && has_rate(row)) {
        value.rate = (double)number / seconds;
    }
    return value;
}

struct value value_of_operands(const struct schema *schema, const struct row *row,
                               const struct reading *operands, uint64_t duration)
{
    return derive(schema, row, operands, NULL, duration);
}

/* Whether the row's value is just its one reading's, with nothing to scale or to doubt. */
static bool is_plain_count(const struct frame *frame, const struct row *row,
                           const struct reading *readings)
{
    if (row->operand_count != 1 || row->unavailable || row->scale != 1 ||
        row->formula->count != 1 || row->formula->nodes[0].op != FORMULA_OPERAND) {
        return false;
    }
    const struct counter *counter = schema_counter(frame->schema, row->operands[0]);
    const struct reading *reading = &readings[row->operands[0]];
    return counter->status == STATUS_EXACT && !counter->level && !counter->decimals &&
           !counter->doubts_zero && reading->missing == STATUS_EXACT &&
           reading->running >= reading->enabled && !reading->slip_us;
}

/* Nearly all values of a long file are plain counts, for which `derive` is four times slower. */
struct value value_in_frame(const struct frame *frame, size_t scope, size_t row)
{
    const struct row *derived = schema_row(frame->schema, row);
    const struct reading *readings = frame_readings(frame, scope);
    const uint64_t duration = frame->end - frame->start;
    if (!is_plain_count(frame, derived, readings)) {
        return derive(frame->schema, derived, readings, derived->operands, duration);
    }
    const struct reading *reading = &readings[derived->operands[0]];
    const bool is_timed = frame->schema->axis == AXIS_TIME && duration > 0 && has_rate(derived);
    return (struct value){
        .number = reading->value,
        .rate = is_timed ? (double)reading->value / ((double)duration / NS_PER_SECOND) : NAN,
        .coverage = 1,
        .status = STATUS_EXACT,
        .domains = schema_counter(frame->schema, derived->operands[0])->domains & DOMAIN_ALL,
        .raw = *reading};
}

struct call_costs value_call_costs(const struct row *row, const struct spread *spread)
{
    if (!row->is_count || !row->formula || row->operand_count != 1 || spread->calls == 0) {
        return (struct call_costs){NAN, NAN, NAN, NAN};
    }
    /* A count adds up, so it is its operand times a constant. */
    const double factor =
        (double)formula_evaluate(row->formula, &(long double){1}, NAN) * row->scale;
    return (struct call_costs){factor * spread->mean, fabs(factor) * spread_deviation(spread),
                               factor * (double)spread->least, factor * (double)spread->most};
}

struct call_costs value_call_costs_in_frame(const struct frame *frame, size_t scope, size_t row)
{
    const struct row *derived = schema_row(frame->schema, row);
    return value_call_costs(derived, frame->spreads && derived->operand_count == 1
                                         ? &frame_spreads(frame, scope)[derived->operands[0]]
                                         : &(struct spread){0});
}

double value_level(const struct value *value)
{
    if (!status_has_number(value->status)) {
        return NAN;
    }
    return isnan(value->rate) ? (double)value->number : value->rate;
}
