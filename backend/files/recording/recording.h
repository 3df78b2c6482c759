/* The layout of a recording, which hwtop-recording(5) specifies. */
#pragma once

#include "backend/files/recording/wire.h"
#include "backend/model/frame.h"
#include "base/error.h"

#define RECORDING_MAGIC "\x89hwtop\r\n"

enum {
    RECORDING_MAGIC_SIZE = 8,
    RECORDING_VERSION = 1,
    RECORDING_CHECKSUM_SIZE = 4,
    RECORDING_MAX_RECORD_SIZE = 64 << 20,
};

/* A reader passes over an unknown type only if it is in lower case. */
enum record_type {
    RECORD_ORIGIN = 'o',
    RECORD_SCHEMA = 'S',
    RECORD_SCOPES = 'N',
    RECORD_PHASE = 'P',
    RECORD_INCOMPLETE = 'i',
    RECORD_FRAME = 'F',
    RECORD_END = 'E',
};

/* The first byte of a reading says which numbers follow. */
enum {
    READING_STATUS_MASK = 7,
    READING_HAS_VALUE = 8,
    READING_HAS_TIMES = 16, /* else they are those of the reading before */
    READING_HAS_RUNNING = 32,
};

/* The byte before a block that may follow a frame's readings. */
enum {
    FRAME_PART_SLIPS = 's'
};

enum {
    RECORDING_MAX_STATUS = 6
};

/* The file's number for a status. STATUS_INCOMPLETE has none: RECORD_INCOMPLETE stands for it. */
static inline unsigned recording_status_code(enum status status)
{
    return status == STATUS_INCOMPLETE ? 0 : status - (status > STATUS_INCOMPLETE);
}

static inline enum status recording_status(uint64_t code)
{
    return (enum status)(code + (code >= STATUS_INCOMPLETE));
}

/* Files hold these enums' numbers, so a new member goes at the end. */
G_STATIC_ASSERT(STATUS_SIMULATED == 2 && STATUS_INCOMPLETE == 3 && STATUS_DENIED == 7);
G_STATIC_ASSERT(SCOPE_PROCESS == 1 && SCOPE_CPU == 3 && AXIS_POSITION == 1);

void recording_put_schema(GString *out, const struct schema *schema);
/* NULL when the bytes are no schema. */
struct schema *recording_get_schema(struct wire *wire);
