/* An event's ring buffer. Reading it makes no system call. */
#pragma once

#include "backend/perf/open.h"
#include "backend/perf/record.h"

/* A position counts the bytes that the kernel has ever written. */
struct ring {
    int fd;
    struct perf_event_mmap_page *control; /* NULL unless it is open; the data follows this page */
    uint64_t position;                    /* of the first record that has not been taken */
    struct sample_format format;          /* set by whoever sends samples here */
};

/* What the kernel does when the ring is full. */
enum ring_mode {
    RING_LOSES_NEW,
    RING_OVERWRITES /* such a ring is not for ring_release or ring_next */
};

/* Opens the event and maps `size` bytes for its records: a power of two, and a page at least.
 * False with errno set. */
bool ring_open(struct ring *ring, const struct perf_event_attr *attr, struct perf_site site,
               size_t size, enum ring_mode mode);
void ring_close(struct ring *ring);
/* Rings are locked memory, of which an ordinary user has little. Those that hwtop can do without
 * are opened only while this is true, which leaves some for samples and for an attach. */
bool ring_has_memory_to_spare(void);

/* The position after the last record that is whole. */
uint64_t ring_head(const struct ring *ring);
/* The record at a position. It is valid until the thread's next call for any ring, since one that
 * wraps around the end of its ring is copied. */
const struct perf_event_header *ring_record(const struct ring *ring, uint64_t position);
/* Lets the kernel write over the records before ring->position. */
void ring_release(const struct ring *ring);

/* Takes the oldest record, which is valid as with ring_record. False when there is none, or the
 * ring is not open. */
bool ring_next(struct ring *ring, struct perf_record *record);
