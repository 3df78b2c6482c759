/* The readings and the samples of one interval. */
#pragma once

#include "backend/model/sample.h"
#include "backend/model/schema.h"
#include "backend/model/spread.h"

enum scope_kind {
    SCOPE_TOTAL,
    SCOPE_PROCESS,
    SCOPE_THREAD,
    SCOPE_CPU,
    /* A part of the program between two markers of hwtop.h, summed over threads and processes. Its
     * id is SCOPE_NO_ID, and it never ends. Its name is a path, "outer/inner", and its counts
     * include those of the regions within it. A call is in the frame of its begin, and in the
     * spread of its end. Once a region is in a frame it is in each later one that has regions,
     * after the one around it. */
    SCOPE_REGION
};

#define REGION_SEPARATOR '/'
/* The name of the row, and of its counter, that each schema has while its frames have regions. In a
 * scope of another kind it counts the calls of all regions. */
#define REGION_CALLS "calls"

/* For a set of kinds. */
#define SCOPE_BIT(kind) (1U << (kind))
/* The id of the total, and of a row that gathers the threads too short-lived to be seen. */
#define SCOPE_NO_ID (-1)

enum {
    SCOPE_NAME_SIZE = 256 /* so the path of a region has up to 255 bytes */
};

struct scope {
    enum scope_kind kind;
    int id;
    uint64_t key; /* the same in every frame, and never used again, as an id may be; 0: the total */
    bool ended;   /* no later frame has it */
    char name[SCOPE_NAME_SIZE]; /* outside text, not yet escaped */
    unsigned cpu_count;         /* where a SCOPE_CPU is a core, die, socket or node; else 0 */
};

/* On loan from its source until the next call to that source. */
struct frame {
    const struct schema *schema;
    uint64_t start, end; /* on the schema's axis, from the start of counting */
    const char *phase;   /* outside text; "" for none */
    unsigned threads;    /* alive in the target; 0 when that is not known */
    size_t scope_count;  /* at least 1: the total comes first */
    const struct scope *scopes;
    /* For each scope, one reading per counter: what was counted since the last frame. */
    const struct reading *readings;
    /* Laid out like `readings`, and empty but for regions. NULL if all are empty. */
    const struct spread *spreads;
    const struct sample_batch *samples; /* NULL unless the source samples */
};

static inline const struct reading *frame_readings(const struct frame *frame, size_t scope)
{
    return frame->readings + scope * frame->schema->counters->len;
}

/* One for each counter, or NULL. */
static inline const struct spread *frame_spreads(const struct frame *frame, size_t scope)
{
    return frame->spreads ? frame->spreads + scope * frame->schema->counters->len : NULL;
}

/* "total", "process", "thread", "cpu" or "region". */
const char *scope_kind_name(enum scope_kind kind);
