/* The layout of a recording, which hwtop-recording(5) specifies. */
#pragma once

#include "backend/files/recording/wire.h"
#include "backend/session/source.h"
#include "base/error.h"

#define RECORDING_MAGIC "\x89hwtop\r\n"

enum {
    RECORDING_MAGIC_SIZE = 8,
    RECORDING_VERSION = 3,
    RECORDING_FIRST_VERSION_WITH_COLUMNS = 3,
    RECORDING_CHECKSUM_SIZE = 4,
    RECORDING_MAX_RECORD_SIZE = 64 << 20,
    RECORDING_MAX_ENTRIES = 1 << 24,
    RECORDING_MAX_PATH_SIZE = 4096,
    RECORDING_MAX_DEPTH = 1 << 16,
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
    /* From version 2 on: */
    RECORD_TIME = 'T',
    RECORD_SAMPLING = 'm',
    RECORD_NOTICE = 'w',
    RECORD_TABLES = 't',
    RECORD_RENAME = 'r',
    RECORD_SAMPLES = 's',
    RECORD_SPREADS = 'v',
    RECORD_REGION_NOTICE = 'n',
};

/* In the order of a RECORD_TABLES. */
enum sample_table {
    TABLE_PATHS,
    TABLE_PLACES,
    TABLE_LOCATIONS,
    TABLE_STACKS,
    TABLE_THREADS,
    TABLE_COUNT
};

enum {
    TABLE_MAX_FIELDS = 4,
    SAMPLE_FIELDS = 3,         /* and one for each weight */
    SAMPLE_TIME_UNIT_NS = 1000 /* in columns */
};

/* In each of its entries. */
static inline size_t table_field_count(enum sample_table table)
{
    static const size_t counts[TABLE_COUNT] = {[TABLE_PATHS] = 1,
                                               [TABLE_PLACES] = 4,
                                               [TABLE_LOCATIONS] = 4,
                                               [TABLE_STACKS] = 2,
                                               [TABLE_THREADS] = 3};
    return counts[table];
}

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
G_STATIC_ASSERT(SCOPE_PROCESS == 1 && SCOPE_REGION == 4 && AXIS_POSITION == 1);

void recording_put_schema(GString *out, const struct schema *schema);
/* NULL when the bytes are no schema. */
struct schema *recording_get_schema(struct wire *wire);

/* `serial` tells it from the file's other samplings. */
void recording_put_sampling(GString *out, uint64_t serial, const struct sampling *sampling);
/* Call recording_clear_sampling whatever the result. */
bool recording_get_sampling(struct wire *wire, struct sampling *sampling);
void recording_clear_sampling(struct sampling *sampling);
