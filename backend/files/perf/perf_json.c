/* A line of `perf stat -j`. It only looks like JSON: perf escapes no thread name, and prints the
 * locale's decimal commas, so a JSON library would refuse real files. */
#include "backend/files/perf/perf_line.h"
#include "backend/files/scan.h"

#include <string.h>

enum key {
    KEY_OTHER,
    KEY_VALUE,
    KEY_UNIT,
    KEY_EVENT,
    KEY_RUNNING,
    KEY_PERCENT,
    KEY_TIME,
    KEY_VARIANCE,
    KEY_METRIC,
    KEY_METRIC_UNIT,
    KEY_METRIC_GROUP,
    KEY_UNUSED,
    KEY_CGROUP,
    KEY_CPU,
    KEY_THREAD,
    KEY_CPU_GROUP,
    KEY_COUNT
};

static enum key find_key(const char *name, size_t length)
{
#define NAME(text) text, sizeof(text) - 1
    static const struct {
        const char *name;
        size_t length;
        enum key key;
    } keys[] = {
        {NAME("counter-value"), KEY_VALUE},
        {NAME("unit"), KEY_UNIT},
        {NAME("event"), KEY_EVENT},
        {NAME("event-runtime"), KEY_RUNNING},
        {NAME("pcnt-running"), KEY_PERCENT},
        {NAME("interval"), KEY_TIME},
        {NAME("metric-value"), KEY_METRIC},
        {NAME("variance"), KEY_VARIANCE},
        {NAME("cgroup"), KEY_CGROUP},
        {NAME("cpu"), KEY_CPU},
        {NAME("thread"), KEY_THREAD},
        {NAME("core"), KEY_CPU_GROUP},
        {NAME("cache"), KEY_CPU_GROUP},
        {NAME("cluster"), KEY_CPU_GROUP},
        {NAME("die"), KEY_CPU_GROUP},
        {NAME("socket"), KEY_CPU_GROUP},
        {NAME("node"), KEY_CPU_GROUP},
        {NAME("metric-unit"), KEY_METRIC_UNIT},
        {NAME("metricgroup"), KEY_METRIC_GROUP},
        {NAME("aggregate-number"), KEY_UNUSED},
        {NAME("metric-threshold"), KEY_UNUSED},
    };
#undef NAME
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (keys[i].length == length && memcmp(keys[i].name, name, length) == 0) {
            return keys[i].key;
        }
    }
    return KEY_OTHER;
}

/* What follows a value: the next key, or the line's closing brace. NULL for anything else. */
static char *after_value(const char *at)
{
    at = scan_blanks(at);
    const bool has_comma = *at == ',';
    at = scan_blanks(at + has_comma);
    return (has_comma && *at == '"') || (*at == '}' && !at[1]) ? (char *)at : NULL;
}

/* Ends the value at `at` with NUL, and returns what follows it. */
static char *take_value(char *at, const char **value)
{
    const bool is_text = *at == '"';
    *value = at += is_text;
    for (; *(at += strcspn(at, is_text ? "\"" : ",} ")); at++) {
        char *next = after_value(at + is_text);
        if (next) {
            const bool is_last = *next == '}';
            *at = '\0';
            return is_last ? "}" : next;
        }
    }
    return NULL;
}

static bool is_whole(const char *end)
{
    return end && !*end;
}

/* Under --metric-only, the name of each metric is a key. */
static bool split_object(char *at, const char *values[KEY_COUNT], struct perf_line *line)
{
    at = scan_blanks(at + 1);
    while (at && *at == '"') {
        const char *end = strchr(at + 1, '"');
        const char *colon = end ? scan_blanks(end + 1) : "";
        if (*colon != ':') {
            return false;
        }
        char *name = at + 1;
        const enum key key = find_key(name, (size_t)(end - name));
        struct decimal number;
        at = take_value(scan_blanks(colon + 1), &values[key]);
        if (at && key == KEY_OTHER && is_whole(perf_scan_decimal(values[key], &number))) {
            *(char *)end = '\0';
            line->has_only_metrics = true;
            perf_line_add_metric(line, number, name);
        }
    }
    return at && *at == '}';
}

enum perf_line_kind perf_line_of_json(char *text, struct perf_line *line)
{
    const char *values[KEY_COUNT] = {0};
    perf_line_reset(line);
    if (!split_object(text, values, line)) {
        return PERF_LINE_BAD;
    }
    if (values[KEY_VALUE]) {
        perf_line_reset(line);
        line->event = values[KEY_EVENT];
    }
    struct decimal metric;
    if (values[KEY_METRIC] && values[KEY_METRIC_UNIT] &&
        is_whole(perf_scan_decimal(values[KEY_METRIC], &metric))) {
        perf_line_add_metric(line, metric, (char *)values[KEY_METRIC_UNIT]);
    }
    line->has_time = values[KEY_TIME];
    line->unit = values[KEY_UNIT] ? values[KEY_UNIT] : "";
    line->cgroup = values[KEY_CGROUP] ? values[KEY_CGROUP] : "";
    line->has_variance = values[KEY_VARIANCE];
    static const enum perf_place places[KEY_COUNT] = {
        [KEY_CPU] = PERF_CPU, [KEY_THREAD] = PERF_THREAD, [KEY_CPU_GROUP] = PERF_CPU_GROUP};
    for (size_t key = KEY_CPU; key < KEY_COUNT; key++) {
        line->place = values[key] ? places[key] : line->place;
        line->id = values[key] ? values[key] : line->id;
    }
    const bool is_sound =
        (values[KEY_VALUE]
             ? line->event && *line->event && is_whole(perf_scan_value(values[KEY_VALUE], line))
             : values[KEY_METRIC] || values[KEY_METRIC_GROUP] || values[KEY_OTHER]) &&
        (!line->has_time || is_whole(perf_scan_decimal(values[KEY_TIME], &line->time))) &&
        (!line->has_variance ||
         is_whole(perf_scan_decimal(values[KEY_VARIANCE], &line->variance))) &&
        (!values[KEY_RUNNING] || is_whole(scan_decimal(values[KEY_RUNNING], &line->running))) &&
        (!values[KEY_PERCENT] || is_whole(perf_scan_decimal(values[KEY_PERCENT], &line->percent)));
    return !is_sound ? PERF_LINE_BAD : line->event ? PERF_LINE_COUNT : PERF_LINE_METRIC;
}
