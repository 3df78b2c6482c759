#include "tui/widgets/labels.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    LONGEST_RATIO_UNIT = 4
};

const char *label_unit(const struct row *row)
{
    const size_t length = strlen(row->unit);
    const bool is_in_title = g_str_has_prefix(row->title, row->unit) && row->title[length] == ' ';
    return is_in_title || (!row->is_count && length > LONGEST_RATIO_UNIT) ? "" : row->unit;
}

static const char *label_level(char *out, const struct row *row, double level, bool is_rate)
{
    if (isnan(level)) {
        g_strlcpy(out, "–", NUMBER_SIZE);
        return out;
    }
    if (g_str_equal(row->unit, "CPUs") && level > 0 && level < NUMBER_LEAST_SHARE) {
        g_strlcpy(out, NUMBER_BELOW_LEAST_SHARE, NUMBER_SIZE);
        return out;
    }
    char unit[NUMBER_SIZE];
    g_strlcpy(unit, label_unit(row), sizeof unit);
    g_strlcat(unit, is_rate ? "/s" : "", sizeof unit);
    (row->is_count ? number_print_short : number_print_ratio)(out, level, unit);
    return out;
}

const char *label_scale(char *out, const struct row *row, double level, bool is_rate)
{
    label_level(out, row, level, is_rate);
    const char *unit = out + strspn(out, "0123456789.");
    char *end = out + (unit - out);
    if (memchr(out, '.', (size_t)(unit - out))) {
        while (end[-1] == '0') {
            end--;
        }
        end -= end[-1] == '.';
    }
    memmove(end, unit, strlen(unit) + 1);
    return out;
}

const char *label_value(char *out, const struct row *row, const struct value *value, bool as_rate)
{
    const bool is_rate = as_rate && !isnan(value->rate);
    const double number = status_has_number(value->status) ? (double)value->number : NAN;
    return label_level(out, row, is_rate ? value->rate : number, is_rate);
}

const char *label_cell(char *out, const struct row *row, const struct value *value, bool as_rate)
{
    char text[NUMBER_SIZE];
    const bool is_estimate = value->status == STATUS_SCALED || status_is_simulated(value->status);
    g_strlcpy(out, is_estimate ? "~" : "", NUMBER_SIZE);
    g_strlcat(out,
              value->status > STATUS_UNDEFINED ? status_name(value->status)
                                               : label_value(text, row, value, as_rate),
              NUMBER_SIZE);
    return out;
}

enum role label_role(const struct value *value)
{
    return status_has_number(value->status) && value->number != 0 ? ROLE_VALUE : ROLE_DIM;
}

const char *label_position(char *out, enum axis axis, uint64_t position, int decimals)
{
    if (axis != AXIS_TIME) {
        return label_length(out, axis, position);
    }
    const uint64_t seconds = position / NS_PER_SECOND;
    char hours[NUMBER_SIZE] = "";
    char fraction[NUMBER_SIZE] = "0";
    if (seconds >= 3600) {
        g_stpcpy(number_print_count(hours, seconds / 3600), ":");
    }
    if (decimals > 0) {
        number_print_seconds(fraction, position % NS_PER_SECOND, decimals);
    }
    g_snprintf(out, NUMBER_SIZE, "%s%02" PRIu64 ":%02" PRIu64 "%s", hours, seconds / 60 % 60,
               seconds % 60, fraction + 1);
    return out;
}

int label_decimals(uint64_t step)
{
    return (step < NS_PER_SECOND) + (step < 100 * NS_PER_MS) + (step < 10 * NS_PER_MS);
}

const char *label_length(char *out, enum axis axis, uint64_t length)
{
    number_print_short(out, length, axis == AXIS_TIME ? "ns" : "");
    return out;
}

char *label_stretch(enum axis axis, struct stretch stretch)
{
    /* Intervals are a little shorter than their nominal length as often as longer. */
    const uint64_t length = stretch.end - stretch.start;
    const bool is_whole = (stretch.start % NS_PER_SECOND) + (stretch.end % NS_PER_SECOND) == 0;
    const int decimals =
        MAX(label_decimals(length + length / 8), !is_whole && length < 60 * NS_PER_SECOND);
    char start[NUMBER_SIZE], end[NUMBER_SIZE];
    return g_strdup_printf("%s to %s", label_position(start, axis, stretch.start, decimals),
                           label_position(end, axis, stretch.end, decimals));
}
