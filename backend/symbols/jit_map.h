/* /tmp/perf-PID.map, where a JIT lists its code in lines of "START SIZE NAME". */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct jit_map;

struct jit_map *jit_map_new(pid_t pid);
void jit_map_free(struct jit_map *map);

/* Reads the lines that are new. `task` is a thread of the process. */
void jit_map_update(struct jit_map *map, pid_t task);
/* The last name given to the address, or NULL. */
const char *jit_map_find(const struct jit_map *map, uint64_t address);
