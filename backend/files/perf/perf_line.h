/* One line of `perf stat`: of its text, of -x or of -j. */
#pragma once

#include "backend/model/frame.h"

/* Finds a line of -x by its running time and percentage. The first group is the separator. A
 * spreadsheet may have quoted them, rounded the time, and dropped the percentage's zeros. */
#define PERF_CSV_PATTERN                                                                           \
    "([^\\w\\r\\n.<>\"]{1,4}?)\"?\\d+(?:\\.0|[.,]\\d+E\\+\\d+)?\"?\\1\"?"                          \
    "(?:\\d{1,3}[.,]\\d\\d|100|0|\\d{1,3}\\.\\d|\\d\\.\\d+E\\+0\\d)\"?(?:\\1|\\r?$)"

/* Finds a line of -x whose value or running time a spreadsheet has put in groups of thousands: a
 * unit and an event follow the first, and a percentage the second. */
#define PERF_GROUPED_PATTERN                                                                       \
    "(?(DEFINE)(?<n>\"?[1-9]\\d{0,2}(?:(?:[,. ']|\\xc2\\xa0|\\xe2\\x80[\\xaf\\x99])\\d{3})+))"     \
    "(?:(?:^|[;\\t])(?&n)(?:[.,]\\d\\d?)?\"?(?<s>[,;\\t])[a-zA-Z\"]*\\k<s>\"?[a-zA-Z]|"            \
    "[a-zA-Z/"                                                                                     \
    "]\"?(?<t>[,;\\t])(?=\"|[^,]*[;\\t])(?&n)\"?\\k<t>\"?\\d{1,3}(?:[.,]\\d\\d?)?\"?\\k<t>)"
#define PERF_GROUPED_ADVICE                                                                        \
    "numbers in perf's columns have grouped thousands, which can be taken for decimals or for "    \
    "columns; save them without grouping"

/* Text from a web page may have no-break spaces. */
#define PERF_TITLE_PATTERN "Performance( |\\xc2\\xa0)counter\\g{-1}stats\\g{-1}for"
/* A blank, or a terminal's code for a colour. */
#define PERF_GAP_PATTERN "(?:[ \\t]|\\xc2\\xa0|\\e\\[[\\d;:]*m)"
/* Finds the title of the text, or the heading or a line of its intervals. */
#define PERF_TEXT_PATTERN                                                                          \
    PERF_TITLE_PATTERN                                                                             \
    "|^" PERF_GAP_PATTERN "*#" PERF_GAP_PATTERN "+time" PERF_GAP_PATTERN                           \
    ".*(?:\\bcounts" PERF_GAP_PATTERN "|\\R" PERF_GAP_PATTERN "*\\d+[.,]\\d{9}" PERF_GAP_PATTERN   \
    ")|" PERF_TEXT_INTERVAL_PATTERN
#define PERF_TEXT_INTERVAL_PATTERN                                                                 \
    "^\\h*\\d+[.,]\\d{9} {2,}(?:\\S+ +){0,2}(?:\\d[^ ]*|<not \\w+>) +[a-zA-Z]"
/* Finds the names of -x with --metric-only, above numbers; or such a line of -j. */
#define PERF_METRIC_TABLE_PATTERN                                                                  \
    "^[^\\d#\\r\\n][^\\r\\n]*(?<s>[,;|\\t])(?:\"\")? *\\R(?=.*\\d)(?:[ "                           \
    "\"]*+(?:[\\d.]*+(?:,\\d++(?=[;|\\t\"]))?|CPU\\d+|[SN]\\d[-\\w]*)\"?\\k<s>)++[ "               \
    "\"]*\\r?$|^\\{(?:\"interval\" : [\\d.,]+ )?\"[^\"]+\" : \"[\\d.,]+\"(?:, \"|\\})"

enum {
    PERF_MAX_METRICS = 4096 /* in a line */
};

/* What the counts of a line are for. */
enum perf_place {
    PERF_WHOLE,
    PERF_CPU,
    PERF_CPU_GROUP, /* a core, cache, die, socket or node */
    PERF_THREAD,
    PERF_CGROUP,
};

/* A number with nine decimal places. */
struct decimal {
    uint64_t whole;
    uint32_t billionths;
    bool has_point;
};

/* One that perf has worked out. */
struct perf_metric {
    const char *name, *unit;
    struct decimal value;
    bool is_negative;
};

/* The strings are within the line. */
struct perf_line {
    bool may_be_cut; /* set by the caller: the text had no line end */
    bool has_time;
    struct decimal time;
    enum perf_place place;
    const char *id;           /* "3", "S0-D0-C1", "name-1234" or "" */
    const char *unit, *event; /* no event where the line has only metrics */
    const char *cgroup;       /* or "" */
    enum status missing;
    struct decimal value, percent;
    uint64_t running;
    bool has_variance;
    struct decimal variance;
    bool is_footer; /* a time at the end of the text, which an event may have given already */
    bool has_only_metrics; /* as under --metric-only */
    GArray *metrics;       /* struct perf_metric; made by the caller */
};

enum perf_line_kind {
    PERF_LINE_COUNT,
    PERF_LINE_METRIC, /* no count; it may have metrics */
    PERF_LINE_BAD,
};

/* What the first line of -x shows about the others. */
struct perf_layout {
    char separator[8]; /* "" until a line has shown it */
    enum perf_place place;
    bool is_known;
    /* Under --metric-only, or else NULL: the first line, and a copy that the last line points into.
     */
    char **metric_names, **names_of_line;
};

/* Drops the quotes that a spreadsheet puts around fields. */
void perf_csv_unquote(char *text);
/* Each parses a line, and cuts the text into the strings of `line`. */
enum perf_line_kind perf_line_of_csv(char *text, struct perf_layout *layout,
                                     struct perf_line *line);
enum perf_line_kind perf_line_of_json(char *text, struct perf_line *line);

enum perf_line_kind perf_line_of_text(char *text, struct perf_line *line);
enum perf_line_kind perf_line_of_metric_table(char *text, struct perf_layout *layout,
                                              struct perf_line *line);
/* Takes the names from the heading of the text under --metric-only, and then parses each line below
 * it. A line is bad unless it has a number for each name, or none. */
void perf_metric_heading_read(const char *text, struct perf_layout *layout);
enum perf_line_kind perf_line_of_metric_text(char *text, struct perf_layout *layout,
                                             struct perf_line *line);
/* Takes the names from a line, if it can be the first of such a table. */
bool perf_metric_table_begin(const char *text, struct perf_layout *layout);

/* Leaves what the caller has set. */
void perf_line_reset(struct perf_line *line);
/* `text` is what perf has after the value, such as "%  tma_retiring". It is cut up. */
void perf_line_add_metric(struct perf_line *line, struct decimal value, char *text);
/* Old versions of perf give a clock no unit. This gives the line one. */
void perf_line_find_clock_unit(struct perf_line *line, bool has_running_time);
/* PERF_WHOLE for what is no id. */
enum perf_place perf_place_of_id(const char *id, size_t size);
/* Whether it is task-clock or cpu-clock. */
bool perf_is_clock(const char *event);

/* The end of a number with a decimal point or comma, or NULL. */
const char *perf_scan_decimal(const char *at, struct decimal *number);
/* The end of such a number, of "<not counted>" or of "<not supported>"; or NULL. */
const char *perf_scan_value(const char *at, struct perf_line *line);

static inline double decimal_real(struct decimal number)
{
    return (double)number.whole + number.billionths / 1e9;
}
