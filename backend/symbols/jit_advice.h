/* Tells how to make a runtime list the names of the code that it compiles. */
#pragma once

#include "backend/model/place.h"

#include <sys/types.h>

enum jit_runtime {
    RUNTIME_JAVA,
    RUNTIME_NODE,
    RUNTIME_PYTHON,
    RUNTIME_OTHER
};

/* Whether a list could name what runs at the place: code in no file, or Python's interpreter. */
bool jit_advice_applies(const struct place *place);
/* By the files that a process has mapped, which are a tree of ranges. */
enum jit_runtime jit_advice_find_runtime(GTree *mappings);
/* Whether its command line shows that the process will write its list. */
bool jit_advice_is_followed(enum jit_runtime runtime, pid_t pid);
/* Free with g_free. */
char *jit_advice(enum jit_runtime runtime, pid_t pid);
