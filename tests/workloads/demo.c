/* Something to watch: `demo [FIFO]` goes round phases that each leave their own trace in the
 * counters, and writes their names to FIFO. It keeps to about one CPU, and ends when its parent
 * does. */
#include "workload.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/stat.h>

enum {
    PHASE_MS = 6000,
    SLICE_MS = 20,
    MAZE_CELLS = 1 << 23, /* 32 MB, to outgrow the caches */
    REPLY_SIZE = 32 << 10,
    RECORD_SIZE = 4096,
};

enum phase {
    ALLOCATE,
    COMPUTE,
    CHASE,
    GUESS,
    CONTEND,
    CHATTER,
    REST,
    PHASE_COUNT
};

static const char *const phase_names[PHASE_COUNT] = {"allocate", "compute", "chase", "guess",
                                                     "contend",  "chatter", "rest"};

struct worker {
    const char *name;
    void (*step)(void); /* well under a millisecond of work */
    unsigned busy_percent[PHASE_COUNT];
};

static atomic_uint phase;
static uint32_t maze[MAZE_CELLS];

static uint64_t next_random(uint64_t state)
{
    return state * 6364136223846793005U + 1442695040888963407U;
}

static void crunch_numbers(void)
{
    static volatile uint64_t sum;
    uint64_t a = sum, b = 2, c = 3, d = 5;
    for (unsigned i = 0; i < 50000; i++) {
        a += i ^ b;
        b += i | 7;
        c ^= d + i;
        d += a >> 3;
    }
    sum = a + b + c + d;
}

static void chase_pointers(void)
{
    static volatile uint32_t place;
    uint32_t cell = place;
    for (unsigned i = 0; i < 1000; i++) {
        cell = maze[cell];
    }
    place = cell;
}

static void guess_branches(void)
{
    static uint64_t state;
    static volatile uint64_t heads, tails;
    for (unsigned i = 0; i < 20000; i++) {
        state = next_random(state);
        if (state >> 63) {
            heads = heads + 3;
        } else {
            tails = tails ^ state;
        }
    }
}

/* The mistake to find: a new buffer each time, so that each of its pages is a fault. */
static void build_reply(void)
{
    volatile char *reply =
        mmap(NULL, REPLY_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (reply == MAP_FAILED) {
        err(1, "mmap");
    }
    for (size_t at = 0; at < REPLY_SIZE; at += RECORD_SIZE) {
        crunch_numbers();
        reply[at] = '+';
    }
    munmap((void *)reply, REPLY_SIZE);
}

/* Another: it sleeps while it holds the lock. */
static void write_log(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
    pthread_mutex_unlock(&lock);
}

static void take_short_nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
}

/* clang-format off */
static struct worker workers[] = {
    {"allocator", build_reply,    {120, 2, 4, 1, 2, 2, 1}},
    {"cruncher",  crunch_numbers, {6, 120, 4, 4, 4, 4, 1}},
    {"chaser",    chase_pointers, {3, 2, 45, 2, 2, 2, 1}},
    {"guesser",   guess_branches, {2, 2, 2, 55, 2, 2, 1}},
    {"logger",    write_log,      {1, 1, 1, 1, 120, 1, 1}},
    {"logger",    write_log,      {1, 1, 1, 1, 120, 1, 1}},
    {"logger",    write_log,      {1, 1, 1, 1, 120, 1, 1}},
    {"messenger", take_short_nap, {2, 4, 2, 2, 2, 70, 1}},
};
/* clang-format on */

static uint64_t now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static void *work(void *argument)
{
    const struct worker *worker = argument;
    prctl(PR_SET_NAME, worker->name);
    for (;;) {
        const uint64_t start = now_us();
        /* A slow swell, so that no two intervals look the same. */
        const uint64_t swell = 90 + (uint64_t)llabs((long long)(start / 100000 % 40) - 20);
        const uint64_t busy_us = worker->busy_percent[phase] * swell * SLICE_MS / 10;
        while (now_us() - start < busy_us) {
            worker->step();
        }
        if (busy_us / 1000 < SLICE_MS) {
            workload_sleep_ms(SLICE_MS - busy_us / 1000);
        }
    }
    return NULL;
}

static void announce(const char *fifo, const char *name)
{
    const int fd = fifo ? open(fifo, O_WRONLY | O_NONBLOCK | O_APPEND) : -1;
    if (fd >= 0) {
        dprintf(fd, "%s\n", name);
        close(fd);
    }
}

/* hwtop makes the FIFO, and may be a moment behind. */
static void await_fifo(const char *fifo)
{
    struct stat file;
    for (int tries = 0; tries < 100 && (stat(fifo, &file) != 0 || !S_ISFIFO(file.st_mode));
         tries++) {
        workload_sleep_ms(10);
    }
}

int main(int argc, char **argv)
{
    workload_end_with_parent();
    signal(SIGPIPE, SIG_IGN);
    /* The generator has a full period, so this is one cycle through every cell. */
    for (uint32_t cell = 0; cell < MAZE_CELLS; cell++) {
        maze[cell] = next_random(cell) % MAZE_CELLS;
    }
    for (size_t i = 0; i < sizeof workers / sizeof *workers; i++) {
        workload_spawn(work, &workers[i]);
    }
    if (argc > 1) {
        await_fifo(argv[1]);
    }
    for (;; phase = (phase + 1) % PHASE_COUNT) {
        announce(argc > 1 ? argv[1] : NULL, phase_names[phase]);
        workload_sleep_ms(PHASE_MS);
    }
}
