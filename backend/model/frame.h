/* The readings and the samples of one interval. */
#pragma once

#include "backend/model/sample.h"
#include "backend/model/schema.h"

enum scope_kind {
    SCOPE_TOTAL,
    SCOPE_PROCESS,
    SCOPE_THREAD,
    SCOPE_CPU
};

/* For a set of kinds. */
#define SCOPE_BIT(kind) (1U << (kind))
/* The id of the total, and of a row that gathers the threads too short-lived to be seen. */
#define SCOPE_NO_ID (-1)

enum {
    SCOPE_NAME_SIZE = 64
};

struct scope {
    enum scope_kind kind;
    int id;
    uint64_t key; /* the same in every frame, and never used again, as an id may be; 0: the total */
    bool ended;   /* no later frame has it */
    char name[SCOPE_NAME_SIZE]; /* outside text, not yet escaped */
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
    const struct sample_batch *samples; /* NULL unless the source samples */
};

static inline const struct reading *frame_readings(const struct frame *frame, size_t scope)
{
    return frame->readings + scope * frame->schema->counters->len;
}

/* "total", "process", "thread" or "cpu". */
const char *scope_kind_name(enum scope_kind kind);
