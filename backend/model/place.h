/* The functions in which samples were taken. */
#pragma once

#include "backend/model/code_file.h"
#include "base/arena.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* In a symbol, the address of the code may follow. */
#define UNKNOWN_NAME "[unknown]"
/* The objects of code in no file: what a JIT has named, and the rest. */
#define JIT_OBJECT "[jit]"
#define ANONYMOUS_OBJECT "[anonymous]"

/* A function, or code of an object that has no name. The strings are outside text. */
struct place {
    const char *symbol, *object;
    const char *source; /* the source file, where it tells functions of one name apart; else "" */
    /* The one place that stands for all with these names: itself, except after
     * places_add_unnamed. */
    const struct place *canonical;
    const struct code_file *file; /* NULL unless this process read the object as it was sampled */
    uint32_t index;   /* places are numbered from 0, in the order in which they are made */
    bool awaits_name; /* between places_add_unnamed and places_rename */
};

/* Holds each place once. A place lasts as long as this, and never moves. */
struct places {
    GPtrArray *all;
    GHashTable *by_name; /* a set of the canonical places among the first `searched_count` */
    size_t searched_count;
    GStringChunk *names;
    struct arena memory;
    GHashTable *files;    /* struct code_file, by the object's name */
    size_t unnamed_count; /* places of places_add_unnamed that still wait for their name */
    uint64_t rename_count;
};

struct places *places_new(void);
struct places *places_ref(struct places *places);
void places_unref(struct places *places);
/* The place with those names, added if it is new. The strings are copied. */
const struct place *places_find(struct places *places, const char *symbol, const char *object);
/* The same, for a function that others of its name may be beside, in other source files. */
const struct place *places_find_in_source(struct places *places, const char *symbol,
                                          const char *object, const char *source);
/* As places_find, and faster, for a caller who knows that the place is new. */
const struct place *places_add(struct places *places, const char *symbol, const char *object);
/* A place apart for code whose name may be learnt after it was sampled, as a JIT's often is. Until
 * places_rename, it has the names of `unknown`. */
struct place *places_add_unnamed(struct places *places, const struct place *unknown);
void places_rename(struct places *places, struct place *unnamed, const struct place *named);

/* The file of the places that are added for that object from now on. A new one is empty. */
struct code_file *places_find_file(struct places *places, const char *object);

bool place_is_unnamed(const char *symbol);
/* A path without its folder. */
const char *place_short_name(const char *path);
