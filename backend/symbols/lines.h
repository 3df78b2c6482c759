/* The frames at an address, with their source lines. Each address is looked up once. */
#pragma once

#include "backend/model/stack.h"
#include "backend/perf/backlog.h"
#include "backend/symbols/object.h"

struct lines;

/* Borrows both. It adds a string to `notices` for each object whose DWARF cannot be read. */
struct lines *lines_new(struct stacks *stacks, GQueue *notices);
void lines_free(struct lines *lines);
/* Forgets all locations, and the objects that are not in the set `kept`. */
void lines_forget(struct lines *lines, struct stacks *renewed, GHashTable *kept);
/* Lets go of the files and the memory that further addresses would need. */
void lines_release(struct lines *lines);

/* These three are as those of symbols.h. */
void lines_wait_until(struct lines *lines, uint64_t deadline);
void lines_give_up(struct lines *lines);
const char *lines_awaited(const struct lines *lines);

/* The samples that wait for their turn, of a process that has mapped an object so. */
struct later_samples {
    const struct backlog *backlog;
    pid_t pid;
    uint64_t start, end, file_base; /* as in struct range */
};

/* The stack that has the frames at an offset in the object below `caller`: its function, and then
 * each that was inlined there. While an answer is awaited, it may have the function alone. If DWARF
 * has to be read, it is for the `later` samples too, unless that is NULL. */
const struct stack *lines_find(struct lines *lines, const struct stack *caller,
                               struct object *object, uint64_t offset,
                               const struct later_samples *later);
