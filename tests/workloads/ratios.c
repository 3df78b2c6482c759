/* Takes TURNS turns in one_per_turn, and then as many in three_per_turn. In a turn, the function
 * takes that many page faults and writes as often to 0x10000008, spins STEPS times, and then writes
 * once to 0x10000000. With MODE 1 the first function runs on CPU 0 and the second on CPU 1; with
 * MODE 2 they take their turns alternately. */
#include "workload.h"

#include <sched.h>
#include <stdint.h>

#if __has_attribute(noipa)
#define APART __attribute__((noipa, flatten))
#else
#define APART __attribute__((noinline, flatten))
#endif

enum {
    WORDS_ADDRESS = 0x10000000,
    MODE_TWO_CPUS = 1,
    MODE_ALTERNATE = 2
};

static volatile uint64_t *words;
static volatile char *next_page;
static size_t page_size;

static inline void take_turns(unsigned long turns, unsigned long steps, unsigned per_turn)
{
    for (; turns > 0; turns--) {
        for (unsigned i = 0; i < per_turn; i++, next_page += page_size) {
            *next_page = 1;
            words[1] = turns;
        }
        for (unsigned long left = steps; left > 0; left--) {
            __asm__ volatile("");
        }
        words[0] = turns;
        /* Without this, GCC 12 repeats the last write after the loop. */
        __asm__ volatile("" ::: "memory");
    }
}

APART static void one_per_turn(unsigned long turns, unsigned long steps)
{
    take_turns(turns, steps, 1);
}

APART static void three_per_turn(unsigned long turns, unsigned long steps)
{
    take_turns(turns, steps, 3);
}

static void move_to(unsigned cpu)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus) != 0) {
        err(1, "sched_setaffinity");
    }
}

int main(int argc, char **argv)
{
    const struct workload workload = workload_parse(argc, argv, "TURNS [STEPS [MODE]]");
    const unsigned long turns = workload.numbers[0], steps = workload.numbers[1],
                        mode = workload.numbers[2];
    page_size = (size_t)getpagesize();
    const size_t size = (4 * turns + 1) * page_size;
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    words = mmap((void *)WORDS_ADDRESS, page_size, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_POPULATE, -1, 0);
    if (pages == MAP_FAILED || words == MAP_FAILED) {
        err(1, "mmap");
    }
    madvise(pages, size, MADV_NOHUGEPAGE);
    next_page = pages;
    workload_begin(&workload);
    const unsigned long at_once = mode == MODE_ALTERNATE ? 1 : turns;
    for (unsigned long done = 0; done < turns; done += at_once) {
        if (mode == MODE_TWO_CPUS) {
            move_to(0);
        }
        one_per_turn(at_once, steps);
        if (mode == MODE_TWO_CPUS) {
            move_to(1);
        }
        three_per_turn(at_once, steps);
    }
    _exit(0);
}
