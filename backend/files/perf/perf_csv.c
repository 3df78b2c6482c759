/* [time,][id,]value,unit,event,[variance%,]running,percent,metric,unit, where the id and the event
 * may hold the separator, and so may a number where that is the locale's decimal comma. */
#include "backend/files/perf/perf_line.h"
#include "backend/files/scan.h"
#include "base/csv.h"

#include <string.h>

enum {
    TIME_PLACES = 9,
    MAX_NAME_SIZE = 4096, /* bounds the search for the end of an id or an event */
};

const char *perf_scan_decimal(const char *at, struct decimal *number)
{
    at = scan_decimal(at, &number->whole);
    number->billionths = 0;
    number->has_point = at && (*at == '.' || *at == ',') && scan_is_digit(at[1]);
    if (number->has_point) {
        for (uint32_t weight = 100000000; scan_is_digit(*++at); weight /= 10) {
            number->billionths += (uint32_t)(*at - '0') * weight;
        }
    }
    return at;
}

const char *perf_scan_value(const char *at, struct perf_line *line)
{
    static const char starved[] = "<not counted>", unsupported[] = "<not supported>";
    line->value = (struct decimal){0};
    line->missing = *at != '<'                      ? STATUS_EXACT
                    : g_str_has_prefix(at, starved) ? STATUS_STARVED
                                                    : STATUS_UNSUPPORTED;
    if (line->missing == STATUS_EXACT) {
        return perf_scan_decimal(at, &line->value);
    }
    const char *words = line->missing == STATUS_STARVED ? starved : unsupported;
    return g_str_has_prefix(at, words) ? at + strlen(words) : NULL;
}

/* Past the separator at `at`; NULL if none is there, or if `at` is NULL. */
static const char *skip_text(const char *at, const char *separator)
{
    for (; at && *separator; separator++) {
        at = *at == *separator ? at + 1 : NULL;
    }
    return at;
}

static const char *find(const char *at, const char *separator)
{
    for (; *at; at++) {
        if (*at == *separator && skip_text(at, separator)) {
            return at;
        }
    }
    return NULL;
}

/* Whether a number ends like 1,234 or 1.234. perf never writes three decimals in a count, so that
 * mark was put there by a spreadsheet, to group thousands. */
static bool ends_with_thousands(const char *start, const char *end)
{
    return end - start > 4 && *start != '0' && (end[-4] == ',' || end[-4] == '.') &&
           strspn(start, "0123456789,.") >= (size_t)(end - start);
}

/* perf writes two decimals, and a spreadsheet drops their zeros. */
static const char *scan_percent(const char *at, const char *separator, struct perf_line *line)
{
    struct decimal *percent = &line->percent;
    const char *end = perf_scan_decimal(at, percent);
    if (end && end - at >= 4 && !scan_is_digit(end[-3]) && (!*end || skip_text(end, separator))) {
        return end;
    }
    const char *whole_end = scan_decimal(at, &percent->whole);
    if (skip_text(whole_end, separator)) {
        percent->billionths = 0;
        end = whole_end;
    }
    return end && percent->whole <= 100 &&
                   (skip_text(end, separator) || (!*end && !line->may_be_cut))
               ? end
               : NULL;
}

/* The end of the columns that follow an event, if they start at `at`; else NULL. */
static const char *scan_times(const char *at, const char *separator, struct perf_line *line)
{
    const char *end = perf_scan_decimal(at, &line->variance);
    line->has_variance = end && *end == '%';
    at = line->has_variance ? skip_text(end + 1, separator) : at;
    at = at ? scan_decimal(at, &line->running) : NULL;
    /* pandas writes the integers of a column that has gaps with ".0". */
    at = skip_text(skip_text(at, ".0") ? at + 2 : at, separator);
    return at ? scan_percent(at, separator, line) : NULL;
}

/* `at` has a value, its unit, and perhaps empty columns. */
static void scan_metric(const char *at, const char *separator, struct perf_line *line)
{
    struct decimal value;
    char *name =
        at ? (char *)skip_text(perf_scan_decimal(scan_blanks(at), &value), separator) : NULL;
    if (name) {
        char *end = (char *)find(name, separator);
        *(end ? end : strchr(name, '\0')) = '\0';
        perf_line_add_metric(line, value, name);
    }
}

/* With -G a column follows the event, which is empty outside any cgroup. The terms of an event are
 * between slashes, and may hold the separator. */
static void split_cgroup(const char *separator, struct perf_line *line)
{
    const char *end = find(line->event, separator);
    const char *slash = strchr(line->event, '/');
    if (end && slash && slash < end) {
        slash = strchr(slash + 1, '/');
        end = slash ? find(slash, separator) : NULL;
    }
    if (end && !strpbrk(end, "=:")) {
        line->cgroup = skip_text(end, separator);
        *(char *)end = '\0';
    }
}

/* Reads from the value on. Only a success changes the text. */
static bool scan_count_columns(const char *at, const char *separator, struct perf_line *line)
{
    const char *value_end = at ? perf_scan_value(at, line) : NULL;
    line->unit =
        value_end && !ends_with_thousands(at, value_end) ? skip_text(value_end, separator) : NULL;
    const char *unit_end = line->unit ? find(line->unit, separator) : NULL;
    if (!unit_end || scan_is_digit(*line->unit)) {
        return false;
    }
    line->event = skip_text(unit_end, separator);
    const char *name = line->event + strspn(line->event, " ");
    for (const char *end = find(line->event, separator);
         end && end > name && end - line->event < MAX_NAME_SIZE; end = find(end + 1, separator)) {
        const char *rest = scan_times(skip_text(end, separator), separator, line);
        if (rest) {
            scan_metric(skip_text(rest, separator), separator, line);
            *(char *)unit_end = *(char *)end = '\0';
            line->unit = g_strchomp(scan_blanks(line->unit));
            line->event = g_strchomp(scan_blanks(line->event));
            split_cgroup(separator, line);
            return true;
        }
    }
    return false;
}

static enum perf_line_kind scan_after_id(const char *at, const char *separator,
                                         struct perf_line *line)
{
    /* Without a count, a metric follows the last empty column. */
    if (skip_text(at, separator)) {
        const char *metric = NULL;
        for (const char *end = at; end; end = find(skip_text(end, separator), separator)) {
            const char *after = skip_text(skip_text(end, separator), separator);
            metric = after && scan_is_digit(*after) ? after : metric;
        }
        const bool is_whole =
            metric || skip_text(skip_text(skip_text(at, separator), separator), separator) ||
            scan_times(skip_text(at, separator), separator, line);
        struct decimal number;
        const char *unit = metric ? skip_text(perf_scan_decimal(metric, &number), separator) : NULL;
        /* A count whose value is gone has its event where a metric has nothing. */
        const char *second = skip_text(skip_text(at, separator), separator);
        if (!is_whole || (second && g_ascii_isalpha(*second))) {
            return PERF_LINE_BAD;
        }
        scan_metric(unit && !scan_is_digit(*unit) ? metric : NULL, separator, line);
        line->event = NULL;
        return PERF_LINE_METRIC;
    }
    return scan_count_columns(at, separator, line) ? PERF_LINE_COUNT : PERF_LINE_BAD;
}

static enum perf_line_kind scan_place(char *at, const char *separator, struct perf_line *line)
{
    line->id = line->place == PERF_WHOLE ? "" : at;
    if (line->place == PERF_WHOLE) {
        return scan_after_id(at, separator, line);
    }
    uint64_t number = 0;
    const char *end = find(at, separator);
    enum perf_line_kind kind = PERF_LINE_BAD;
    if (end && line->place == PERF_CPU && g_str_has_prefix(at, "CPU")) {
        line->id += strlen("CPU");
        if (scan_decimal(line->id, &number) == end) {
            kind = scan_after_id(skip_text(end, separator), separator, line);
        }
    } else if (end && line->place == PERF_CPU_GROUP && (*at == 'S' || *at == 'N')) {
        /* The number of its CPUs follows; the line of a metric leaves that empty. */
        const char *cpus = skip_text(end, separator);
        kind = scan_after_id(
            scan_is_digit(*cpus) ? skip_text(scan_decimal(cpus, &number), separator) : cpus,
            separator, line);
    }
    for (; line->place == PERF_THREAD && end && end - at < MAX_NAME_SIZE;
         end = find(end + 1, separator)) {
        if (perf_place_of_id(at, (size_t)(end - at)) == PERF_THREAD &&
            (kind = scan_after_id(skip_text(end, separator), separator, line)) != PERF_LINE_BAD) {
            break;
        }
    }
    if (kind != PERF_LINE_BAD && end) {
        *(char *)end = '\0';
    }
    return kind;
}

static char *scan_time(char *at, const char *separator, struct perf_line *line)
{
    const char *end = perf_scan_decimal(at, &line->time);
    const char *next = skip_text(end, separator);
    /* The first number is a time if a value follows it, since a value is followed by its unit. It
     * is also one if it has a time's nine decimals. */
    line->has_time =
        next && memchr(at, '.', (size_t)(end - at)) && (scan_is_digit(*next) || *next == '<');
    line->has_time |= next && end - at > TIME_PLACES + 1 && !scan_is_digit(end[-TIME_PLACES - 1]);
    if (!line->has_time) {
        end = g_str_has_prefix(at, "summary") ? at + strlen("summary") : NULL;
    }
    return skip_text(end, separator) ? (char *)skip_text(end, separator) : at;
}

static bool find_separator(const char *text, struct perf_layout *layout)
{
    g_autoptr(GRegex) pattern = g_regex_new(PERF_CSV_PATTERN, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, text, 0, &match)) {
        return false;
    }
    g_autofree char *separator = g_match_info_fetch(match, 1);
    g_strlcpy(layout->separator, separator, sizeof layout->separator);
    return true;
}

void perf_csv_unquote(char *text)
{
    char *out = text;
    for (char *at = strchr(text, '"') ? text : NULL; at;) {
        const struct csv_field field = csv_take_field(&at, ",;\t");
        const size_t size = strlen(field.text);
        /* Without its quotes, "1,234" would be read as two fields. With them it is refused. */
        const bool keeps_quotes = field.is_quoted && strchr(field.text, ',') &&
                                  ends_with_thousands(field.text, field.text + size);
        if (keeps_quotes) {
            *out++ = '"';
        }
        out = (char *)memmove(out, field.text, size) + size;
        if (keeps_quotes) {
            *out++ = '"';
        }
        *out++ = field.separator;
    }
}

enum perf_line_kind perf_line_of_csv(char *text, struct perf_layout *layout, struct perf_line *line)
{
    static const enum perf_place strictest_first[] = {PERF_CPU, PERF_THREAD, PERF_CPU_GROUP,
                                                      PERF_WHOLE};
    perf_line_reset(line);
    if (!layout->is_known && !find_separator(text, layout)) {
        return PERF_LINE_BAD;
    }
    char *at = scan_time(text + strspn(text, " "), layout->separator, line);
    if (layout->is_known) {
        line->place = layout->place;
        return scan_place(at, layout->separator, line);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(strictest_first); i++) {
        line->place = layout->place = strictest_first[i];
        if (scan_place(at, layout->separator, line) == PERF_LINE_COUNT) {
            layout->is_known = true;
            return PERF_LINE_COUNT;
        }
    }
    return PERF_LINE_BAD;
}
