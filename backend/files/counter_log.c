/* Reads a benchmark counter log: a frame for each run, whose phase is "BINARY ARGS". */
#include "backend/files/held_frames.h"
#include "backend/files/scan.h"
#include "eventdb/event_syntax.h"

#include <string.h>

enum {
    MAX_CELLS = 1 << 26 /* runs times counters */
};

struct benchmark {
    char *name;
    uint64_t line;     /* of its last run */
    GPtrArray *values; /* by counter: a GArray of uint64_t, or NULL */
};

struct counter_log {
    struct input *input;
    const struct machine *machine;
    struct schema *schema;
    GHashTable *counters; /* 1 + the index, by each spelling and by name */
    GPtrArray *labels;    /* by counter, for messages */
    GPtrArray *benchmarks;
    GHashTable *by_name;
    struct benchmark *current;
    GString *name;
    bool has_raw_names;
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

/* The last word of the line is no argument. */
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
    size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(log->counters, name));
    if (place == 0) {
        reader_add_count(log->schema, name, event);
        g_ptr_array_add(log->labels, name == spelling ? g_strdup(name)
                                                      : g_strdup_printf("%s (%s)", spelling, name));
        place = log->schema->counters->len;
        g_hash_table_insert(log->counters, g_strdup(name), GSIZE_TO_POINTER(place));
    }
    g_hash_table_insert(log->counters, g_strdup(spelling), GSIZE_TO_POINTER(place));
    return place;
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
    if ((uint64_t)log->benchmarks->len * log->schema->counters->len > MAX_CELLS) {
        return input_fail(log->input, error, "the table is past the limit of %d cells", MAX_CELLS);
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

static bool add_frames(const struct counter_log *log, struct held_frames *held, GError **error)
{
    const size_t width = log->schema->counters->len;
    bool has_gap = false;
    for (size_t b = 0; b < log->benchmarks->len; b++) {
        const struct benchmark *benchmark = g_ptr_array_index(log->benchmarks, b);
        size_t runs = 0;
        if (!count_runs(log, benchmark, &runs, error)) {
            return false;
        }
        if (held->readings->len + (uint64_t)runs * width > MAX_CELLS) {
            return input_fail(log->input, error, "the table is past the limit of %d cells",
                              MAX_CELLS);
        }
        for (size_t run = 0; run < runs; run++) {
            struct reading *readings = held_frames_add(held, 1, benchmark->name);
            for (size_t i = 0; i < width; i++) {
                const GArray *values = values_of(benchmark, i);
                readings[i] = values ? reader_count(g_array_index(values, uint64_t, run))
                                     : (struct reading){.missing = STATUS_UNSUPPORTED};
                if (!values && !has_gap) {
                    has_gap = true;
                    source_notify(held->reader.setup->source, "%s: '%s' has no count of %s",
                                  log->input->name, benchmark->name,
                                  schema_counter(log->schema, i)->name);
                }
            }
        }
    }
    return true;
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
                                g_str_equal(core->arch, "arm64") ? core->name : "generic", error);
}

struct reader *counter_log_open(struct reader_setup *setup, GError **error)
{
    struct machine *machine = machine_for_log(setup, error);
    if (!machine) {
        return NULL;
    }
    struct held_frames *held = held_frames_new(setup);
    held->reader.schema = reader_new_schema(setup, machine->types[0].core, NULL, AXIS_POSITION);
    setup->facts.has_runs = true;
    struct counter_log log = {.input = setup->input,
                              .machine = machine,
                              .schema = held->reader.schema,
                              .counters =
                                  g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                              .labels = g_ptr_array_new_with_free_func(g_free),
                              .benchmarks = g_ptr_array_new_with_free_func(free_benchmark),
                              .by_name = g_hash_table_new(g_str_hash, g_str_equal),
                              .name = g_string_new(NULL)};
    const bool opened = read_lines(&log, error) && add_frames(&log, held, error);
    if (opened && log.has_raw_names && !setup->options.core) {
        source_notify(setup->source, "to name the raw events of %s, give --core, such as a53",
                      setup->input->name);
    }
    g_hash_table_unref(log.counters);
    g_hash_table_unref(log.by_name);
    g_ptr_array_unref(log.labels);
    g_ptr_array_unref(log.benchmarks);
    g_string_free(log.name, true);
    machine_free(machine);
    return reader_if(opened, &held->reader);
}
