/* Runs COMMAND from a thread that is clearly younger than the main thread, whose id and start time
 * the kernel then gives to it. */
#include "workload.h"

enum {
    AGE_MS = 50 /* start times are in ticks of 10 ms */
};

static void *run(void *argument)
{
    char **command = argument;
    workload_sleep_ms(AGE_MS);
    execvp(command[0], command);
    err(1, "%s", command[0]);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        errx(2, "usage: %s COMMAND [ARGUMENT...]", argv[0]);
    }
    workload_end_with_parent();
    workload_sleep_ms(AGE_MS);
    pthread_join(workload_spawn(run, argv + 1), NULL);
}
