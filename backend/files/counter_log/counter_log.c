/* Reads a benchmark counter log: a frame for each run, whose phase is "BINARY ARGS". */
#include "backend/files/reader.h"
#include "backend/files/scan.h"
#include "eventdb/encoding/event_syntax.h"

#include <string.h>

enum {
    MAX_CELLS = 1 << 24 /* runs times counters */
};

struct logged_count {
    uint64_t value;
    uint32_t counter;
};

struct benchmark {
    char *name;
    uint64_t line;  /* of its last run */
    GArray *counts; /* struct logged_count: in the file's order, and once it is read by run */
    size_t runs;
};

struct counter_log {
    struct reader reader;
    struct input *input;
    struct machine *machine;
    GHashTable *counters; /* 1 + the index, by each spelling and by name */
    GPtrArray *labels;    /* by counter, for messages */
    GPtrArray *benchmarks;
    GHashTable *by_name;
    struct benchmark *current;
    GString *name;
    bool has_raw_names;
    size_t next_benchmark, next_run;
};

static void free_benchmark(void *element)
{
    struct benchmark *benchmark = element;
    g_free(benchmark->name);
    g_array_unref(benchmark->counts);
    g_free(benchmark);
}

/* Takes what follows the ':'. A benchmark is named by its binary and its arguments, which are the
 * words after the binary except for the last. */
static void start_run(struct counter_log *log, char *at)
{
    GString *name = g_string_assign(log->name, scan_word(&at));
    for (const char *word = scan_word(&at); *at; word = scan_word(&at)) {
        g_string_append(g_string_append_c(name, ' '), word);
    }
    log->current = g_hash_table_lookup(log->by_name, name->str);
    if (!log->current) {
        log->current = g_new(struct benchmark, 1);
        *log->current =
            (struct benchmark){.name = g_strdup(name->str),
                               .counts = g_array_new(false, false, sizeof(struct logged_count))};
        g_ptr_array_add(log->benchmarks, log->current);
        g_hash_table_insert(log->by_name, log->current->name, log->current);
    }
    log->current->line = log->input->line;
}

static bool is_raw_spelling(const char *word)
{
    return (*word == 'r' || *word == 'R') && word[1] &&
           !word[1 + strspn(word + 1, "0123456789abcdefABCDEF")];
}

static size_t add_counter(struct counter_log *log, const char *spelling)
{
    const struct core *core = log->machine->types[0].core;
    const struct event *event = core_find_event(core, spelling);
    const char *name = spelling;
    if (!event && is_raw_spelling(spelling)) {
        event = event_syntax_parse(log->machine, 0, spelling, NULL);
        event = event && core_find_event(core, event->name) == event ? event : NULL;
        name = event ? event->name : spelling;
        log->has_raw_names |= !event;
    }
    /* r03, r3 and R03 are one counter. */
    g_autofree char *key =
        is_raw_spelling(name)
            ? g_strdup_printf("r%" G_GINT64_MODIFIER "x", g_ascii_strtoull(name + 1, NULL, 16))
            : g_strdup(name);
    size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(log->counters, key));
    if (place == 0) {
        reader_add_count(log->reader.schema, name, event);
        g_ptr_array_add(log->labels, name == spelling ? g_strdup(name)
                                                      : g_strdup_printf("%s (%s)", spelling, name));
        place = log->reader.schema->counters->len;
        g_hash_table_insert(log->counters, g_steal_pointer(&key), GSIZE_TO_POINTER(place));
    }
    g_hash_table_insert(log->counters, g_strdup(spelling), GSIZE_TO_POINTER(place));
    return place;
}

static bool check_size(const struct counter_log *log, uint64_t runs, GError **error)
{
    return runs * log->labels->len <= MAX_CELLS ||
           input_fail(log->input, error, "the table is past the limit of %d cells", MAX_CELLS);
}

static bool take_count(struct counter_log *log, char *at, GError **error)
{
    const char *spelling = scan_word(&at);
    const char *rest = at;
    uint64_t count = 0;
    const bool is_count = scan_count(&at, &count) && !*at;
    if (!log->current) {
        return !is_count || !is_raw_spelling(spelling) ||
               input_fail(log->input, error, "a count comes before the first ': BINARY' line");
    }
    if (!is_count) {
        return input_fail(log->input, error,
                          "'%.40s' takes one whole number below 2^64, not '%.40s'", spelling, rest);
    }
    size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(log->counters, spelling));
    if (place == 0 && (place = add_counter(log, spelling)) > READER_MAX_COUNTERS) {
        return input_fail(log->input, error, "more than the limit of %d counters",
                          READER_MAX_COUNTERS);
    }
    if (!check_size(log, log->benchmarks->len, error)) {
        return false;
    }
    g_array_append_vals(log->current->counts, &(struct logged_count){count, (uint32_t)place - 1},
                        1);
    return true;
}

static bool read_lines(struct counter_log *log, GError **error)
{
    for (char *line = NULL; input_line(log->input, &line, error);) {
        if (!line) {
            return true;
        }
        line = scan_blanks(line);
        if (*line == ':' && !line[1]) {
            return input_fail(log->input, error, "':' is not followed by a binary");
        }
        if (*line == ':') {
            start_run(log, line + 1);
        } else if (*line && *line != '#' && !scan_is_digit(*line) &&
                   !take_count(log, line, error)) {
            return false;
        }
    }
    return false;
}

static const struct logged_count *count_at(const struct benchmark *benchmark, size_t index)
{
    return &g_array_index(benchmark->counts, struct logged_count, index);
}

/* `tallies` is by counter, and starts as zeroes. It is left with the benchmark's number of counts.
 */
static bool count_runs(const struct counter_log *log, struct benchmark *benchmark, size_t *tallies,
                       GError **error)
{
    size_t fullest = 0, short_one = SIZE_MAX;
    for (size_t i = 0; i < benchmark->counts->len; i++) {
        const size_t counter = count_at(benchmark, i)->counter, tally = ++tallies[counter];
        if (tally > benchmark->runs || (tally == benchmark->runs && counter < fullest)) {
            benchmark->runs = tally;
            fullest = counter;
        }
    }
    for (size_t i = 0; i < benchmark->counts->len; i++) {
        const size_t counter = count_at(benchmark, i)->counter;
        short_one = tallies[counter] < benchmark->runs ? MIN(short_one, counter) : short_one;
    }
    log->input->line = benchmark->line;
    if (short_one != SIZE_MAX) {
        return input_fail(log->input, error,
                          "unbalanced results for '%s': %zu of %s but %zu of %s; the log is "
                          "incomplete",
                          benchmark->name, tallies[short_one],
                          (char *)log->labels->pdata[short_one], benchmark->runs,
                          (char *)log->labels->pdata[fullest]);
    }
    return benchmark->runs > 0 ||
           input_fail(log->input, error, "'%s' has no counts; the log is incomplete",
                      benchmark->name);
}

/* The nth count of a counter is of the nth run. This takes the tallies back to zeroes. */
static void sort_by_run(struct benchmark *benchmark, size_t *tallies)
{
    const size_t count = benchmark->counts->len, width = count / benchmark->runs;
    g_autofree size_t *filled = g_new0(size_t, benchmark->runs);
    g_autofree struct logged_count *logged = g_array_steal(benchmark->counts, NULL);
    g_array_set_size(benchmark->counts, (guint)count);
    for (size_t i = count; i-- > 0;) {
        const size_t run = --tallies[logged[i].counter];
        g_array_index(benchmark->counts, struct logged_count, run * width + filled[run]++) =
            logged[i];
    }
}

static void notify_missing_count(const struct counter_log *log)
{
    for (size_t b = 0; b < log->benchmarks->len; b++) {
        const struct benchmark *benchmark = g_ptr_array_index(log->benchmarks, b);
        const size_t width = benchmark->counts->len / benchmark->runs;
        if (width < log->labels->len) {
            g_autofree bool *is_there = g_new0(bool, log->labels->len);
            for (size_t i = 0; i < width; i++) {
                is_there[count_at(benchmark, i)->counter] = true;
            }
            const bool *missing = memchr(is_there, false, log->labels->len);
            source_notify(log->reader.setup->source, NOTICE_INCOMPLETE,
                          "%s: '%s' has no count of %s", log->input->name, benchmark->name,
                          (char *)log->labels->pdata[missing - is_there]);
            return;
        }
    }
}

static bool check_benchmarks(const struct counter_log *log, GError **error)
{
    uint64_t runs = 0;
    g_autofree size_t *tallies = g_new0(size_t, log->labels->len + 1);
    for (size_t b = 0; b < log->benchmarks->len; b++) {
        struct benchmark *benchmark = g_ptr_array_index(log->benchmarks, b);
        if (!count_runs(log, benchmark, tallies, error) ||
            !check_size(log, runs += benchmark->runs, error)) {
            return false;
        }
        sort_by_run(benchmark, tallies);
    }
    notify_missing_count(log);
    if (log->input->lacks_line_end) {
        source_notify(log->reader.setup->source, NOTICE_INCOMPLETE,
                      "%s has no line end after its last line, which may be cut", log->input->name);
    }
    if (log->has_raw_names && !log->reader.setup->options.core) {
        source_notify(log->reader.setup->source, NOTICE_FILE,
                      "to name the raw events of %s, give --core, such as a53", log->input->name);
    }
    return true;
}

static bool read_log(struct reader *reader, const struct frame **frame,
                     GError **error G_GNUC_UNUSED)
{
    struct counter_log *log = (struct counter_log *)reader;
    *frame = NULL;
    if (log->next_benchmark == log->benchmarks->len) {
        return true;
    }
    const struct benchmark *benchmark = g_ptr_array_index(log->benchmarks, log->next_benchmark);
    struct frame_builder *frames = &reader->setup->frames;
    frame_builder_start(frames, reader->schema);
    struct reading *readings = frame_builder_readings(frames, 0);
    for (size_t i = 0; i < log->labels->len; i++) {
        readings[i] = (struct reading){.missing = STATUS_UNSUPPORTED};
    }
    const size_t width = benchmark->counts->len / benchmark->runs;
    for (size_t i = 0; i < width; i++) {
        const struct logged_count *count = count_at(benchmark, log->next_run * width + i);
        readings[count->counter] = (struct reading){.value = count->value};
    }
    frame_builder_finish(frames, frames->frame.end + 1)->phase = benchmark->name;
    *frame = &frames->frame;
    if (++log->next_run == benchmark->runs) {
        log->next_benchmark++;
        log->next_run = 0;
    }
    return true;
}

static void rewind_log(struct reader *reader)
{
    struct counter_log *log = (struct counter_log *)reader;
    log->next_benchmark = log->next_run = 0;
}

static void clear_log(struct reader *reader)
{
    struct counter_log *log = (struct counter_log *)reader;
    g_hash_table_unref(log->counters);
    g_hash_table_unref(log->by_name);
    g_ptr_array_unref(log->labels);
    g_ptr_array_unref(log->benchmarks);
    g_string_free(log->name, true);
    machine_free(log->machine);
}

/* Such logs come from Arm boards, so another host's names for their codes would be wrong. */
static struct machine *machine_for_log(const struct reader_setup *setup, GError **error)
{
    if (setup->options.core) {
        return machine_new_for_core(setup->catalog, setup->options.core, error);
    }
    struct machine *host = machine_new_host(setup->catalog);
    const struct core *core = host->types[0].core;
    machine_free(host);
    return machine_new_for_core(setup->catalog,
                                core->traits->has_common_events ? core->name : "generic", error);
}

struct reader *counter_log_open(struct reader_setup *setup, GError **error)
{
    struct machine *machine = machine_for_log(setup, error);
    if (!machine) {
        return NULL;
    }
    static const struct reader_ops ops = {
        .read = read_log, .rewind = rewind_log, .clear = clear_log};
    struct counter_log *log = g_new(struct counter_log, 1);
    *log = (struct counter_log){
        .reader = {.ops = &ops,
                   .setup = setup,
                   .schema = reader_new_schema(setup, machine->types[0].core, NULL, AXIS_POSITION)},
        .input = setup->input,
        .machine = machine,
        .counters = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .labels = g_ptr_array_new_with_free_func(g_free),
        .benchmarks = g_ptr_array_new_with_free_func(free_benchmark),
        .by_name = g_hash_table_new(g_str_hash, g_str_equal),
        .name = g_string_new(NULL)};
    setup->facts.has_runs = true;
    return reader_if(read_lines(log, error) && check_benchmarks(log, error), &log->reader);
}
