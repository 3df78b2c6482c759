/* The one place where readings are scaled and become a row's value. */
#pragma once

#include "backend/model/frame.h"

struct value {
    long double number; /* holds any 64-bit count exactly; only if status_has_number */
    double rate;        /* per second of wall time; NaN for a ratio, or without a time axis */
    double coverage;    /* 0 to 1, of the least covered operand; NaN if that is not known */
    enum status status;
    unsigned domains;   /* see schema_row_domains */
    struct reading raw; /* of the least covered operand; that of each core type, added up */
};

/* `operands` has a reading for each of the row's operands, over `duration` on the schema's axis. */
struct value value_of_operands(const struct schema *schema, const struct row *row,
                               const struct reading *operands, uint64_t duration);
struct value value_in_frame(const struct frame *frame, size_t scope, size_t row);

/* A row's value for one call of a region. Each is NaN if it is not known. */
struct call_costs {
    double mean, deviation, least, most;
};

/* From the spread of the row's operand. Only a count of one operand has any. */
struct call_costs value_call_costs(const struct row *row, const struct spread *spread);
struct call_costs value_call_costs_in_frame(const struct frame *frame, size_t scope, size_t row);

/* What a bar, a chart or a sort uses: the rate where there is one, else the number; or NaN. */
double value_level(const struct value *value);
