/* ROUNDS times, takes a new way of 200 calls and then the same way again, and works there for a
 * moment. So nearly each sample has a stack of its own, whose halves are alike. */
#include "workload.h"

#if __has_attribute(noipa)
#define APART __attribute__((noipa))
#else
#define APART __attribute__((noinline))
#endif

enum {
    HALF_DEPTH = 200,
    STEPS = 20000
};

static void (*way[2 * HALF_DEPTH + 1])(size_t depth);
static volatile unsigned long lefts, rights, steps;

APART static void turn_left(size_t depth)
{
    way[depth + 1](depth + 1);
    lefts++;
}

APART static void turn_right(size_t depth)
{
    way[depth + 1](depth + 1);
    rights++;
}

APART static void work(size_t depth)
{
    for (size_t i = 0; i < STEPS; i++) {
        steps += depth;
    }
}

int main(int argc, char **argv)
{
    const struct workload workload = workload_parse(argc, argv, "ROUNDS");
    way[2 * (size_t)HALF_DEPTH] = work;
    workload_begin(&workload);
    for (unsigned long round = 0; round < workload.numbers[0]; round++) {
        for (size_t i = 0; i < HALF_DEPTH; i++) {
            way[i] = way[HALF_DEPTH + i] = random() % 2 ? turn_left : turn_right;
        }
        way[0](0);
    }
    return 0;
}
