/* One line of `perf stat -x` or `perf stat -j`. */
#pragma once

#include "backend/model/frame.h"

/* Finds a line of -x by its running time and percentage. The first group is the separator. A
 * spreadsheet may have quoted them, rounded the time, and dropped the percentage's zeros. */
#define PERF_CSV_PATTERN                                                                           \
    "([^\\w\\r\\n.<>\"]{1,4}?)\"?\\d+(?:\\.0|[.,]\\d+E\\+\\d+)?\"?\\1\"?"                          \
    "(?:\\d{1,3}[.,]\\d\\d|100|0|\\d{1,3}\\.\\d|\\d\\.\\d+E\\+0\\d)\"?(?:\\1|\\r?$)"

/* What the counts of a line are for. */
enum perf_place {
    PERF_WHOLE,
    PERF_CPU,
    PERF_CPU_GROUP, /* a core, cache, die, socket or node */
    PERF_THREAD,
};

/* A number with nine decimal places. */
struct decimal {
    uint64_t whole;
    uint32_t billionths;
};

/* The strings are within the line. */
struct perf_line {
    bool may_be_cut; /* set by the caller: the text had no line end */
    bool has_time;
    struct decimal time;
    enum perf_place place;
    const char *id; /* "3", "S0-D0-C1", "name-1234" or "" */
    const char *unit, *event;
    enum status missing;
    struct decimal value, percent;
    uint64_t running;
    bool has_variance;
    struct decimal variance;
};

enum perf_line_kind {
    PERF_LINE_COUNT,
    PERF_LINE_METRIC, /* only one of perf's own metrics, which hwtop derives itself */
    PERF_LINE_BAD,
};

/* What the first line of -x shows about the others. */
struct perf_layout {
    char separator[8]; /* "" until a line has shown it */
    enum perf_place place;
    bool is_known;
};

/* Drops the quotes that a spreadsheet puts around fields. */
void perf_csv_unquote(char *text);
/* Each parses a line, and cuts the text into the strings of `line`. */
enum perf_line_kind perf_line_of_csv(char *text, struct perf_layout *layout,
                                     struct perf_line *line);
enum perf_line_kind perf_line_of_json(char *text, struct perf_line *line);

/* The end of a number with a decimal point or comma, or NULL. */
const char *perf_scan_decimal(const char *at, struct decimal *number);
/* The end of such a number, of "<not counted>" or of "<not supported>"; or NULL. */
const char *perf_scan_value(const char *at, struct perf_line *line);

static inline double decimal_real(struct decimal number)
{
    return (double)number.whole + number.billionths / 1e9;
}
