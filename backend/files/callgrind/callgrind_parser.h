/* Callgrind's and Cachegrind's output, part by part. */
#pragma once

#include "backend/model/profile.h"
#include "base/input.h"

enum {
    CALLGRIND_MAX_EVENTS = 64
};

/* What several files can share. The caller frees both pointers. */
struct callgrind_costs {
    /* The events to keep, which every part must have. NULL takes those of the first part. */
    char **events;
    bool with_profile;
    struct profile *profile; /* made when it is needed, unless it is there */
};

/* One dump. */
struct callgrind_part {
    uint64_t pid, thread; /* 0 when the file does not say */
    const char *command;  /* or "" */
    bool has_blocks;
    uint64_t first_block, last_block;
    bool is_last; /* its process has ended */
    uint64_t totals[CALLGRIND_MAX_EVENTS];
};

/* In basic blocks, or 1 where the file does not say. Each thread's part of one dump gives the same
 * range again, so *last_block keeps the end of the process's part before, and a repeat is 0. */
uint64_t callgrind_part_length(const struct callgrind_part *part, uint64_t *last_block);

struct callgrind_parser;

/* Borrows both. */
struct callgrind_parser *callgrind_parser_new(struct input *input, struct callgrind_costs *costs);
void callgrind_parser_free(struct callgrind_parser *parser);

/* The next part, on loan until the next call, or NULL after the last. */
bool callgrind_parser_next(struct callgrind_parser *parser, const struct callgrind_part **part,
                           GError **error);
