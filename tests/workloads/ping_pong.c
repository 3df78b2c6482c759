/* Two threads on one CPU pass a byte there and back ROUNDS times, which takes 2 × ROUNDS context
 * switches. Both exist by the time of "ready". */
#include "workload.h"

#include <sched.h>

static int there[2], back[2];

static void *echo(void *unused)
{
    char byte = 0;
    while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1) {
    }
    return unused;
}

int main(int argc, char **argv)
{
    const struct workload workload = workload_parse(argc, argv, "ROUNDS");
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus) != 0 || pipe(there) != 0 || pipe(back) != 0) {
        err(1, "cannot set up");
    }
    workload_spawn(echo, NULL);
    workload_begin(&workload);
    char byte = 0;
    for (unsigned long round = 0; round < workload.numbers[0]; round++) {
        if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) {
            err(1, "lost the byte");
        }
    }
    _exit(0);
}
