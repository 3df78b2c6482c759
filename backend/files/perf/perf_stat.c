/* Reads the output of `perf stat`, as text or with -x or -j: a frame for each interval, or each
 * run. */
#include "backend/files/perf/perf_counts.h"
#include "backend/files/perf/perf_pasted.h"
#include "backend/files/scan.h"
#include "base/number.h"

#include <string.h>

struct perf_stat {
    struct reader reader;
    struct input *input;
    struct perf_counts *counts;
    struct perf_layout layout;
    struct perf_line line; /* the next count */
    bool has_line, starts_run;
    bool is_text, is_within_text; /* the latter from a title to the elapsed time */
    bool follows_title;           /* with only blank lines since */
    char *prefix;                 /* of the text's lines */
    bool has_metric_table;
    GRegex *like_count;
    char *named_event; /* for the line */
    bool has_intervals, has_begun;
    enum perf_place place;
    enum axis axis;
    size_t first_size;        /* the lines of the first frame */
    const struct frame *held; /* read and not yet given, or NULL */
};

/* A line that is none of perf's is passed over as the program's own, unless it looks like a count
 * that was damaged: it begins as one and has columns, or has many columns, or has been cut short.
 */
#define LIKE_COUNT_PATTERN                                                                         \
    "<not |^\"?(?:CPU|[SN]|.+-)?\\d[-\\w.+\"]*([^\\w .:\"-]).*\\1|([,;\\t|])(?:.*?\\2){4}"

/* A spreadsheet's title has words in its first cell, and the other cells empty. */
static bool is_title_row(const char *text)
{
    return g_regex_match_simple("^(?=[^,;\\t]*[^\\W\\d]{2})[^<#][^,;\\t]*[,;\\t]+$", text,
                                G_REGEX_RAW, 0);
}

static bool is_damaged(const struct perf_stat *perf, const char *text)
{
    if (perf->is_text && perf->layout.metric_names) {
        return perf->line.has_time || (perf->is_within_text && perf->line.metrics->len > 0);
    }
    if (perf->is_text) {
        return perf->is_within_text && (scan_is_digit(*text) || *text == '<') &&
               !strstr(text, "): #");
    }
    return (perf->has_begun && perf->line.may_be_cut) ||
           g_regex_match(perf->like_count, text, 0, NULL);
}

/* What a spreadsheet puts in place of a number, such as #DIV/0!, also starts with "#". */
static bool is_comment(const char *text)
{
    return *text == '#' &&
           !g_regex_match_simple("^#([A-Z/0]+[!?]|N/A|#+)[,;\t]", text, G_REGEX_RAW, 0);
}

/* Under --metric-only, a line of names follows the title, or heads the intervals. */
static bool take_heading(struct perf_stat *perf, const char *text, bool follows_title)
{
    const bool heads_intervals = *text == '#' && g_str_has_prefix(scan_blanks(text + 1), "time ");
    if (heads_intervals && strstr(text, " counts ")) {
        g_clear_pointer(&perf->layout.metric_names, g_strfreev);
    } else if (heads_intervals ||
               (follows_title && !g_regex_match_simple("(^|\\s)[\\d<#]", text, G_REGEX_RAW, 0))) {
        perf_metric_heading_read(text, &perf->layout);
        return true;
    }
    return false;
}

/* Text is read from a title to the elapsed time, and wherever a line begins with an interval's. */
static enum perf_line_kind parse_text(struct perf_stat *perf, char *text)
{
    if (g_str_has_prefix(text, PERF_TITLE)) {
        perf->starts_run = !perf->has_intervals;
        perf->is_within_text = perf->follows_title = true;
        g_clear_pointer(&perf->layout.metric_names, g_strfreev);
        perf_counts_set_on_cpus(perf->counts,
                                strstr(text, "'system wide'") || strstr(text, "'CPU(s) "));
        return PERF_LINE_BAD;
    }
    const bool follows_title = perf->follows_title && *text;
    perf->follows_title &= !follows_title;
    if (take_heading(perf, text, follows_title)) {
        perf_line_reset(&perf->line);
        return PERF_LINE_METRIC;
    }
    const enum perf_line_kind kind =
        perf->layout.metric_names ? perf_line_of_metric_text(text, &perf->layout, &perf->line)
                                  : perf_line_of_text(text, &perf->line);
    if (kind == PERF_LINE_BAD) {
        return kind;
    }
    if (perf->line.is_footer) {
        perf->is_within_text = false;
        return perf->has_begun ? kind : PERF_LINE_BAD;
    }
    if (!perf->is_within_text && !perf->line.has_time) {
        return PERF_LINE_BAD;
    }
    return kind;
}

static enum perf_line_kind parse_line(struct perf_stat *perf, char *text, bool is_json)
{
    if (perf->is_text) {
        return parse_text(perf, text);
    }
    if (is_json) {
        return perf_line_of_json(text, &perf->line);
    }
    return perf->layout.metric_names ? perf_line_of_metric_table(text, &perf->layout, &perf->line)
                                     : perf_line_of_csv(text, &perf->layout, &perf->line);
}

/* A cgroup is the place of its counts, unless the file has other places or began without one. Then
 * it is a part of the event's name. */
static void settle_line(struct perf_stat *perf)
{
    struct perf_line *line = &perf->line;
    if (line->event) {
        perf_line_find_clock_unit(line, !perf->is_text);
        /* A formula in hwtop's own -x. A reading without a unit is whole, so would round. */
        line->missing =
            !*line->unit && line->value.billionths > 0 ? STATUS_UNSUPPORTED : line->missing;
    }
    if (line->place == PERF_WHOLE &&
        (perf->has_begun ? perf->place == PERF_CGROUP : *line->cgroup)) {
        line->place = PERF_CGROUP;
        line->id = line->cgroup;
    } else if (*line->cgroup && line->event) {
        g_free(perf->named_event);
        line->event = perf->named_event = g_strconcat(line->event, ",", line->cgroup, NULL);
    }
}

static bool refuse_line(const struct perf_stat *perf, const char *text, bool is_json,
                        GError **error)
{
    if (!perf->is_text && !is_json &&
        g_regex_match_simple(PERF_GROUPED_PATTERN, text, G_REGEX_RAW, 0)) {
        return input_fail(perf->input, error, "'%s': " PERF_GROUPED_ADVICE, text);
    }
    if (perf->is_text && perf->layout.metric_names) {
        return input_fail(perf->input, error,
                          "this line has no number for each of the %u metrics above it, and perf's "
                          "text does not tell which are missing; add -x to --metric-only",
                          g_strv_length(perf->layout.metric_names));
    }
    return is_json ? input_fail(perf->input, error,
                                "not a whole line of perf stat -j, with an event and its value")
           : perf->is_text
               ? input_fail(perf->input, error,
                            "'%s' is not a count and an event as perf prints them", text)
               : input_fail(perf->input, error,
                            "'%s' lacks a value, a unit, an event, a running time or a "
                            "percentage in perf's own form; keep its counts apart with -o",
                            text);
}

static bool next_count(struct perf_stat *perf, GError **error)
{
    perf->has_line = perf->starts_run = false;
    for (char *text = NULL; input_line(perf->input, &text, error);) {
        if (!text) {
            return true;
        }
        text = perf->is_text ? perf_pasted_restore(text, &perf->prefix) : text + strspn(text, " ");
        const bool is_json = *text == '{' && !perf->is_text && !perf->layout.is_known &&
                             *scan_blanks(text + 1) == '"';
        if (!is_json && !perf->is_text) {
            perf_csv_unquote(text);
        }
        if (!perf->is_text && (is_comment(text) || !text[strspn(text, ",;\t")])) {
            perf->starts_run |= g_str_has_prefix(text, "# started on");
            continue;
        }
        if (!perf->is_text && !perf->has_begun && !perf->has_metric_table && is_title_row(text)) {
            continue;
        }
        if (perf->has_metric_table && !is_json && !perf_place_of_id(text, strcspn(text, ",;|")) &&
            perf_metric_table_begin(text, &perf->layout)) {
            continue;
        }
        char whole[64];
        g_strlcpy(whole, text, sizeof whole);
        perf->line.may_be_cut = perf->input->lacks_line_end;
        const enum perf_line_kind kind = parse_line(perf, text, is_json);
        if (kind == PERF_LINE_COUNT || (kind == PERF_LINE_METRIC && perf->line.metrics->len > 0)) {
            settle_line(perf);
            return perf->has_line = true;
        }
        if (kind == PERF_LINE_BAD && (is_json || is_damaged(perf, whole))) {
            return refuse_line(perf, whole, is_json, error);
        }
    }
    return false;
}

static uint64_t time_of(const struct perf_line *line)
{
    return line->has_time ? line->time.whole * NS_PER_SECOND + line->time.billionths : 0;
}

/* --summary repeats the sums of the intervals at the end. */
static bool pass_summary(struct perf_stat *perf, GError **error)
{
    while (perf->has_line) {
        if (perf->line.has_time || perf->starts_run) {
            return input_fail(perf->input, error, "more counts follow lines that have no time");
        }
        if (!next_count(perf, error)) {
            return false;
        }
    }
    return true;
}

static bool take_lines(struct perf_stat *perf, size_t *size, GError **error)
{
    const uint64_t time = time_of(&perf->line);
    *size = 0;
    do {
        /* perf leaves the columns out of some lines that have only a metric, and out of its footer.
         */
        if (perf->line.event && !perf->line.is_footer &&
            (perf->line.place != perf->place || perf->line.has_time != perf->has_intervals)) {
            return input_fail(perf->input, error, "this line has other columns than the first");
        }
        *size += perf->line.event && !perf->line.is_footer;
        if (!perf_counts_add(perf->counts, &perf->line, error) || !next_count(perf, error)) {
            return false;
        }
    } while (perf->has_line && !perf->starts_run &&
             (!perf->has_intervals || time_of(&perf->line) == time ||
              (!perf->line.event && !perf->line.has_time)));
    return true;
}

static bool read_frame(struct perf_stat *perf, GError **error)
{
    const uint64_t start = perf->reader.setup->frames.frame.end;
    const uint64_t time = time_of(&perf->line);
    if (perf->has_intervals && time < start) {
        return input_fail(perf->input, error, "the time goes back; a file holds one run of -I");
    }
    size_t size = 0;
    if (!take_lines(perf, &size, error)) {
        return false;
    }
    if (size < perf->first_size && perf->place != PERF_THREAD &&
        !(perf->is_text && !perf->has_intervals)) {
        return input_fail(perf->input, error,
                          "the %s that ends here has %zu of %zu counts; the file is incomplete",
                          perf->has_intervals ? "interval" : "run", size, perf->first_size);
    }
    const uint64_t duration = perf_counts_duration(perf->counts);
    if (!perf->reader.schema) {
        perf->first_size = size;
        perf->reader.setup->facts.has_runs = !perf->has_intervals && perf->has_line;
        const bool has_time = perf->has_intervals || (duration > 0 && !perf->has_line);
        perf->axis = has_time ? AXIS_TIME : AXIS_POSITION;
    }
    const uint64_t end = perf->has_intervals       ? time
                         : perf->axis == AXIS_TIME ? duration
                                                   : start + 1;
    perf->held = perf_counts_finish(perf->counts, perf->axis, end);
    return !perf->has_intervals || perf->line.has_time || pass_summary(perf, error);
}

static bool read_perf(struct reader *reader, const struct frame **frame, GError **error)
{
    struct perf_stat *perf = (struct perf_stat *)reader;
    if (!perf->held && perf->has_line && !read_frame(perf, error)) {
        return false;
    }
    *frame = g_steal_pointer(&perf->held);
    return true;
}

static void clear_perf(struct reader *reader)
{
    struct perf_stat *perf = (struct perf_stat *)reader;
    perf_counts_free(perf->counts);
    g_array_unref(perf->line.metrics);
    g_regex_unref(perf->like_count);
    g_strfreev(perf->layout.metric_names);
    g_strfreev(perf->layout.names_of_line);
    g_free(perf->named_event);
    g_free(perf->prefix);
}

/* The schema comes from the first frame. */
static bool begin(struct perf_stat *perf, GError **error)
{
    const bool is_json = strstr(perf->input->data, "\"counter-value\"");
    if (!next_count(perf, error)) {
        return false;
    }
    perf->has_begun = true;
    perf->has_intervals = perf->line.has_time;
    perf->place = perf->line.place;
    return perf->has_line
               ? read_frame(perf, error)
               : input_fail(perf->input, error, "the file ends before any count%s",
                            is_json ? "; perf's -j has one object on each line, as jq -c writes"
                                    : "");
}

static bool head_has(const struct input *input, const char *pattern)
{
    return g_regex_match_simple(pattern, input->data, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

struct reader *perf_stat_open(struct reader_setup *setup, GError **error)
{
    static const struct reader_ops ops = {.read = read_perf, .clear = clear_perf};
    const struct core *core = reader_core(setup, "generic", error);
    if (!core) {
        return NULL;
    }
    struct perf_stat *perf = g_new(struct perf_stat, 1);
    *perf =
        (struct perf_stat){.reader = {.ops = &ops, .setup = setup},
                           .input = setup->input,
                           .line.metrics = g_array_new(false, false, sizeof(struct perf_metric)),
                           .like_count = g_regex_new(LIKE_COUNT_PATTERN, G_REGEX_RAW, 0, NULL)};
    const bool has_lines = head_has(setup->input, "\"counter-value\"|" PERF_CSV_PATTERN);
    perf->is_text = head_has(setup->input, PERF_TEXT_PATTERN);
    perf->has_metric_table =
        !perf->is_text &&
        (!has_lines ||
         head_has(setup->input, "\\A(?:#.*\\R|\\R)*(?:" PERF_METRIC_TABLE_PATTERN ")"));
    perf->counts = perf_counts_new(&perf->reader, core);
    return reader_if(begin(perf, error), &perf->reader);
}
