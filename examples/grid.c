/* Adds up a grid of numbers. Built with -DBY_ROWS, it reads them in the order of memory. */
#include <stdio.h>

enum {
    SIDE = 1024
};

static long grid[SIDE][SIDE];

static __attribute__((noinline)) void fill(void)
{
    for (int row = 0; row < SIDE; row++) {
        for (int column = 0; column < SIDE; column++) {
            grid[row][column] = row ^ column;
        }
    }
}

static __attribute__((noinline)) long add_up(void)
{
    long sum = 0;
    for (int i = 0; i < SIDE; i++) {
        for (int j = 0; j < SIDE; j++) {
#ifdef BY_ROWS
            sum += grid[i][j];
#else
            sum += grid[j][i];
#endif
        }
    }
    return sum;
}

int main(void)
{
    fill();
    return printf("%ld\n", add_up()) < 0;
}
