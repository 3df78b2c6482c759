/* Retires 2 × ROUNDS user instructions, of which ROUNDS are branches. */
#include "workload.h"

int main(int argc, char **argv)
{
    const struct workload workload = workload_parse(argc, argv, "ROUNDS");
    unsigned long left = workload.numbers[0];
    workload_begin(&workload);
    if (left > 0) {
#if defined(__x86_64__) || defined(__i386__)
        __asm__ volatile("1: dec %0; jnz 1b" : "+r"(left) : : "cc");
#elif defined(__aarch64__)
        __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(left) : : "cc");
#else
        errx(1, "the loop is not written for this architecture");
#endif
    }
    _exit(0);
}
