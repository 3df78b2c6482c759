/* perf stat -x with --metric-only: a line of names, and then one of numbers for each interval and
 * place. Each line ends with the separator. */
#include "backend/files/perf/perf_line.h"

#include "backend/files/scan.h"
#include "base/text.h"

#include <string.h>

bool perf_metric_table_begin(const char *text, struct perf_layout *layout)
{
    /* A tab at the end of a line has gone with the white space. */
    g_autofree char *whole = g_strconcat(text, strchr(text, '\t') ? "\t" : "", NULL);
    const size_t length = strlen(whole);
    if (length < 2 || !strchr(",;|\t", whole[length - 1]) ||
        !text[strspn(text, "0123456789.,;|\t ")] || scan_is_digit(*text)) {
        return false;
    }
    g_strlcpy(layout->separator, whole + length - 1, sizeof layout->separator);
    g_strfreev(layout->metric_names);
    layout->metric_names = g_strsplit(whole, layout->separator, PERF_MAX_METRICS);
    return true;
}

enum perf_line_kind perf_line_of_metric_table(char *text, struct perf_layout *layout,
                                              struct perf_line *line)
{
    perf_line_reset(line);
    line->has_only_metrics = true;
    g_strfreev(layout->names_of_line);
    layout->names_of_line = g_strdupv(layout->metric_names);
    char **name = layout->names_of_line;
    for (char *field; name[0] && name[1] && (field = strsep(&text, layout->separator)); name++) {
        struct decimal number;
        const char *end = perf_scan_decimal(g_strstrip(field), &number);
        if (text_list_has("cpu core die socket node cluster cache comm-pid", g_strstrip(*name))) {
            line->place = perf_place_of_id(field, strlen(field));
            line->id = field + (line->place == PERF_CPU ? strlen("CPU") : 0);
        } else if (*field && (!end || *end)) {
            return PERF_LINE_BAD;
        } else if (*field && g_str_equal(*name, "time")) {
            line->has_time = true;
            line->time = number;
        } else if (*field && !g_str_equal(*name, "cpus")) {
            perf_line_add_metric(line, number, *name);
        }
    }
    const bool is_whole =
        *layout->separator == '\t' ? !text : name[0] && !name[1] && text && !*text;
    return is_whole ? PERF_LINE_METRIC : PERF_LINE_BAD;
}
