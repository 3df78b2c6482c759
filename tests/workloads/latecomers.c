/* Creates a thread every PERIOD_US from before "ready" until the start, so that some are born while
 * a monitor attaches. Then each that is left writes once to the word at 0x10000000, and their
 * number is printed. By SHAPE, they are created by: 0, one thread; 1, each by the one before;
 * 2, the same, but seven in eight end at once. */
#include "workload.h"

#include <stdatomic.h>
#include <stdint.h>

enum {
    ADDRESS = 0x10000000,
    MOST_STAYING = 500,
    /* Well within the time for which hwtop follows births, so that a starved one catches up too. */
    MOST_MS = 1000,
    ONE_CREATOR = 0,
    RELAY = 2,
    RELAY_STAY_RATE = 8
};

static struct workload workload;
static volatile uint64_t *word;
static long last_birth_ms;
static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
static atomic_bool is_stopping, has_stopped;
static atomic_uint born, staying, written;

static void *stay(void *unused)
{
    pthread_rwlock_rdlock(&gate);
    *word = 1;
    written++;
    return unused;
}

static long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool wait_for_next(void)
{
    if (workload.numbers[0]) {
        usleep((useconds_t)workload.numbers[0]);
    }
    has_stopped = is_stopping || staying >= MOST_STAYING || now_ms() > last_birth_ms;
    return !has_stopped;
}

static void *create_all(void *unused)
{
    while (wait_for_next()) {
        staying++;
        pthread_detach(workload_spawn(stay, NULL));
    }
    return unused;
}

static void *create_next(void *unused)
{
    const bool stays = workload.numbers[1] != RELAY || ++born % RELAY_STAY_RATE == 0;
    staying += stays;
    if (wait_for_next()) {
        pthread_detach(workload_spawn(create_next, NULL));
    }
    return stays ? stay(NULL) : unused;
}

int main(int argc, char **argv)
{
    workload = workload_parse(argc, argv, "PERIOD_US [SHAPE]");
    word = mmap((void *)ADDRESS, sizeof *word, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_POPULATE, -1, 0);
    if (word == MAP_FAILED) {
        err(1, "mmap");
    }
    last_birth_ms = now_ms() + MOST_MS;
    pthread_rwlock_wrlock(&gate);
    workload_spawn(workload.numbers[1] == ONE_CREATOR ? create_all : create_next, NULL);
    workload_begin(&workload);
    is_stopping = true;
    while (!has_stopped) {
        workload_sleep_ms(1);
    }
    pthread_rwlock_unlock(&gate);
    while (written < staying) {
        workload_sleep_ms(1);
    }
    dprintf(STDOUT_FILENO, "%u\n", (unsigned)written);
    _exit(0);
}
