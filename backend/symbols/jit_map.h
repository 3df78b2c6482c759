/* /tmp/perf-PID.map, where a JIT lists its code in lines of "START SIZE NAME". */
#pragma once

#include "backend/model/sample.h"

struct jit_map;

/* Borrows `places`. */
struct jit_map *jit_map_new(pid_t pid, struct places *places);
void jit_map_free(struct jit_map *map);

/* Reads the lines that are new, and names the places that have waited for them. `task` is a thread
 * of the process. A last line without its end counts only when the file `is_complete`. */
void jit_map_update(struct jit_map *map, pid_t task, bool is_complete);

/* The function that was last listed at the address. Many JITs write their list late, so where there
 * is none, it is a place that looks like `unknown` until a later line names it. */
const struct place *jit_map_find(struct jit_map *map, uint64_t address,
                                 const struct place *unknown);
