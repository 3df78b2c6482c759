/* What the three layouts of perf stat's lines share. */
#include "backend/files/perf/perf_line.h"

#include "backend/files/scan.h"
#include "base/number.h"

#include <math.h>
#include <string.h>

void perf_line_reset(struct perf_line *line)
{
    *line = (struct perf_line){.may_be_cut = line->may_be_cut,
                               .id = "",
                               .unit = "",
                               .cgroup = "",
                               .percent.whole = 100,
                               .metrics = g_array_set_size(line->metrics, 0)};
}

/* A rate, or a ratio of two counts that the file has. hwtop works those out over any span. */
static bool is_derived_here(const char *name)
{
    return g_str_has_suffix(name, "/sec") || g_str_has_prefix(name, "of all ") ||
           g_str_has_suffix(name, " per cycle") || g_str_has_suffix(name, " per insn") ||
           g_str_has_suffix(name, " cycles idle") || g_str_equal(name, "CPUs utilized") ||
           g_str_equal(name, "GHz");
}

void perf_line_add_metric(struct perf_line *line, struct decimal value, char *text)
{
    struct perf_metric metric = {.value = value, .name = g_strchomp(scan_blanks(text)), .unit = ""};
    char *gap = strstr(metric.name, "  ");
    if (*metric.name == '%') {
        metric.unit = "%";
        metric.name = scan_blanks(metric.name + 1);
    } else if (gap) {
        *gap = '\0';
        metric.unit = metric.name;
        metric.name = scan_blanks(gap + 1);
    }
    if (*metric.name && !g_str_equal(metric.name, "(null)") &&
        (line->has_only_metrics || !is_derived_here(metric.name))) {
        g_array_append_val(line->metrics, metric);
    }
}

enum perf_place perf_place_of_id(const char *id, size_t size)
{
    const char *end = id + size, *digits = end;
    while (digits > id && scan_is_digit(digits[-1])) {
        digits--;
    }
    if (digits == end || digits == id) {
        return PERF_WHOLE;
    }
    if (digits == id + strlen("CPU") && g_str_has_prefix(id, "CPU")) {
        return PERF_CPU;
    }
    return digits[-1] == '-'                                    ? PERF_THREAD
           : (*id == 'S' || *id == 'N') && scan_is_digit(id[1]) ? PERF_CPU_GROUP
                                                                : PERF_WHOLE;
}

bool perf_is_clock(const char *event)
{
    const char *rest = g_str_has_prefix(event, "task-clock")  ? event + strlen("task-clock")
                       : g_str_has_prefix(event, "cpu-clock") ? event + strlen("cpu-clock")
                                                              : "no";
    return !*rest || strchr(": ", *rest);
}

/* A clock runs for as long as it is enabled, so its value is near the running time in one of the
 * two units. Without that time, decimals show milliseconds. */
void perf_line_find_clock_unit(struct perf_line *line, bool has_running_time)
{
    if (*line->unit || !perf_is_clock(line->event)) {
        return;
    }
    const bool is_ms =
        line->value.billionths > 0 ||
        (has_running_time && line->running > 0
             ? decimal_real(line->value) * sqrt((double)NS_PER_MS) < (double)line->running
             : line->value.has_point);
    const double nanoseconds = decimal_real(line->value) * (double)NS_PER_MS;
    if (is_ms && nanoseconds < 0x1p63) {
        line->value = (struct decimal){.whole = (uint64_t)llround(nanoseconds)};
    }
    line->unit = "ns";
}
