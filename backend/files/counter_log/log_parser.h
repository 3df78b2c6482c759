/* The text of a benchmark counter log, as a table of counts for each benchmark. */
#pragma once

#include "backend/model/reading.h"
#include "base/input.h"
#include "eventdb/machine.h"

struct log_counter {
    char *name;
    char *label;               /* for messages: it has the log's own spelling too */
    const struct event *event; /* or NULL */
    bool is_raw;               /* a code that the core has no name for */
    unsigned decimals;         /* its counts are the logged numbers times ten to this power */
};

struct log_count {
    uint64_t value;
    uint16_t counter;
    enum status missing : 8;
    /* Only while the log is read: */
    uint8_t decimals;
    char doubtful_mark; /* that of a number like 13,345, which is held as 13345; else 0 */
};

struct log_benchmark {
    char *name;    /* "BINARY ARGS" */
    size_t binary; /* binaries are numbered in the order of their first runs */
    uint64_t line; /* of its last run */
    size_t runs, width;
    /* struct log_count: `width` for each run, in the order of their counters. While the log is
     * read, they are in the file's order. */
    GArray *counts;
};

struct log_file {
    GArray *counters;        /* struct log_counter, in the order of their first counts */
    GPtrArray *benchmarks;   /* struct log_benchmark, by binary and then by their first runs */
    size_t uncounted;        /* how many counts are <not counted> or <not supported> */
    uint64_t uncounted_line; /* the first of those */
};

/* Call log_file_clear whatever the result. */
bool log_file_read(struct log_file *file, struct input *input, struct machine *machine,
                   GError **error);
void log_file_clear(struct log_file *file);

static inline struct log_counter *log_file_counter(const struct log_file *file, size_t index)
{
    return &g_array_index(file->counters, struct log_counter, index);
}

static inline struct log_count *log_benchmark_count(const struct log_benchmark *benchmark,
                                                    size_t index)
{
    return &g_array_index(benchmark->counts, struct log_count, index);
}
