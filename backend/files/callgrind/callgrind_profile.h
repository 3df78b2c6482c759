/* Makes a profile of the names, positions and calls in Callgrind's output. */
#pragma once

#include "backend/model/profile.h"
#include "base/input.h"

/* What a file's names mean depends on the tool that wrote it. */
enum callgrind_writer {
    WRITER_CALLGRIND,  /* or none is named. A function's name may go on with its callers. */
    WRITER_CACHEGRIND, /* fl= names the file of inlined code too, so it tells no functions apart */
    WRITER_OTHER
};

struct callgrind_profile;

/* Borrows the input. With `only_functions`, it leaves out positions, calls and stacks. */
struct callgrind_profile *callgrind_profile_new(struct input *input, bool only_functions);
/* Gives it the profile to fill, before any costs. */
void callgrind_profile_start(struct callgrind_profile *reader, struct profile *profile);
void callgrind_profile_free(struct callgrind_profile *reader);

/* The names after `positions:`. */
void callgrind_profile_set_positions(struct callgrind_profile *reader, char *const *names);
/* A line KEY=VALUE. */
bool callgrind_profile_take_name(struct callgrind_profile *reader, const char *key, char *value,
                                 enum callgrind_writer writer, GError **error);
/* A cost line from its start, with the first `count` of the profile's events. Those of a call are
 * the callee's. */
void callgrind_profile_take_costs(struct callgrind_profile *reader, const char *line,
                                  const uint64_t *costs, size_t count, bool is_call);
/* Costs with callers wait for this, since a caller's object may be named later in the part. */
void callgrind_profile_end_part(struct callgrind_profile *reader);
