/* Gathers the lines of one interval of perf stat into a frame. */
#pragma once

#include "backend/files/perf/perf_line.h"
#include "backend/files/reader.h"

struct perf_counts;

/* Borrows the reader, and gives it a new schema whenever an interval brings a new event. */
struct perf_counts *perf_counts_new(struct reader *reader, const struct core *core);
void perf_counts_free(struct perf_counts *counts);

/* Where the file says whether it is of whole CPUs. */
void perf_counts_set_on_cpus(struct perf_counts *counts, bool is_on_cpus);
bool perf_counts_add(struct perf_counts *counts, const struct perf_line *line, GError **error);
/* perf's duration_time among the lines so far, or 0. */
uint64_t perf_counts_duration(const struct perf_counts *counts);
/* The frame of the lines added since the last one. It is valid until the next call. */
const struct frame *perf_counts_finish(struct perf_counts *counts, enum axis axis, uint64_t end);
