/* What the workloads share. Each is run as `NAME [--wait] NUMBER...`. With --wait it sets itself
 * up, prints "ready" and starts at the first line or the end of stdin, so that a test can attach
 * first. Each ends when its parent does. */
#pragma once

#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum {
    WORKLOAD_MAX_NUMBERS = 3,
    WORKLOAD_STACK_SIZE = 256 << 10
};

struct workload {
    bool waits;
    unsigned long numbers[WORKLOAD_MAX_NUMBERS]; /* 0 where none was given */
};

static inline void workload_end_with_parent(void)
{
    const pid_t parent = getppid();
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) {
        errx(1, "cannot follow the parent");
    }
}

/* The first number is required. */
static inline struct workload workload_parse(int argc, char **argv, const char *usage)
{
    struct workload workload = {.waits = argc > 1 && strcmp(argv[1], "--wait") == 0};
    const int first = workload.waits ? 2 : 1;
    bool valid = argc > first && argc - first <= WORKLOAD_MAX_NUMBERS;
    for (int i = first; valid && i < argc; i++) {
        char *end = NULL;
        workload.numbers[i - first] = strtoul(argv[i], &end, 10);
        valid = end != argv[i] && !*end;
    }
    if (!valid) {
        errx(2, "usage: %s [--wait] %s", argv[0], usage);
    }
    workload_end_with_parent();
    return workload;
}

/* Call it between setting up and the work that is counted. */
static inline void workload_begin(const struct workload *workload)
{
    if (workload->waits) {
        char byte = 0;
        dprintf(STDOUT_FILENO, "ready\n");
        while (read(STDIN_FILENO, &byte, 1) == 1 && byte != '\n') {
        }
    }
}

/* Takes exactly `count` page faults. */
static inline void workload_touch_pages(size_t count)
{
    const size_t page_size = (size_t)getpagesize();
    const size_t chunk = 4096; /* pages mapped at a time, so that memory stays small */
    for (size_t left = count; left > 0;) {
        const size_t pages = left < chunk ? left : chunk;
        char *memory = mmap(NULL, pages * page_size, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED) {
            err(1, "mmap");
        }
        madvise(memory, pages * page_size, MADV_NOHUGEPAGE);
        for (size_t page = 0; page < pages; page++) {
            ((volatile char *)memory)[page * page_size] = 1;
        }
        munmap(memory, pages * page_size);
        left -= pages;
    }
}

static inline pthread_t workload_spawn(void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WORKLOAD_STACK_SIZE);
    errno = pthread_create(&thread, &attributes, run, argument);
    if (errno) {
        err(1, "pthread_create");
    }
    pthread_attr_destroy(&attributes);
    return thread;
}

static inline void workload_sleep_ms(unsigned long milliseconds)
{
    const struct timespec span = {.tv_sec = (time_t)(milliseconds / 1000),
                                  .tv_nsec = (long)(milliseconds % 1000) * 1000000};
    nanosleep(&span, NULL);
}
