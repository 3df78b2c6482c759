/* Creates THREADS threads named "worker", all after the start, and waits for them. Each spins until
 * it has had MILLISECONDS of CPU time. They are created PERIOD_MS apart, or else at once. */
#include "workload.h"

enum {
    MAX_THREADS = 256
};

static struct workload workload;

static void *spin(void *unused)
{
    prctl(PR_SET_NAME, "worker");
    for (struct timespec time = {0};
         (unsigned long)(time.tv_sec * 1000 + time.tv_nsec / 1000000) < workload.numbers[1];) {
        for (volatile int i = 0; i < 10000; i++) {
        }
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    }
    return unused;
}

int main(int argc, char **argv)
{
    workload = workload_parse(argc, argv, "THREADS MILLISECONDS [PERIOD_MS]");
    const size_t count = workload.numbers[0] < MAX_THREADS ? workload.numbers[0] : MAX_THREADS;
    pthread_t threads[MAX_THREADS];
    workload_begin(&workload);
    for (size_t i = 0; i < count; i++) {
        threads[i] = workload_spawn(spin, NULL);
        if (workload.numbers[2]) {
            workload_sleep_ms(workload.numbers[2]);
        }
    }
    for (size_t i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
}
