/* /tmp/perf-PID.map, where a JIT lists its code in lines of "START SIZE NAME". */
#pragma once

#include "backend/model/profile.h"

#include <sys/types.h>

struct jit_map;

/* Borrows the profile. */
struct jit_map *jit_map_new(pid_t pid, struct profile *profile);
void jit_map_free(struct jit_map *map);

/* Reads the lines that are new, and moves the samples that they name to their functions. `task` is
 * a thread of the process. A last line without its end counts only when the file `is_complete`. */
void jit_map_update(struct jit_map *map, pid_t task, bool is_complete);

/* Adds a sample to the function that was last listed at the address; until there is one, to
 * `unnamed`. */
void jit_map_add_sample(struct jit_map *map, uint64_t address, uint64_t events,
                        struct profile_entry *unnamed);
/* Call it when the profile is reset. */
void jit_map_reset(struct jit_map *map);
