/* As ping_pong, for ROUNDS times four passes. The main thread waits for three of each four answers
 * in `thrice`, and for the other in `once`. */
#include "echo.h"

static volatile unsigned long answers[2];

__attribute__((noinline)) static void ask(void)
{
    echo_ask();
}

__attribute__((noinline)) static void thrice(void)
{
    for (int i = 0; i < 3; i++) {
        ask();
        answers[0]++;
    }
}

__attribute__((noinline)) static void once(void)
{
    ask();
    answers[1]++;
}

int main(int argc, char **argv)
{
    const struct workload workload = workload_parse(argc, argv, "ROUNDS");
    echo_start();
    workload_begin(&workload);
    for (unsigned long round = 0; round < workload.numbers[0]; round++) {
        thrice();
        once();
    }
    _exit(0);
}
