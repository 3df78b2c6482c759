/* Values and times as the screen shows them. `out` has NUMBER_SIZE bytes, and is returned. */
#pragma once

#include "backend/model/bucket.h"
#include "backend/model/value.h"
#include "base/number.h"
#include "tui/theme/theme.h"

/* The unit for a cell: "" where the title starts with it, as in "CPUs busy", and for a ratio's
 * long one, such as "insn/cycle", which would crowd out whole columns. */
const char *label_unit(const struct row *row);
/* A round number, without trailing zeros: "30 M/s". */
const char *label_scale(char *out, const struct row *row, double level, bool is_rate);
/* The value's rate if `as_rate` and it has one, else its number: "24.0 M/s", "11.7 %", or "–". */
const char *label_value(char *out, const struct row *row, const struct value *value, bool as_rate);
/* The same for a cell with no room for more: "~" marks an estimate, a word a missing number. */
const char *label_cell(char *out, const struct row *row, const struct value *value, bool as_rate);
enum role label_role(const struct value *value);

/* "01:42", "1:02:03", with `decimals` places of a second; or a count on AXIS_POSITION. */
const char *label_position(char *out, enum axis axis, uint64_t position, int decimals);
/* The places that tell apart times which are `step` nanoseconds from each other, up to 3. */
int label_decimals(uint64_t step);
/* "1.00 s", or a count on AXIS_POSITION. */
const char *label_length(char *out, enum axis axis, uint64_t length);
/* "00:12 to 00:15", with the places that its length needs. Free with g_free. */
char *label_stretch(enum axis axis, struct stretch stretch);
