/* Two threads on one CPU pass a byte there and back ROUNDS times, which takes 2 × ROUNDS context
 * switches, and more where others want that CPU. Both exist by the time of "ready". At the end it
 * prints how many the kernel has counted. */
#include "workload.h"

#include <sched.h>
#include <sys/resource.h>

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
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    dprintf(STDOUT_FILENO, "%ld\n", usage.ru_nvcsw + usage.ru_nivcsw);
    _exit(0);
}
