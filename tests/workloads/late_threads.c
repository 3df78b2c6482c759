/* Creates THREADS threads named "late", all after the start. Each writes WRITES times to the word
 * at 0x10000000 as the first thing that it does, and then sleeps SLEEPS times for 50 us. They end
 * together once all have done so. The main thread never touches the word. */
#include "workload.h"

#include <stdint.h>

enum {
    ADDRESS = 0x10000000,
    SLEEP_US = 50,
    MAX_THREADS = 256
};

static struct workload workload;
static volatile uint64_t *word;
static pthread_barrier_t done;

static void *run(void *unused)
{
    for (unsigned long i = 0; i < workload.numbers[1]; i++) {
        *word = i;
    }
    prctl(PR_SET_NAME, "late");
    for (unsigned long i = 0; i < workload.numbers[2]; i++) {
        usleep(SLEEP_US);
    }
    pthread_barrier_wait(&done);
    return unused;
}

int main(int argc, char **argv)
{
    workload = workload_parse(argc, argv, "THREADS [WRITES [SLEEPS]]");
    word = mmap((void *)ADDRESS, sizeof *word, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_POPULATE, -1, 0);
    const size_t count = workload.numbers[0];
    if (word == MAP_FAILED || count > MAX_THREADS) {
        errx(1, "cannot set up");
    }
    pthread_t threads[MAX_THREADS];
    pthread_barrier_init(&done, NULL, (unsigned)count + 1);
    workload_begin(&workload);
    for (size_t i = 0; i < count; i++) {
        threads[i] = workload_spawn(run, NULL);
    }
    pthread_barrier_wait(&done);
    for (size_t i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
    _exit(0);
}
