/* /tmp/perf-PID.map, where a JIT lists its code in lines of "START SIZE NAME". */
#pragma once

#include "backend/model/place.h"

struct jit_map;

/* Borrows `places`. */
struct jit_map *jit_map_new(pid_t pid, struct places *places);
void jit_map_free(struct jit_map *map);

/* Reads the lines that are new, and names the places that have waited for them. `task` is a thread
 * of the process. A last line without its end counts only when the file `is_complete`. */
void jit_map_update(struct jit_map *map, pid_t task, bool is_complete);

bool jit_map_is_found(const struct jit_map *map);
/* Whether the last update came after that time, which is as number_now_ns gives it. */
bool jit_map_covers(const struct jit_map *map, uint64_t time);

/* Whether the code is one of the trampolines through which Python calls its interpreter, so that
 * each of its functions has a frame. */
bool jit_map_is_trampoline(const struct jit_map *map, uint64_t address);

/* The function at the address at that time; `unknown` if two were listed there and it could be
 * either. Many JITs write their list late, so where there is none, it is a place that looks like
 * `unknown` until a later line names it. */
const struct place *jit_map_find(struct jit_map *map, uint64_t address, uint64_t time,
                                 const struct place *unknown);
