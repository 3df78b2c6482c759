/* The instructions of a function, from objdump. That can take seconds, so it runs beside the
 * caller.
 */
#pragma once

#include "backend/model/place.h"

struct instruction {
    /* A location belongs to it if its address is from `start` to before `end`. A caller's address
     * is the last byte of its call. */
    uint64_t start, end;
    char *text; /* escaped already */
};

struct assembly {
    GArray *instructions; /* struct instruction, by address; empty until `is_done` */
    bool is_done;
    char *problem; /* why there are none, or not all, as outside text; or NULL */
    struct objdump *objdump;
};

/* For the function that holds `address`, which is that of a location in `place`. Where the place
 * was inlined, that is the function that it was inlined into. It may be done at once, with a
 * problem. */
struct assembly *assembly_start(const struct place *place, uint64_t address);
/* Takes what objdump has written, waiting for its end for so long at most, and returns `is_done`.
 */
bool assembly_continue(struct assembly *assembly, unsigned wait_ms);
/* Ends objdump if it still runs. */
void assembly_free(struct assembly *assembly);
