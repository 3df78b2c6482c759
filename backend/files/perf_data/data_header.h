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

struct data_event {
    struct perf_event_attr attr;
    char *name;
};

struct data_header {
    uint64_t data_offset, data_size; /* of the records */
    GArray *events;                  /* struct data_event; at least one */
    GHashTable *event_of_id;         /* from a uint64_t to an index in `events` */
    GHashTable *build_ids;           /* GBytes, by path */
    char *host, *release, *machine;  /* as uname gives them; "" where the file lacks them */
    char *command;                   /* perf's own command line, or "" */
};

/* Takes nothing from the input. Call data_header_clear whatever the result. */
bool data_header_read(struct data_header *header, struct input *input, GError **error);
void data_header_clear(struct data_header *header);
