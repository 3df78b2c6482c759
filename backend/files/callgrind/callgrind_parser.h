/* Callgrind's and Cachegrind's output, part by part. */
#pragma once

#include "backend/model/profile.h"
#include "base/input.h"
#include "eventdb/core.h"

enum {
    CALLGRIND_MAX_EVENTS = 64
};

/* What the parsers of several dumps of one run share. The caller frees both pointers. */
struct callgrind_costs {
    /* The events to keep, which every part must have. NULL takes those of the first part. */
    char **events;
    bool with_profile;
    struct profile *profile; /* if NULL, the parser makes it when `with_profile` is set */
    bool only_functions;     /* as in struct file_options */
    /* Set by the parser. Other tools than Valgrind have negative costs too, as for memory that was
     * freed. Each event is then followed, after all of them, by one for the size of those. */
    bool is_signed;
};

enum callgrind_trigger {
    CALLGRIND_OTHER_TRIGGER,
    CALLGRIND_BEFORE_FORK,
    CALLGRIND_BEFORE_EXEC,
    CALLGRIND_AT_EXIT,
};

/* One dump. */
struct callgrind_part {
    uint64_t pid, thread; /* 0 when the file does not say */
    const char *command;  /* or "" */
    bool has_blocks;
    uint64_t first_block, last_block;
    enum callgrind_trigger trigger;
    const char *request; /* what the program said as it asked for the dump, or NULL */
    const char *caches;  /* as in struct counter, or NULL */
    uint64_t totals[CALLGRIND_MAX_EVENTS];
};

/* The length of a part in basic blocks, or 1 where the file does not say. A dump has a part for
 * each thread, all with the same range of blocks. *last_block remembers where the process's
 * previous part ended, so that only the first of them has a length. */
uint64_t callgrind_part_length(const struct callgrind_part *part, uint64_t *last_block);

/* Whether an event's count depends on the sizes of the simulated caches. */
bool callgrind_event_depends_on_caches(const struct event *event);

struct callgrind_parser;

/* Borrows both. */
struct callgrind_parser *callgrind_parser_new(struct input *input, struct callgrind_costs *costs);
void callgrind_parser_free(struct callgrind_parser *parser);

/* The next part, on loan until the next call, or NULL after the last. */
bool callgrind_parser_next(struct callgrind_parser *parser, const struct callgrind_part **part,
                           GError **error);
