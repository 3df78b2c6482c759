/* Calls getpgid CALLS times; nothing else in the program calls it. */
#include "workload.h"

int main(int argc, char **argv)
{
    const struct workload workload = workload_parse(argc, argv, "CALLS");
    workload_begin(&workload);
    for (unsigned long call = 0; call < workload.numbers[0]; call++) {
        getpgid(0);
    }
    _exit(0);
}
