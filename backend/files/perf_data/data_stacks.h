/* Names the samples of a perf.data file, from the programs that this machine has of them. */
#pragma once

#include "backend/files/perf_data/data_records.h"
#include "backend/files/reader.h"

struct data_stacks;

/* Borrows both. */
struct data_stacks *data_stacks_new(struct reader_setup *setup, const struct data_header *header);
void data_stacks_free(struct data_stacks *stacks);

/* Give it every record that is no sample. */
void data_stacks_take_record(struct data_stacks *stacks, struct data_record *taken);
/* Without its time. */
struct sample data_stacks_find(struct data_stacks *stacks, struct data_record *taken);
/* After the last record. */
void data_stacks_finish(struct data_stacks *stacks);
