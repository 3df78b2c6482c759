/* What a row of a profile stands for: a function, a line, an object or a thread. */
#pragma once

#include "backend/model/place.h"

#include <sys/types.h>

enum profile_key {
    KEY_OF_FUNCTION,
    KEY_OF_LINE,
    KEY_OF_ADDRESS,
    KEY_OF_OBJECT, /* frames that follow each other in one object become one */
    /* With these two, the threads or their names are the roots, and functions are below them. */
    KEY_OF_THREAD,
    KEY_OF_NAME,
    PROFILE_KEY_COUNT
};

/* As --by spells it. */
const char *profile_key_name(enum profile_key key);

/* All the frames, or threads, that have one value of the key. What the key leaves out is "" or 0,
 * but a function has its file if another has the same name and object. The strings are outside
 * text, and belong to the profile's stacks. */
struct code_group {
    enum profile_key key;
    unsigned line;
    const struct place *place; /* of one of the frames; NULL for threads and names */
    const char *symbol, *object, *file;
    uint64_t address;
    const char *name; /* of the thread */
    pid_t pid, tid;

    long double own;
    long double total;   /* with its callees; a stack counts once however often it recurs there */
    long double samples; /* behind `own`; the same as that where it does not come from samples */
};

/* Whether groups, perhaps of two trees, stand for the same thing. */
bool code_group_equal(const struct code_group *a, const struct code_group *b);
/* In the order of their names, as strcmp does. */
int code_group_compare(const struct code_group *a, const struct code_group *b);
/* A hash table whose keys are groups, which match if they are equal in that sense. */
GHashTable *code_group_table_new(GDestroyNotify free_key);
