/* Reads a benchmark counter log: a frame for each run, whose phase is "BINARY ARGS". */
#include "backend/files/reader.h"
#include "backend/files/scan.h"
#include "eventdb/encoding/event_syntax.h"

#include <string.h>

enum {
    MAX_CELLS = 1 << 24 /* runs times counters */
};

struct benchmark {
    char *name;
    uint64_t line;     /* of its last run */
    GPtrArray *values; /* by counter: a GArray of uint64_t, or NULL */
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

static void free_values(void *values)
{
    if (values) {
        g_array_unref(values);
    }
}

static void free_benchmark(void *element)
{
    struct benchmark *benchmark = element;
    g_free(benchmark->name);
    g_ptr_array_unref(benchmark->values);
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
        *log->current = (struct benchmark){.name = g_strdup(name->str),
                                           .values = g_ptr_array_new_with_free_func(free_values)};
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
    GPtrArray *values = log->current->values;
    if (values->len < place) {
        g_ptr_array_set_size(values, (int)place);
    }
    if (!values->pdata[place - 1]) {
        values->pdata[place - 1] = g_array_new(false, false, sizeof count);
    }
    g_array_append_val(values->pdata[place - 1], count);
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

static const GArray *values_of(const struct benchmark *benchmark, size_t counter)
{
    return counter < benchmark->values->len ? benchmark->values->pdata[counter] : NULL;
}

static bool count_runs(const struct counter_log *log, const struct benchmark *benchmark,
                       size_t *runs, GError **error)
{
    size_t fullest = 0;
    *runs = 0;
    for (size_t i = 0; i < benchmark->values->len; i++) {
        const GArray *values = values_of(benchmark, i);
        if (values && values->len > *runs) {
            *runs = values->len;
            fullest = i;
        }
    }
    log->input->line = benchmark->line;
    for (size_t i = 0; i < benchmark->values->len; i++) {
        const GArray *values = values_of(benchmark, i);
        if (values && values->len != *runs) {
            return input_fail(log->input, error,
                              "unbalanced results for '%s': %u of %s but %zu of %s; the log is "
                              "incomplete",
                              benchmark->name, values->len, (char *)log->labels->pdata[i], *runs,
                              (char *)log->labels->pdata[fullest]);
        }
    }
    return *runs > 0 || input_fail(log->input, error, "'%s' has no counts; the log is incomplete",
                                   benchmark->name);
}

static void notify_missing_count(const struct counter_log *log)
{
    for (size_t b = 0; b < log->benchmarks->len; b++) {
        const struct benchmark *benchmark = g_ptr_array_index(log->benchmarks, b);
        for (size_t i = 0; i < log->labels->len; i++) {
            if (!values_of(benchmark, i)) {
                source_notify(log->reader.setup->source, NOTICE_INCOMPLETE,
                              "%s: '%s' has no count of %s", log->input->name, benchmark->name,
                              (char *)log->labels->pdata[i]);
                return;
            }
        }
    }
}

static bool check_benchmarks(const struct counter_log *log, GError **error)
{
    uint64_t runs = 0;
    for (size_t b = 0; b < log->benchmarks->len; b++) {
        struct benchmark *benchmark = g_ptr_array_index(log->benchmarks, b);
        if (!count_runs(log, benchmark, &benchmark->runs, error) ||
            !check_size(log, runs += benchmark->runs, error)) {
            return false;
        }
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
    for (size_t i = 0; i < log->labels->len; i++) {
        const GArray *values = values_of(benchmark, i);
        frame_builder_readings(frames, 0)[i] =
            values ? (struct reading){.value = g_array_index(values, uint64_t, log->next_run)}
                   : (struct reading){.missing = STATUS_UNSUPPORTED};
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
