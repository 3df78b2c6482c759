/* Takes PAGES page faults every 10 ms, catching up after any delay, until it is killed. */
#include "workload.h"

#include <time.h>

int main(int argc, char **argv)
{
    enum {
        STEP_NS = 10000000,
        SECOND_NS = 1000000000
    };
    const struct workload workload = workload_parse(argc, argv, "PAGES");
    workload_begin(&workload);
    struct timespec next;
    clock_gettime(CLOCK_MONOTONIC, &next);
    for (;;) {
        workload_touch_pages(workload.numbers[0]);
        next.tv_sec += (next.tv_nsec + STEP_NS) / SECOND_NS;
        next.tv_nsec = (next.tv_nsec + STEP_NS) % SECOND_NS;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
    }
}
