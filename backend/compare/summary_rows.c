/* Reads hwtop's own TSV, also as a spreadsheet saves it. */
#include "backend/compare/summary.h"

#include "backend/export/row_columns.h"
#include "base/csv.h"
#include "base/number.h"
#include "base/saved_number.h"
#include "base/text.h"
#include "eventdb/selection/item.h"

#include <math.h>
#include <string.h>

enum {
    COLUMN_OTHER = ROW_COLUMN_COUNT, /* any that hwtop does not write */
    MAX_COLUMNS = 64
};

struct call_row {
    struct series *series;
    double total, deviation;
};

struct rows_file {
    struct input *input;
    struct summary *summary;
    struct summary *wanted; /* an empty series for each name, or NULL for all */
    GHashTable *fractional; /* the series that had a fraction or a percentage */
    char separator[2];      /* "" until the header has been read */
    char decimal_mark;      /* 0 until a number has shown it */
    size_t column_count;
    size_t columns[MAX_COLUMNS]; /* the enum row_column at each place in a line, or COLUMN_OTHER */
    uint64_t start, end;
    GString *phase; /* of the last row */
    /* struct call_row: those since the last row of calls, which comes after a region's others */
    GArray *call_rows;
};

static bool take_header(struct rows_file *file, char *line, GError **error)
{
    static const enum row_column required[] = {COLUMN_TIME, COLUMN_SCOPE, COLUMN_EVENT,
                                               COLUMN_VALUE, COLUMN_STATUS};
    file->separator[0] = line[strcspn(line, "\t,;")];
    unsigned seen = 0;
    while (line && file->column_count < MAX_COLUMNS) {
        const char *name =
            g_strdelimit(g_strstrip(csv_take_field(&line, file->separator).text), " ", '_');
        size_t column = 0;
        while (column < COLUMN_OTHER &&
               !text_equal_caseless(name, row_column_name((enum row_column)column))) {
            column++;
        }
        file->columns[file->column_count++] = column;
        seen |= 1U << column;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(required); i++) {
        if (!(seen & 1U << required[i])) {
            return input_fail(file->input, error, "no column '%s'; diff reads --format tsv",
                              row_column_name(required[i]));
        }
    }
    return true;
}

static bool parse_status(const char *text, enum status *status)
{
    for (int each = STATUS_EXACT; each <= STATUS_DENIED; each++) {
        *status = (enum status)each;
        if (text_equal_caseless(text, status_name(*status))) {
            return true;
        }
    }
    return false;
}

static bool parse_scope(const char *text, enum scope_kind *kind)
{
    for (*kind = SCOPE_TOTAL;
         *kind < SCOPE_REGION && !text_equal_caseless(text, scope_kind_name(*kind));) {
        ++*kind;
    }
    return text_equal_caseless(text, scope_kind_name(*kind));
}

static void learn_decimal_mark(struct rows_file *file, char *const *fields)
{
    static const enum row_column numbers[] = {COLUMN_TIME, COLUMN_VALUE, COLUMN_RATE,
                                              COLUMN_COVERAGE, COLUMN_STDDEV};
    for (size_t i = 0; !file->decimal_mark && i < G_N_ELEMENTS(numbers); i++) {
        file->decimal_mark = saved_number_decimal_mark(fields[numbers[i]]);
    }
}

/* Until a number has shown the mark, a point is taken for hwtop's own, except among semicolons:
 * spreadsheets separate by those where they write a decimal comma. */
static bool parse_number(const struct rows_file *file, const char *text, long double *number)
{
    if (file->decimal_mark) {
        return saved_number_parse(text, file->decimal_mark, number);
    }
    const bool is_doubtful = *file->separator == ';' || strchr(text, ',');
    return !(is_doubtful && saved_number_is_ambiguous(text)) &&
           saved_number_parse(text, '.', number);
}

static bool refuse_number(const struct rows_file *file, const char *text, const char *wanted,
                          GError **error)
{
    const bool is_ambiguous = !file->decimal_mark && saved_number_is_ambiguous(text);
    return input_fail(
        file->input, error, "'%.40s' is no %s%s", text, wanted,
        is_ambiguous
            ? ": its mark may group thousands or start decimals; save the file without grouping"
            : "");
}

static bool take_time(struct rows_file *file, const char *text, const char *phase, GError **error)
{
    /* Seconds have decimals; a position has none. */
    file->summary->has_time |= strchr(text, file->decimal_mark ? file->decimal_mark : '.') != NULL;
    long double time = 0;
    /* hwtop's own times have six decimals or none, so 31.046 has been through a spreadsheet. */
    if ((!file->decimal_mark && saved_number_is_ambiguous(text)) ||
        !parse_number(file, text, &time) || time < 0 || time >= 0x1p63L ||
        (file->summary->has_time && (time *= NS_PER_SECOND) >= 0x1p63L)) {
        return refuse_number(file, text, "time", error);
    }
    const uint64_t end = (uint64_t)roundl(time);
    if (end != file->end) {
        file->start = end > file->end ? file->end : 0;
        file->end = end;
        file->summary->duration += end - file->start;
    } else if (file->summary->has_time && !g_str_equal(phase, file->phase->str)) {
        file->start = end; /* a phase of no length */
    }
    g_string_assign(file->phase, phase);
    return true;
}

static struct series *find_series(struct rows_file *file, char *const *fields)
{
    const char *phase = file->summary->by_phase    ? fields[COLUMN_PHASE]
                        : file->summary->by_region ? fields[COLUMN_NAME]
                                                   : "";
    const char *name = fields[COLUMN_EVENT] + (*fields[COLUMN_EVENT] == '\'');
    const bool is_needed = file->summary->by_region && g_str_equal(name, REGION_CALLS);
    if (file->wanted && !is_needed && !summary_find(file->wanted, "", name)) {
        return NULL;
    }
    phase += *phase == '\'';
    struct series *series = summary_find(file->summary, phase, name);
    if (!series) {
        series = summary_add(file->summary, series_new(phase, name, NULL, NULL));
        row_set(&series->unit, fields[COLUMN_UNIT]);
        row_set(&series->caches, fields[COLUMN_CACHES]);
    }
    return series;
}

/* Whether a row comes from --per-phase. There `time` is the phase's length, not the end of an
 * interval, so the value divided by the rate gives the time, to within a microsecond. */
static bool is_phase_total(const struct rows_file *file, char *const *fields, long double number)
{
    long double rate = 0;
    if (file->start == 0 || !*fields[COLUMN_PHASE] ||
        !parse_number(file, fields[COLUMN_RATE], &rate) || rate <= 0) {
        return false;
    }
    const long double miss = fabsl(number / rate * NS_PER_SECOND - file->end);
    return miss < file->start / 2.0L && miss < file->end / 1000.0L + READING_NS_PER_US;
}

static void take_run_times(struct rows_file *file, char *const *fields)
{
    struct run_times *times = &file->summary->times;
    long double number = 0;
    for (size_t i = 0; i < RUN_TIME_COUNT; i++) {
        if (i > RUN_ELAPSED &&
            parse_number(file, fields[COLUMN_USER_TIME + i - RUN_USER], &number)) {
            times->means[i] = (double)roundl(number * NS_PER_SECOND);
        }
        if (parse_number(file, fields[COLUMN_TIME_STDDEV + i], &number)) {
            times->deviations[i] = (double)(number * NS_PER_SECOND);
        }
    }
    if (parse_number(file, fields[COLUMN_RUNS], &number)) {
        file->summary->timed_runs = (double)number;
    }
}

static void take_call_spread(struct rows_file *file, struct series *series, char *const *fields,
                             long double number)
{
    long double deviation = 0;
    if (!g_str_equal(series->name, REGION_CALLS)) {
        /* One call has no deviation, but is a part of the spread of all. */
        const struct call_row row = {
            series, (double)number,
            parse_number(file, fields[COLUMN_CALL_STDDEV], &deviation) ? (double)deviation : NAN};
        g_array_append_val(file->call_rows, row);
        return;
    }
    const double calls = (double)number;
    for (guint i = 0; i < file->call_rows->len && calls >= 1 && calls < 0x1p63; i++) {
        const struct call_row *row = &g_array_index(file->call_rows, struct call_row, i);
        const double squares = calls < 2 ? 0 : row->deviation * row->deviation * (calls - 1);
        if (g_str_equal(row->series->phase, series->phase) && !isnan(squares)) {
            series_add_spread(row->series, &(struct spread){.calls = (uint64_t)calls,
                                                            .mean = row->total / calls,
                                                            .squares = squares});
        }
    }
    g_array_set_size(file->call_rows, 0);
}

static bool take_row(struct rows_file *file, char *const *fields, GError **error)
{
    enum status status = STATUS_EXACT;
    long double number = 0, deviation = 0, runs = 0;
    if (!parse_status(fields[COLUMN_STATUS], &status)) {
        return text_equal_caseless(fields[COLUMN_STATUS], row_column_name(COLUMN_STATUS))
                   ? input_fail(file->input, error,
                                "a second header; give one run in a file, or repeat with stat -r")
                   : input_fail(file->input, error, "'%.40s' is no status; is the row whole?",
                                fields[COLUMN_STATUS]);
    }
    enum scope_kind kind = SCOPE_TOTAL;
    if (!parse_scope(fields[COLUMN_SCOPE], &kind)) {
        return input_fail(file->input, error, "'%.40s' is no scope", fields[COLUMN_SCOPE]);
    }
    if (kind != SCOPE_TOTAL && !(kind == SCOPE_REGION && file->summary->by_region)) {
        return true;
    }
    if (!*fields[COLUMN_EVENT]) {
        return input_fail(file->input, error, "the row names no event");
    }
    learn_decimal_mark(file, fields);
    const char *value = fields[COLUMN_VALUE];
    if (status_has_number(status) &&
        (input_is_rounded(value, strlen(value)) || !parse_number(file, value, &number))) {
        return refuse_number(file, value, "exact number", error);
    }
    if (!take_time(file, fields[COLUMN_TIME], fields[COLUMN_PHASE], error)) {
        return false;
    }
    take_run_times(file, fields);
    const bool is_wanted = (kind == SCOPE_REGION) == file->summary->by_region;
    struct series *series = is_wanted ? find_series(file, fields) : NULL;
    /* A phase that had ended before its mark was read has empty rows at the same time again. */
    const bool is_empty = number == 0 && !*fields[COLUMN_RATE] && *fields[COLUMN_PHASE];
    if (!series ||
        (is_empty && series->sample_count > 0 && series->duration >= file->summary->duration)) {
        return true;
    }
    const bool is_total = is_phase_total(file, fields, number);
    /* Where the two readings are this close, a rounded rate may have chosen the wrong one. */
    const bool is_surely_total = is_total && file->start > file->end / 100;
    if (is_total && file->summary->by_phase) {
        file->summary->duration += file->start;
        file->start = 0;
    }
    series_add_value(series, number, status, file->end - file->start);
    if (kind == SCOPE_REGION && status_has_number(status)) {
        take_call_spread(file, series, fields, number);
    }
    const bool is_repeat = series->duration > file->summary->duration;
    if (!file->summary->by_phase && (is_repeat || is_surely_total)) {
        return input_fail(file->input, error,
                          "%s has a second total; to compare totals by phase, use --per-phase",
                          series->name);
    }
    series->is_count |= *fields[COLUMN_RATE] != '\0';
    if (number != roundl(number) || g_str_equal(series->unit, "%")) {
        g_hash_table_add(file->fractional, series);
    }
    struct modifiers modifiers = {0};
    if (series->sample_count == 1) {
        g_autofree char *letters = g_strconcat("e:", fields[COLUMN_DOMAIN], NULL);
        g_free(item_strip_modifiers(letters, &modifiers));
        series->domains = modifiers.domains;
    }
    if (parse_number(file, fields[COLUMN_STDDEV], &deviation) &&
        parse_number(file, fields[COLUMN_RUNS], &runs) && runs >= 2) {
        series->stated_error = (double)(deviation / sqrtl(runs));
        series->stated_freedom = (double)runs - 1;
    }
    return true;
}

static bool take_line(struct rows_file *file, char *line, GError **error)
{
    if (!*file->separator && g_regex_match_simple(FILE_ROWS_HEADER, line, G_REGEX_RAW, 0)) {
        return take_header(file, line, error);
    }
    if (!*file->separator || !line[strspn(line, "\t,;\"")] || g_str_has_prefix(line, "hwtop: ")) {
        return true;
    }
    char none[] = "";
    char *fields[COLUMN_OTHER + 1];
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        fields[i] = none;
    }
    for (size_t i = 0; line && i < file->column_count; i++) {
        fields[file->columns[i]] = g_strstrip(csv_take_field(&line, file->separator).text);
    }
    return take_row(file, fields, error);
}

static bool add_named_time(struct summary *summary, const char *name)
{
    for (enum run_time time = 0; time < RUN_TIME_COUNT; time++) {
        if (text_equal_caseless(name, run_time_name(time))) {
            return summary_add_time(summary, time, false);
        }
    }
    return false;
}

static bool finish(struct rows_file *file, GError **error)
{
    struct summary *summary = file->summary;
    if (summary->by_region && summary->series->len == 0) {
        return error_failed(error, FILE_NO_REGIONS, summary->name);
    }
    summary_link_calls(summary);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < summary->series->len; i++) {
        struct series *series = g_ptr_array_index(summary->series, i);
        g_hash_table_add(names, item_name_key(series->name));
        /* Without times no row has a rate, and only whole numbers tell a count from a ratio. */
        series->is_peak = item_same_name(series->name, "peak_rss");
        series->is_count |= !summary->has_time &&
                            !g_hash_table_contains(file->fractional, series) && !series->is_peak &&
                            !item_same_name(series->name, "rss");
    }
    for (size_t i = 0; file->wanted && i < file->wanted->series->len; i++) {
        const struct series *wanted = g_ptr_array_index(file->wanted->series, i);
        g_autofree char *key = item_name_key(wanted->name);
        if (!add_named_time(summary, wanted->name) && !g_hash_table_contains(names, key)) {
            return error_usage(error, "%s has no row '%s'; in rows, -e can only pick by name",
                               summary->name, wanted->name);
        }
    }
    return true;
}

struct summary *summary_of_rows(struct input *input, const char *const *items,
                                enum summary_kind kind, GError **error)
{
    struct summary *wanted = items && *items ? summary_new("", SUMMARY_WHOLE) : NULL;
    for (; wanted && *items; items++) {
        g_auto(GStrv) names = item_split(*items);
        for (char **name = names; *name; name++) {
            (*name)[item_formula(*name) ? strcspn(*name, "=") : strlen(*name)] = '\0';
            if (!summary_find(wanted, "", *name)) {
                summary_add(wanted, series_new("", *name, NULL, NULL));
            }
        }
    }
    g_autoptr(GHashTable) fractional = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) phase = g_string_new(NULL);
    g_autoptr(GArray) call_rows = g_array_new(false, false, sizeof(struct call_row));
    struct rows_file file = {.input = input,
                             .summary = summary_new(input->name, kind),
                             .wanted = wanted,
                             .fractional = fractional,
                             .phase = phase,
                             .call_rows = call_rows};
    char *line = NULL;
    bool done = true;
    while ((done = input_line(input, &line, error)) && line &&
           (done = take_line(&file, line, error))) {
    }
    if (!done || !finish(&file, error)) {
        g_clear_pointer(&file.summary, summary_free);
    }
    summary_free(wanted);
    return file.summary;
}
