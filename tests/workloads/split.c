/* ROUNDS times, spends 3 parts of its work in three_quarters and 1 in one_quarter. A part is STEPS
 * turns of a loop (100,000 unless given) and PAGES page faults. */
#include "workload.h"

#if __has_attribute(noipa)
#define APART __attribute__((noipa, flatten))
#else
#define APART __attribute__((noinline, flatten))
#endif

static inline void work(unsigned long parts, unsigned long steps, unsigned long pages)
{
    /* Each turn waits for a division, so the place of the code does not change its speed. */
    unsigned long value = 1, divisor = 3;
    for (unsigned long left = parts * steps; left > 0; left--) {
        __asm__ volatile("" : "+r"(value), "+r"(divisor));
        value = ~value / divisor;
    }
    workload_touch_pages(parts * pages);
}

APART static void three_quarters(unsigned long steps, unsigned long pages)
{
    work(3, steps, pages);
}

APART static void one_quarter(unsigned long steps, unsigned long pages)
{
    work(1, steps, pages);
}

int main(int argc, char **argv)
{
    const struct workload workload = workload_parse(argc, argv, "ROUNDS [STEPS [PAGES]]");
    const unsigned long steps = workload.numbers[1] ? workload.numbers[1] : 100000;
    workload_begin(&workload);
    for (unsigned long round = 0; round < workload.numbers[0]; round++) {
        three_quarters(steps, workload.numbers[2]);
        one_quarter(steps, workload.numbers[2]);
    }
    return 0;
}
