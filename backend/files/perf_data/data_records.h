/* The records of a perf.data file, in the order of time. perf writes each CPU's ring in turn, and
 * marks the end of each round. A record is at most one round late. */
#pragma once

#include "backend/files/perf_data/data_header.h"
#include "backend/perf/record.h"

struct data_record {
    struct perf_record record;
    size_t event;      /* of a sample: its index in the header */
    bool is_of_kernel; /* of a mapping */
};

struct data_records;

/* Borrows both. Without `with_stacks`, samples have only their own address. */
struct data_records *data_records_new(struct input *input, const struct data_header *header,
                                      bool with_stacks);
void data_records_free(struct data_records *records);

/* NULL after the last. The caller may change the record, and has it until the next call. */
bool data_records_next(struct data_records *records, struct data_record **record, GError **error);
