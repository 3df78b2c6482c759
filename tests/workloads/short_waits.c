/* As ping_pong, for ROUNDS times four passes. The main thread waits for three of each four answers
 * in `thrice`, and for the other in `once`. */
#include "workload.h"

#include <sched.h>

static int there[2], back[2];
static volatile unsigned long answers[2];

static void *echo(void *unused)
{
    char byte = 0;
    while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1) {
    }
    return unused;
}

__attribute__((noinline)) static void ask(void)
{
    char byte = 0;
    if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) {
        err(1, "lost the byte");
    }
}

__attribute__((noinline)) static void thrice(void)
{
    for (int i = 0; i < 3; i++) {
        ask();
        answers[0]++;
    }
}

__attribute__((noinline)) static void once(void)
{
    ask();
    answers[1]++;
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
    for (unsigned long round = 0; round < workload.numbers[0]; round++) {
        thrice();
        once();
    }
    _exit(0);
}
