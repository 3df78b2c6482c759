/* One ring buffer for each CPU, into which all of that CPU's sampling events write. */
#pragma once

#include "base/error.h"

#include <linux/perf_event.h>
#include <stdint.h>

struct sample_record {
    struct perf_event_header header;
    uint64_t address;
    uint32_t pid, tid;
    uint64_t time;
    uint64_t period; /* only with PERF_SAMPLE_PERIOD */
};

struct rings;

/* Makes a disabled event that tells of mappings, forks and execs, in records that a ring can sort.
 */
void rings_ask_for_records(struct perf_event_attr *attr);

/* Each ring has `size` bytes, a power of two, or less where locked memory is short. One that is a
 * quarter full makes the epoll descriptor `wake_fd` readable. */
struct rings *rings_new(const GArray *cpus, size_t size, int wake_fd, GError **error);
void rings_free(struct rings *rings);

/* Sends an event's records to the ring of its CPU, cpus[index]. False, with errno set, if not. */
bool rings_connect(const struct rings *rings, size_t index, int event);

/* The record is on loan for the call. */
typedef void record_visitor(const struct perf_event_header *record, void *context);
/* Takes the waiting records of all rings, in the order of time. */
void rings_drain(struct rings *rings, record_visitor *visit, void *context);
