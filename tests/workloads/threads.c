/* Has THREADS threads, the main one included, until it is killed. Each wakes every PERIOD_MS, or
 * never when that is 0 or left out. They exist by the time of "ready", and all but the main one
 * are named worker-1, worker-2 and so on. */
#include "workload.h"

static pthread_barrier_t start;
static unsigned long period_ms;

static void *wake_for_ever(void *unused)
{
    pthread_barrier_wait(&start);
    for (;;) {
        if (period_ms) {
            workload_sleep_ms(period_ms);
        } else {
            pause();
        }
    }
    return unused;
}

int main(int argc, char **argv)
{
    const struct workload workload = workload_parse(argc, argv, "THREADS [PERIOD_MS]");
    const unsigned count = workload.numbers[0] ? (unsigned)workload.numbers[0] : 1;
    period_ms = workload.numbers[1];
    pthread_barrier_init(&start, NULL, count);
    for (unsigned index = 1; index < count; index++) {
        char name[32];
        snprintf(name, sizeof name, "worker-%u", index);
        pthread_setname_np(workload_spawn(wake_for_ever, NULL), name);
    }
    workload_begin(&workload);
    wake_for_ever(NULL);
}
