/* A ring for each online CPU. The kernel gives an inherited event a ring only if the event is bound
 * to one CPU, so such events are opened for each CPU and all write into that CPU's ring. */
#pragma once

#include "backend/perf/ring.h"
#include "base/error.h"

enum {
    USUAL_RINGS_TOTAL = 32 << 20
};

struct cpu_rings {
    GArray *cpus;       /* int, ascending; then the same again, where each has two rings */
    struct ring *rings; /* one for each of those */
    GArray *waiting;    /* room for sorting records */
    uint64_t watermark; /* a ring is readable after each so many bytes */
};

/* Each ring has `size` bytes, a power of two, but less where all would take more than `total` or
 * locked memory is short. A ring's descriptor is readable when it is a quarter full, or holds 2
 * MiB. */
struct cpu_rings *cpu_rings_new(size_t size, size_t total, GError **error);
/* The same, but a ring that has `spare` bytes free when it is half full is readable only then. */
struct cpu_rings *cpu_rings_new_sparing(size_t size, size_t total, size_t spare, GError **error);
/* As cpu_rings_new, with two rings for each CPU. */
struct cpu_rings *cpu_rings_new_pairs(size_t size, size_t total, GError **error);
void cpu_rings_free(struct cpu_rings *rings);

/* Adds the rings to an epoll descriptor. False with errno set. */
bool cpu_rings_add_to_epoll(const struct cpu_rings *rings, int epoll);

/* The record is on loan for the call. */
typedef void perf_record_visitor(const struct perf_record *record, int cpu, void *context);
/* Takes the waiting records of all rings, in the order of time. */
void cpu_rings_drain(struct cpu_rings *rings, perf_record_visitor *visit, void *context);
/* The same, with each record as the kernel wrote it, and the index of its ring. */
typedef void raw_record_visitor(const struct perf_event_header *header, size_t ring, void *context);
void cpu_rings_drain_raw(struct cpu_rings *rings, raw_record_visitor *visit, void *context);
