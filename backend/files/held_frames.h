/* The reader of a format that has to be read to its end before any of it can be trusted. */
#pragma once

#include "backend/files/reader.h"

struct held_frames {
    struct reader reader;
    GArray *spans;
    GArray *readings;
    GStringChunk *phases;
    size_t next;
    struct frame frame;
};

struct held_frames *held_frames_new(struct reader_setup *setup);

/* Appends a frame, once the reader has its schema. Its readings, all 0, are for the caller to fill
 * before the next call. */
struct reading *held_frames_add(struct held_frames *held, uint64_t length, const char *phase);
