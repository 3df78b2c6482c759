/* A second thread on the caller's CPU, which sends each byte back through a pipe. */
#pragma once

#include "workload.h"

#include <sched.h>

static int there[2], back[2];

static inline void *echo(void *unused)
{
    char byte = 0;
    while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1) {
    }
    return unused;
}

static inline void echo_start(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus) != 0 || pipe(there) != 0 || pipe(back) != 0) {
        err(1, "cannot set up");
    }
    workload_spawn(echo, NULL);
}

/* Takes two context switches. */
static inline void echo_ask(void)
{
    char byte = 0;
    if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) {
        err(1, "lost the byte");
    }
}
