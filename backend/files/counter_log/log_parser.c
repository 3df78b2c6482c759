#include "backend/files/counter_log/log_parser.h"

#include "backend/files/counter_log/log_runs.h"
#include "backend/files/reader.h"
#include "backend/files/scan.h"
#include "base/saved_number.h"
#include "eventdb/encoding/event_syntax.h"

#include <math.h>
#include <string.h>

enum {
    MAX_DECIMALS = 9,
    GROUP_DIGITS = 3
};

struct log_parser {
    struct log_file *file;
    struct input *input;
    struct machine *machine;
    GHashTable *counters; /* 1 + the index, by each spelling and by name */
    GHashTable *binaries; /* 1 + the number, by name */
    GHashTable *by_name;
    struct log_benchmark *current;
    bool awaits_count; /* since the last ':' */
    GString *name;
    bool has_marks;         /* some number has a point or a comma */
    char decimal_mark;      /* 0 until a number has shown it */
    uint64_t doubtful_line; /* the first whose number cannot be read without that, or 0 */
};

static void free_benchmark(void *element)
{
    struct log_benchmark *benchmark = element;
    g_free(benchmark->name);
    g_array_unref(benchmark->counts);
    g_free(benchmark);
}

static struct log_benchmark *add_benchmark(struct log_parser *parser, const char *binary)
{
    if (!g_hash_table_contains(parser->binaries, binary)) {
        g_hash_table_insert(parser->binaries, g_strdup(binary),
                            GSIZE_TO_POINTER(g_hash_table_size(parser->binaries) + 1));
    }
    struct log_benchmark *benchmark = g_new(struct log_benchmark, 1);
    *benchmark = (struct log_benchmark){
        .name = g_strdup(parser->name->str),
        .binary = GPOINTER_TO_SIZE(g_hash_table_lookup(parser->binaries, binary)),
        .counts = g_array_new(false, false, sizeof(struct log_count))};
    g_ptr_array_add(parser->file->benchmarks, benchmark);
    g_hash_table_insert(parser->by_name, benchmark->name, benchmark);
    return benchmark;
}

/* Takes what follows the ':'. A benchmark is named by its binary and its arguments, which are the
 * words after the binary except for the last. */
static void start_run(struct log_parser *parser, char *at)
{
    const char *binary = scan_word(&at);
    GString *name = g_string_assign(parser->name, binary);
    for (const char *word = scan_word(&at); *at; word = scan_word(&at)) {
        g_string_append(g_string_append_c(name, ' '), word);
    }
    struct log_benchmark *known = g_hash_table_lookup(parser->by_name, name->str);
    parser->current = known ? known : add_benchmark(parser, binary);
    parser->current->line = parser->input->line;
    parser->awaits_count = true;
}

static bool is_raw_spelling(const char *word)
{
    return (*word == 'r' || *word == 'R') && word[1] &&
           !word[1 + strspn(word + 1, "0123456789abcdefABCDEF")];
}

static size_t add_counter(struct log_parser *parser, const char *spelling)
{
    const struct core *core = parser->machine->types[0].core;
    const struct event *event = core_find_event(core, spelling);
    const char *name = spelling;
    if (!event && is_raw_spelling(spelling)) {
        event = event_syntax_parse(parser->machine, 0, spelling, NULL);
        event = event && core_find_event(core, event->name) == event ? event : NULL;
        name = event ? event->name : spelling;
    }
    /* r03, r3 and R03 are one counter. */
    g_autofree char *key =
        is_raw_spelling(name)
            ? g_strdup_printf("r%" G_GINT64_MODIFIER "x", g_ascii_strtoull(name + 1, NULL, 16))
            : g_strdup(name);
    size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(parser->counters, key));
    if (place == 0) {
        const struct log_counter counter = {
            .name = g_strdup(name),
            .label = name == spelling ? g_strdup(name) : g_strdup_printf("%s (%s)", spelling, name),
            .event = event,
            .is_raw = !event && is_raw_spelling(name)};
        place = g_array_append_val(parser->file->counters, counter)->len;
        g_hash_table_insert(parser->counters, g_steal_pointer(&key), GSIZE_TO_POINTER(place));
    }
    g_hash_table_insert(parser->counters, g_strdup(spelling), GSIZE_TO_POINTER(place));
    return place;
}

/* perf writes a space, which a script that splits lines into words turns into something else. */
static bool parse_missing(const char *text, struct log_count *count)
{
    const char *rest = g_ascii_strncasecmp(text, "<not", 4) == 0 && text[4] ? text + 5 : "";
    count->missing = g_ascii_strcasecmp(rest, "counted>") == 0     ? STATUS_STARVED
                     : g_ascii_strcasecmp(rest, "supported>") == 0 ? STATUS_UNSUPPORTED
                                                                   : STATUS_EXACT;
    return count->missing != STATUS_EXACT;
}

/* A number with grouped thousands or a fraction. */
static bool parse_marked(struct log_parser *parser, const char *text, struct log_count *count)
{
    const char *first_mark = strpbrk(text, ".,");
    if (!first_mark || text[strspn(text, "0123456789.,")]) {
        return false;
    }
    const char shown = saved_number_decimal_mark(text);
    const char mark = (char)(shown ? shown : *first_mark == '.' ? ',' : '.');
    long double number = 0;
    if (!saved_number_parse(text, mark, &number) || roundl(number) >= 0x1p64L) {
        return false;
    }
    const char *point = strchr(text, mark);
    count->decimals = point ? (uint8_t)MIN(strlen(point + 1), MAX_DECIMALS) : 0;
    while (count->decimals > 0 && number * powl(10, count->decimals) >= 0x1p63L) {
        count->decimals--;
    }
    count->value = (uint64_t)roundl(number * powl(10, count->decimals));
    count->doubtful_mark = (char)(shown ? 0 : *first_mark);
    parser->decimal_mark = (char)(parser->decimal_mark ? parser->decimal_mark : shown);
    return parser->has_marks = true;
}

static bool counts_whole_events(const struct log_counter *counter)
{
    return counter->is_raw || (counter->event && !*counter->event->unit);
}

static bool take_count(struct log_parser *parser, char *at, GError **error)
{
    struct log_file *file = parser->file;
    struct input *input = parser->input;
    const char *spelling = scan_word(&at);
    const char *text = at;
    struct log_count count = {0};
    const bool is_whole = scan_count(&at, &count.value) && !*at;
    if (!parser->current) {
        return !is_whole || !is_raw_spelling(spelling) ||
               input_fail(input, error, "a count comes before the first ': BINARY' line");
    }
    if (!is_whole && !parse_missing(text, &count) && !parse_marked(parser, text, &count)) {
        return input_fail(input, error,
                          "'%.40s' takes one number below 2^64, or <not-counted>, not '%.40s'",
                          spelling, text);
    }
    size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(parser->counters, spelling));
    if (place == 0 && (place = add_counter(parser, spelling)) > READER_MAX_COUNTERS) {
        return input_fail(input, error, "more than the limit of %d counters", READER_MAX_COUNTERS);
    }
    count.counter = (uint16_t)(place - 1);
    if (count.missing && file->uncounted++ == 0) {
        file->uncounted_line = input->line;
    }
    if (count.doubtful_mark && !parser->doubtful_line &&
        !counts_whole_events(log_file_counter(file, count.counter))) {
        parser->doubtful_line = input->line;
    }
    g_array_append_val(parser->current->counts, count);
    parser->awaits_count = false;
    return log_runs_check_size(file, file->benchmarks->len, input, error);
}

static bool check_end(const struct log_parser *parser, GError **error)
{
    struct input *input = parser->input;
    if (parser->awaits_count) {
        input->line = parser->current->line;
        return input_fail(input, error, "the last run of '%s' has no counts; the log is incomplete",
                          parser->current->name);
    }
    if (parser->doubtful_line && !parser->decimal_mark) {
        input->line = parser->doubtful_line;
        return input_fail(input, error,
                          "the number's mark may group thousands or start decimals; write it "
                          "without grouping, or with a fourth decimal");
    }
    return true;
}

static bool read_lines(struct log_parser *parser, GError **error)
{
    for (char *line = NULL; input_line(parser->input, &line, error);) {
        if (!line) {
            return check_end(parser, error);
        }
        line = scan_blanks(line);
        if (*line == ':' && !line[1]) {
            return input_fail(parser->input, error, "':' is not followed by a binary");
        }
        if (*line == ':') {
            start_run(parser, line + 1);
        } else if (*line && *line != '#' && !scan_is_digit(*line) &&
                   !take_count(parser, line, error)) {
            return false;
        }
    }
    return false;
}

/* Gives all counts of a counter the same decimals: if any has some, as many as their sum has room
 * for. */
static void align_decimals(const struct log_file *file, char decimal_mark)
{
    g_autofree long double *sums = g_new0(long double, file->counters->len);
    for (size_t b = 0; b < file->benchmarks->len; b++) {
        const struct log_benchmark *benchmark = file->benchmarks->pdata[b];
        for (size_t i = 0; i < benchmark->counts->len; i++) {
            struct log_count *count = log_benchmark_count(benchmark, i);
            struct log_counter *counter = log_file_counter(file, count->counter);
            if (decimal_mark && count->doubtful_mark == decimal_mark) {
                count->decimals = GROUP_DIGITS;
            }
            counter->decimals = count->decimals > 0 ? MAX_DECIMALS : counter->decimals;
            sums[count->counter] += count->value / powl(10, count->decimals);
        }
    }
    for (size_t i = 0; i < file->counters->len; i++) {
        struct log_counter *counter = log_file_counter(file, i);
        while (counter->decimals > 0 && sums[i] * powl(10, counter->decimals) >= 0x1p63L) {
            counter->decimals--;
        }
    }
    for (size_t b = 0; b < file->benchmarks->len; b++) {
        const struct log_benchmark *benchmark = file->benchmarks->pdata[b];
        for (size_t i = 0; i < benchmark->counts->len; i++) {
            struct log_count *count = log_benchmark_count(benchmark, i);
            const int shift =
                (int)log_file_counter(file, count->counter)->decimals - count->decimals;
            count->value = shift ? (uint64_t)roundl(count->value * powl(10, shift)) : count->value;
        }
    }
}

static int by_binary(gconstpointer first, gconstpointer second)
{
    const size_t a = (*(const struct log_benchmark *const *)first)->binary;
    const size_t b = (*(const struct log_benchmark *const *)second)->binary;
    return (a > b) - (a < b);
}

static void clear_counter(void *element)
{
    struct log_counter *counter = element;
    g_free(counter->name);
    g_free(counter->label);
}

bool log_file_read(struct log_file *file, struct input *input, struct machine *machine,
                   GError **error)
{
    *file = (struct log_file){.counters = g_array_new(false, false, sizeof(struct log_counter)),
                              .benchmarks = g_ptr_array_new_with_free_func(free_benchmark)};
    g_array_set_clear_func(file->counters, clear_counter);
    g_autoptr(GHashTable) counters = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) binaries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) name = g_string_new(NULL);
    struct log_parser parser = {.file = file,
                                .input = input,
                                .machine = machine,
                                .counters = counters,
                                .binaries = binaries,
                                .by_name = by_name,
                                .name = name};
    if (!read_lines(&parser, error) || !log_runs_find(file, input, error)) {
        return false;
    }
    if (parser.has_marks) {
        align_decimals(file, parser.decimal_mark);
    }
    g_ptr_array_sort(file->benchmarks, by_binary);
    return true;
}

void log_file_clear(struct log_file *file)
{
    g_array_unref(file->counters);
    g_ptr_array_unref(file->benchmarks);
}
