/* Two threads on one CPU pass a byte there and back ROUNDS times, which takes 2 × ROUNDS context
 * switches, and more where others want that CPU. Both exist by the time of "ready". At the end it
 * prints how many the kernel has counted. */
#include "echo.h"

#include <sys/resource.h>

int main(int argc, char **argv)
{
    const struct workload workload = workload_parse(argc, argv, "ROUNDS");
    echo_start();
    workload_begin(&workload);
    for (unsigned long round = 0; round < workload.numbers[0]; round++) {
        echo_ask();
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    dprintf(STDOUT_FILENO, "%ld\n", usage.ru_nvcsw + usage.ru_nivcsw);
    _exit(0);
}
