/* Reads the output of `perf stat -x` and `perf stat -j`: a frame for each interval, or each run. */
#include "backend/files/perf/perf_counts.h"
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
    bool has_intervals, has_begun;
    enum perf_place place;
    enum axis axis;
    size_t first_size;        /* the lines of the first frame */
    const struct frame *held; /* read and not yet given, or NULL */
};

/* Whether a line is to be passed over: perf's "Events enabled" or "Events disabled", or a title
 * above the first count. */
static bool is_remark(const struct perf_stat *perf, const char *text)
{
    return g_str_has_prefix(text, "Events ") ||
           (!perf->has_begun && *text != '{' && !strstr(text, "<not ") &&
            !g_regex_match_simple("\\d[^\\w .:]|[^\\w .:]\\d", text, G_REGEX_RAW, 0));
}

/* What a spreadsheet puts in place of a number, such as #DIV/0!, also starts with "#". */
static bool is_comment(const char *text)
{
    return *text == '#' &&
           !g_regex_match_simple("^#([A-Z/0]+[!?]|N/A|#+)[,;\t]", text, G_REGEX_RAW, 0);
}

static bool next_count(struct perf_stat *perf, GError **error)
{
    perf->has_line = perf->starts_run = false;
    for (char *text = NULL; input_line(perf->input, &text, error);) {
        if (!text) {
            return true;
        }
        text += strspn(text, " ");
        const bool is_json =
            *text == '{' && !perf->layout.is_known && *scan_blanks(text + 1) == '"';
        if (!is_json) {
            perf_csv_unquote(text);
        }
        if (is_comment(text) || !text[strspn(text, ",;\t")]) {
            perf->starts_run |= g_str_has_prefix(text, "# started on");
            continue;
        }
        perf->line.may_be_cut = perf->input->lacks_line_end;
        const enum perf_line_kind kind = is_json
                                             ? perf_line_of_json(text, &perf->line)
                                             : perf_line_of_csv(text, &perf->layout, &perf->line);
        if (kind == PERF_LINE_COUNT) {
            return perf->has_line = true;
        }
        if (kind == PERF_LINE_BAD && is_json) {
            return input_fail(perf->input, error,
                              "not a whole line of perf stat -j, with an event and its value");
        }
        if (kind == PERF_LINE_BAD && !is_remark(perf, text)) {
            return input_fail(perf->input, error,
                              "'%.60s' lacks a value, a unit, an event, a running time or a "
                              "percentage in perf's own form; keep its counts apart with -o",
                              text);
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
        if (perf->line.place != perf->place || perf->line.has_time != perf->has_intervals) {
            return input_fail(perf->input, error, "this line has other columns than the first");
        }
        if (!perf_counts_add(perf->counts, &perf->line, error) || !next_count(perf, error)) {
            return false;
        }
        ++*size;
    } while (perf->has_line && !perf->starts_run &&
             (!perf->has_intervals || time_of(&perf->line) == time));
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
    if (size < perf->first_size && perf->place != PERF_THREAD) {
        return input_fail(perf->input, error,
                          "the %s that ends here has %zu of %zu counts; the file is incomplete",
                          perf->has_intervals ? "interval" : "run", size, perf->first_size);
    }
    const uint64_t duration = perf_counts_duration(perf->counts);
    if (perf->first_size == 0) {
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
    perf_counts_free(((struct perf_stat *)reader)->counts);
}

/* The schema comes from the first frame. */
static bool begin(struct perf_stat *perf, GError **error)
{
    if (!next_count(perf, error)) {
        return false;
    }
    perf->has_begun = true;
    perf->has_intervals = perf->line.has_time;
    perf->place = perf->line.place;
    return perf->has_line ? read_frame(perf, error)
                          : input_fail(perf->input, error, "the file ends before any count");
}

struct reader *perf_stat_open(struct reader_setup *setup, GError **error)
{
    static const struct reader_ops ops = {.read = read_perf, .clear = clear_perf};
    const struct core *core = reader_core(setup, "generic", error);
    if (!core) {
        return NULL;
    }
    struct perf_stat *perf = g_new(struct perf_stat, 1);
    *perf = (struct perf_stat){.reader = {.ops = &ops, .setup = setup}, .input = setup->input};
    perf->counts = perf_counts_new(&perf->reader, core);
    return reader_if(begin(perf, error), &perf->reader);
}
