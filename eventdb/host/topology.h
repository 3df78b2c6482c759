/* Which core, die, socket or NUMA node a CPU belongs to. */
#pragma once

#include <stddef.h>

enum topology_level {
    TOPOLOGY_CPU,
    TOPOLOGY_CORE,
    TOPOLOGY_DIE,
    TOPOLOGY_SOCKET,
    TOPOLOGY_NODE
};

/* As perf stat names it: "S0-D0-C1", "S0-D0", "S0" or "N0"; a CPU is "cpu1". */
void topology_print_name(char *name, size_t size, int cpu, enum topology_level level);
