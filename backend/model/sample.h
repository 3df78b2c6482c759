/* Samples of an event, and the places in the code where they were taken. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define UNKNOWN_NAME "[unknown]"

/* A function, or all the code of an object that has no name. The strings are outside text. */
struct place {
    const char *symbol, *object;
    size_t index; /* places are numbered from 0, in the order in which they are made */
};

/* Holds each place once. A place lasts as long as this, and never moves. */
struct places {
    GPtrArray *all;
    GHashTable *by_name;
    GStringChunk *names;
    size_t unnamed_count; /* places of places_add_unnamed that still wait for their name */
    uint64_t rename_count;
};

struct places *places_new(void);
void places_free(struct places *places);
/* The place with those names, added if it is new. The strings are copied. */
const struct place *places_find(struct places *places, const char *symbol, const char *object);
/* A place apart for code whose name may be learnt after it was sampled, as a JIT's often is. Until
 * places_rename, it has the names of `unknown`. */
struct place *places_add_unnamed(struct places *places, const struct place *unknown);
void places_rename(struct places *places, struct place *unnamed, const struct place *named);

struct sample {
    uint64_t time; /* on the frame's axis */
    uint64_t address;
    uint64_t weight; /* the number of events that it stands for */
    const struct place *place;
    pid_t pid, tid;
    int cpu;
};

/* What a frame has of the samples: those that were read since the last frame, oldest first. */
struct sample_batch {
    const struct sample *samples;
    size_t count;
    const struct places *places; /* the same in every frame, until sampling starts afresh */
    uint64_t lost;               /* records for which a ring had no room */
    uint64_t throttled;          /* times that the kernel paused sampling, as it came too fast */
};
