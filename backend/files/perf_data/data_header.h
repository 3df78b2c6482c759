/* What a perf.data file says beside its records. The layout is that of Linux's
 * tools/perf/Documentation/perf.data-file-format.txt. */
#pragma once

#include "base/input.h"

#include <linux/perf_event.h>

#define PERF_DATA_MAGIC "PERFILE2"
#define PERF_DATA_SWAPPED_MAGIC "2ELIFREP"

enum {
    PERF_DATA_MAGIC_SIZE = 8,
    PERF_DATA_MAX_EVENTS = 1024
};

/* The records that perf adds to the kernel's. */
enum data_record_type {
    DATA_RECORD_EVENT = 64,
    DATA_RECORD_TRACEPOINTS = 66,
    DATA_RECORD_FINISHED_ROUND = 68,
    DATA_RECORD_AUXTRACE_INFO = 70,
    DATA_RECORD_STAT_CONFIG = 75,
    DATA_RECORD_FEATURE = 80
};

struct data_event {
    struct perf_event_attr attr;
    char *name;
};

struct data_header {
    uint64_t data_offset, data_size; /* of the records */
    bool is_stream;          /* as perf writes to a pipe: records to the end, and no `data_size` */
    GArray *events;          /* struct data_event; at least one */
    GHashTable *event_of_id; /* from a uint64_t to an index in `events` */
    GHashTable *build_ids;   /* GBytes, by path */
    char *host, *release, *machine; /* as uname gives them; "" where the file lacks them */
    char *command;                  /* perf's own command line, or "" */
};

/* Takes from the input only what comes before a stream's records. Call data_header_clear whatever
 * the result. */
bool data_header_read(struct data_header *header, struct input *input, GError **error);
void data_header_clear(struct data_header *header);
