/* Reads a benchmark counter log: a frame for each run, whose phase is "BINARY ARGS". */
#include "backend/files/counter_log/log_parser.h"
#include "backend/files/perf/perf_line.h"
#include "backend/files/reader.h"
#include "base/number.h"

#include <inttypes.h>

enum {
    NS_DIGITS_OF_MS = 6
};

struct counter_log {
    struct reader reader;
    struct machine *machine;
    struct log_file file;
    struct schema *whole; /* one reference; it has all of the log's counters */
    size_t next_benchmark, next_run;
};

/* A clock with decimals is in perf's milliseconds, as is its row; formulas get nanoseconds. */
static void add_counter(struct schema *schema, const struct log_counter *logged)
{
    struct row *row = reader_add_count(schema, logged->name, logged->event);
    struct counter *counter = schema_counter(schema, row->operands[0]);
    counter->decimals = (int)logged->decimals;
    if (logged->decimals > 0 && perf_is_clock(logged->name)) {
        counter->decimals -= NS_DIGITS_OF_MS;
        row->scale = 1.0 / NS_PER_MS;
        row_set(&row->unit, "msec");
    }
}

static struct schema *new_schema(const struct counter_log *log)
{
    return reader_new_schema(log->reader.setup, log->machine->types[0].core, NULL, AXIS_POSITION);
}

static bool have_same_counters(const struct log_benchmark *a, const struct log_benchmark *b)
{
    bool are_same = a->width == b->width;
    for (size_t i = 0; are_same && i < a->width; i++) {
        are_same = log_benchmark_count(a, i)->counter == log_benchmark_count(b, i)->counter;
    }
    return are_same;
}

/* Gives the reader the schema for the next benchmark's frames. */
static void begin_benchmark(struct counter_log *log)
{
    struct log_benchmark *const *next =
        (struct log_benchmark **)log->file.benchmarks->pdata + log->next_benchmark;
    if (!log->reader.setup->skips_absent_rows || (*next)->width == log->file.counters->len) {
        reader_set_schema(&log->reader, (struct schema *)schema_ref(log->whole));
    } else if (log->next_benchmark == 0 || !have_same_counters(*next, next[-1])) {
        reader_set_schema(&log->reader, new_schema(log));
        for (size_t i = 0; i < (*next)->width; i++) {
            add_counter(log->reader.schema,
                        log_file_counter(&log->file, log_benchmark_count(*next, i)->counter));
        }
    }
    struct frame_builder *frames = &log->reader.setup->frames;
    frame_builder_start(frames, log->reader.schema);
    struct reading *readings = frame_builder_readings(frames, 0);
    for (size_t i = 0; i < frames->width; i++) {
        readings[i].missing = STATUS_UNSUPPORTED;
    }
}

static bool read_log(struct reader *reader, const struct frame **frame,
                     GError **error G_GNUC_UNUSED)
{
    struct counter_log *log = (struct counter_log *)reader;
    *frame = NULL;
    if (log->next_benchmark == log->file.benchmarks->len) {
        return true;
    }
    const struct log_benchmark *benchmark = log->file.benchmarks->pdata[log->next_benchmark];
    if (log->next_run == 0) {
        begin_benchmark(log);
    }
    /* Each run of a benchmark overwrites the same readings. */
    struct frame_builder *frames = &reader->setup->frames;
    struct reading *readings = frame_builder_readings(frames, 0);
    for (size_t i = 0; i < benchmark->width; i++) {
        const struct log_count *count =
            log_benchmark_count(benchmark, log->next_run * benchmark->width + i);
        readings[reader->schema == log->whole ? count->counter : i] =
            (struct reading){.value = count->value, .missing = count->missing};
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
    schema_unref(log->whole);
    log_file_clear(&log->file);
    machine_free(log->machine);
}

static void notify_absent_counter(const struct log_file *file, const struct reader_setup *setup)
{
    for (size_t b = 0; b < file->benchmarks->len; b++) {
        const struct log_benchmark *benchmark = file->benchmarks->pdata[b];
        if (benchmark->width < file->counters->len) {
            size_t absent = 0;
            while (absent < benchmark->width &&
                   log_benchmark_count(benchmark, absent)->counter == absent) {
                absent++;
            }
            source_notify(setup->source, NOTICE_INCOMPLETE, "%s: '%s' has no count of %s",
                          setup->input->name, benchmark->name,
                          log_file_counter(file, absent)->label);
            return;
        }
    }
}

static void notify(const struct log_file *file, const struct reader_setup *setup)
{
    const char *name = setup->input->name;
    notify_absent_counter(file, setup);
    if (file->uncounted > 0) {
        source_notify(setup->source, NOTICE_INCOMPLETE,
                      "%s:%" PRIu64 ": a count that was not counted or not supported is left "
                      "empty; the log has %zu of those",
                      name, file->uncounted_line, file->uncounted);
    }
    if (setup->input->lacks_line_end) {
        source_notify(setup->source, NOTICE_INCOMPLETE,
                      "%s has no line end after its last line, which may be cut", name);
    }
    bool has_raw_names = false;
    for (size_t i = 0; i < file->counters->len; i++) {
        has_raw_names |= log_file_counter(file, i)->is_raw;
    }
    if (has_raw_names && !setup->options.core) {
        source_notify(setup->source, NOTICE_FILE,
                      "to name the raw events of %s, give --core, such as a53", name);
    }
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
    *log = (struct counter_log){.reader = {.ops = &ops, .setup = setup}, .machine = machine};
    setup->facts.has_runs = true;
    const bool opened = log_file_read(&log->file, setup->input, machine, error);
    if (opened) {
        log->whole = new_schema(log);
        for (size_t i = 0; i < log->file.counters->len; i++) {
            add_counter(log->whole, log_file_counter(&log->file, i));
        }
        reader_set_schema(&log->reader, (struct schema *)schema_ref(log->whole));
        notify(&log->file, setup);
    }
    return reader_if(opened, &log->reader);
}
