/* ROUNDS times, reaches `work` in each of several ways, and calls the vdso. Each of
 * those writes once to the word at 0x10000000, for the event mem:0x10000000:w. `work` then takes
 * STEPS turns of a loop. With DEPTH, `work` is also called below so many frames of 1 KiB.
 * A thread calls it once, unless ROUNDS is 0. */
#include "workload.h"

#include <alloca.h>

#if __has_attribute(noipa)
#define APART __attribute__((noipa))
#else
#define APART __attribute__((noinline))
#endif
/* Keeps the call before it from becoming a jump, which would leave no frame. */
#define AFTER_CALL() __asm__ volatile("" ::: "memory")

enum {
    WATCHED_ADDRESS = 0x10000000
};

static struct timespec *watched;
static unsigned long steps;

APART static void work(void)
{
    *(volatile time_t *)&watched->tv_sec = 1;
    unsigned long value = 1, divisor = 3;
    for (unsigned long left = steps; left > 0; left--) {
        __asm__ volatile("" : "+r"(value), "+r"(divisor));
        value = ~value / divisor;
    }
}

APART static void thrice(void)
{
    for (int i = 0; i < 3; i++) {
        work();
    }
    AFTER_CALL();
}

APART static void once(void)
{
    work();
    AFTER_CALL();
}

APART static int compare(const void *first, const void *second)
{
    work();
    return *(const int *)first - *(const int *)second;
}

APART static void through_libc(void)
{
    int numbers[] = {2, 1};
    qsort(numbers, 2, sizeof *numbers, compare);
}

APART static void handler(int number)
{
    (void)number;
    work();
    AFTER_CALL();
}

APART static void through_signal(void)
{
    kill(getpid(), SIGUSR1);
    AFTER_CALL();
}

/* clock_gettime would write again whenever a tick came between its reads. */
APART static void through_vdso(void)
{
    clock_getres(CLOCK_MONOTONIC, watched);
    AFTER_CALL();
}

/* Its frame is found by an expression. */
APART static void realigned(size_t size)
{
    _Alignas(64) char aligned[64] = {0};
    char *sized = alloca(size);
    __asm__ volatile("" : : "r"(aligned), "r"(sized) : "memory");
    work();
    AFTER_CALL();
}

APART static void *in_thread(void *argument)
{
    work();
    return argument;
}

APART static void deep(unsigned long depth)
{
    char room[1024] = {0};
    __asm__ volatile("" : : "r"(room) : "memory");
    if (depth > 1) {
        deep(depth - 1);
    } else {
        work();
    }
    AFTER_CALL();
}

int main(int argc, char **argv)
{
    const struct workload workload = workload_parse(argc, argv, "ROUNDS [STEPS [DEPTH]]");
    steps = workload.numbers[1];
    watched = mmap((void *)WATCHED_ADDRESS, sizeof *watched, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_POPULATE, -1, 0);
    if (watched == MAP_FAILED) {
        err(1, "mmap");
    }
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
    workload_begin(&workload);
    for (unsigned long round = 0; round < workload.numbers[0]; round++) {
        thrice();
        once();
        through_libc();
        through_signal();
        through_vdso();
        realigned((size_t)argc * 16);
    }
    if (workload.numbers[0] > 0) {
        pthread_join(workload_spawn(in_thread, NULL), NULL);
    }
    if (workload.numbers[2] > 0) {
        deep(workload.numbers[2]);
    }
    _exit(0);
}
