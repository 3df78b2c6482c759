/* A line of the text that perf stat prints by default:
 * [time] [id [cpus]] value [unit] event [cgroup] [# metric] [( +- variance% )] [(percent%)] */
#include "backend/files/perf/perf_line.h"
#include "backend/files/scan.h"
#include "base/text.h"

#include <string.h>

enum {
    /* The text has no running times. This stands for one, and is fine enough for a percentage. */
    NOMINAL_RUNNING = 10000,
    MAX_WORDS = 4
};

/* The length of a mark that some locale puts between digits, or 0. */
static size_t mark_length(const char *at)
{
    static const char *const marks[] = {",", ".", "'", " ", "\u202f", "\u2009", "\u2019", "\u066c"};
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        if (g_str_has_prefix(at, marks[i]) && scan_is_digit(at[strlen(marks[i])])) {
            return strlen(marks[i]);
        }
    }
    return 0;
}

/* Locales end with a group of three or four digits, and perf writes two decimals, or six. So the
 * last group tells a decimal mark from a grouping one, whatever the locale. */
static const char *scan_grouped(const char *at, struct perf_line *line)
{
    if (*at == '<') {
        return perf_scan_value(at, line);
    }
    char plain[64];
    size_t size = 0;
    for (size_t mark = 0; scan_is_digit(at[mark]); mark = mark_length(at)) {
        const size_t digits = strspn(at + mark, "0123456789");
        const bool is_last = !mark_length(at + mark + digits);
        if (size + digits + 2 > sizeof plain) {
            return NULL;
        }
        if (mark && is_last && digits != 3 && digits != 4) {
            if (*at != '.' && *at != ',') {
                return NULL;
            }
            plain[size++] = '.';
        }
        memcpy(plain + size, at + mark, digits);
        size += digits;
        at += mark + digits;
    }
    plain[size] = '\0';
    return size > 0 && perf_scan_value(plain, line) ? at : NULL;
}

/* Cuts "(50.00%)", "[50.00%]" and "( +- 1.00% )" off the end. */
static void take_shares(char *text, struct perf_line *line)
{
    for (;;) {
        char *open = g_strchomp(text) + strlen(text);
        while (open > text && *open != '(' && *open != '[') {
            open--;
        }
        const char *at = open > text ? scan_blanks(open + 1) : "";
        const bool is_variance = g_str_has_prefix(at, "+-");
        struct decimal number;
        at = perf_scan_decimal(is_variance ? scan_blanks(at + 2) : at, &number);
        if (!at || *at != '%' || !text_list_has(") ]", scan_blanks(at + 1))) {
            return;
        }
        *open = '\0';
        line->has_variance |= is_variance;
        *(is_variance ? &line->variance : &line->percent) = number;
    }
}

/* "1.5 seconds time elapsed", with "+- 0.1" after repeats; and "seconds user" and "seconds sys". */
static bool take_seconds(const char *at, struct perf_line *line)
{
    static const char *const names[][2] = {{"seconds time elapsed", "duration_time"},
                                           {"seconds user", "user_time"},
                                           {"seconds sys", "system_time"}};
    at = perf_scan_decimal(at, &line->value);
    if (at && g_str_has_prefix(at = scan_blanks(at), "+-")) {
        at = scan_blanks(scan_word_end(scan_blanks(at + 2)));
    }
    for (size_t i = 0; at && i < G_N_ELEMENTS(names); i++) {
        if (g_str_equal(at, names[i][0])) {
            line->event = names[i][1];
            line->unit = "s";
            return line->is_footer = true;
        }
    }
    return false;
}

static char *take_time(char *at, struct perf_line *line)
{
    enum {
        TIME_PLACES = 9
    };
    const char *end = perf_scan_decimal(at, &line->time);
    line->has_time = end && end - at > TIME_PLACES + 1 && !scan_is_digit(end[-TIME_PLACES - 1]);
    return line->has_time ? scan_blanks(end) : at;
}

/* Ends the word at `at`, and gives what follows. */
static char *cut_word(char *end)
{
    char *next = scan_blanks(end);
    *end = '\0';
    return next;
}

static char *take_id(char *at, struct perf_line *line)
{
    char *end = scan_word_end(at);
    if (!*at || *at == '<' || (scan_is_digit(*at) && !memchr(at, '-', (size_t)(end - at)))) {
        return at;
    }
    line->place = perf_place_of_id(at, (size_t)(end - at));
    /* A thread's name may have spaces. */
    while (line->place == PERF_WHOLE && *end) {
        end = scan_word_end(scan_blanks(end));
        line->place =
            perf_place_of_id(at, (size_t)(end - at)) == PERF_THREAD ? PERF_THREAD : PERF_WHOLE;
    }
    if (line->place == PERF_WHOLE) {
        return at;
    }
    line->id = at + (line->place == PERF_CPU ? strlen("CPU") : 0);
    at = cut_word(end);
    return line->place == PERF_CPU_GROUP ? scan_blanks(scan_word_end(at)) : at;
}

/* Before Linux 4.20, the unit of a clock came after its name, in brackets. */
static bool take_names(char *at, struct perf_line *line)
{
    static const char units[] = "msec ns us usec s sec Joules Bytes MB MiB KB GB C";
    char *words[MAX_WORDS] = {0};
    size_t count = 0;
    for (; *at && count < MAX_WORDS; at = cut_word(scan_word_end(at))) {
        words[count++] = at;
    }
    const bool has_unit = count > 1 && text_list_has(units, words[0]);
    char **rest = words + has_unit + 1;
    line->unit = has_unit ? words[0] : "";
    line->event = words[has_unit];
    if (count > 1 && *rest && g_str_equal(*rest, "(msec)")) {
        line->unit = "msec";
        rest++;
    }
    /* Linux 6.12 names the PMU after an event of single CPUs, as in "cs [software]". */
    rest += rest < words + count && **rest == '[';
    line->cgroup = rest < words + count ? *rest++ : "";
    return count > 0 && rest >= words + count && !*at;
}

enum perf_line_kind perf_line_of_text(char *text, struct perf_line *line)
{
    perf_line_reset(line);
    line->running = NOMINAL_RUNNING;
    take_shares(text, line);
    if (take_seconds(text, line)) {
        return PERF_LINE_COUNT;
    }
    char *remark = strchr(text, '#');
    struct decimal metric;
    const char *name = remark ? perf_scan_decimal(scan_blanks(remark + 1), &metric) : NULL;
    if (remark) {
        *remark = '\0';
    }
    if (name) {
        perf_line_add_metric(line, metric, (char *)name);
    }
    char *at = take_id(take_time(scan_blanks(g_strchomp(text)), line), line);
    const char *end = scan_grouped(at, line);
    if (end && *end == ' ' && take_names(scan_blanks(end), line)) {
        return PERF_LINE_COUNT;
    }
    /* Before a metric there may be the name of its group, such as "TopdownL1 (cpu_core)". */
    line->event = NULL;
    return name && !scan_is_digit(*at) ? PERF_LINE_METRIC : PERF_LINE_BAD;
}

static bool is_metric_value(const char *word)
{
    struct decimal number;
    const char *end = perf_scan_decimal(word + (*word == '-'), &number);
    return end && end + (*end == '%') == scan_word_end(word);
}

/* [time] [id [cpus]] [cgroup] value[%] ... */
enum perf_line_kind perf_line_of_metric_text(char *text, struct perf_layout *layout,
                                             struct perf_line *line)
{
    perf_line_reset(line);
    line->running = NOMINAL_RUNNING;
    if (take_seconds(g_strchomp(text), line)) {
        return PERF_LINE_COUNT;
    }
    line->has_only_metrics = true;
    char *at = take_id(take_time(scan_blanks(text), line), line);
    if (*at && !is_metric_value(at)) {
        line->cgroup = at;
        at = cut_word(scan_word_end(at));
    }
    g_strfreev(layout->names_of_line);
    char **name = layout->names_of_line = g_strdupv(layout->metric_names);
    for (; *name && is_metric_value(at); name++, at = scan_blanks(scan_word_end(at))) {
        struct decimal value;
        const guint index = line->metrics->len;
        const char *end = perf_scan_decimal(at + (*at == '-'), &value);
        perf_line_add_metric(line, value, *name);
        if (index < line->metrics->len) {
            struct perf_metric *metric = &g_array_index(line->metrics, struct perf_metric, index);
            metric->is_negative = *at == '-';
            metric->unit = *end == '%' ? "%" : metric->unit;
        }
    }
    return !*at && (!*name || name == layout->names_of_line) ? PERF_LINE_METRIC : PERF_LINE_BAD;
}
