/* `time_markers '[nested ]hwtop|papi' COUNT` prints the seconds that an empty region takes. */
#include "include/hwtop.h"

#include <err.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* From papi.h, which only the benchmarks need to have installed. */
int PAPI_hl_region_begin(const char *region); /* NOLINT(readability-identifier-naming) */
int PAPI_hl_region_end(const char *region);   /* NOLINT(readability-identifier-naming) */

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void run_hwtop(long count)
{
    for (long i = 0; i < count; i++) {
        hwtop_begin("region");
        __asm__ volatile("" : : : "memory");
        hwtop_end("region");
        __asm__ volatile("" : : : "memory");
    }
}

static void run_papi(long count)
{
    for (long i = 0; i < count; i++) {
        if (PAPI_hl_region_begin("region") != 0 || PAPI_hl_region_end("region") != 0) {
            errx(1, "PAPI cannot count");
        }
    }
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        errx(2, "usage: time_markers '[nested ]hwtop|papi' COUNT");
    }
    const long count = strtol(argv[2], NULL, 10);
    void (*const run)(long) = strstr(argv[1], "papi") ? run_papi : run_hwtop;
    if (strstr(argv[1], "nested") && run == run_papi) {
        PAPI_hl_region_begin("outer");
    } else if (strstr(argv[1], "nested")) {
        hwtop_begin("outer");
    }
    run(1);
    const double start = now();
    run(count);
    printf("%g\n", (now() - start) / (double)count);
    return 0;
}
