/* Reads a matrix of 512 by 512 longs once, by rows (0) or by columns (1). Then, if asked, does so
 * again in each of CHILDREN forked processes and THREADS threads. */
#include "workload.h"

#include <sys/wait.h>

enum {
    SIDE = 512
};

static volatile long matrix[SIDE][SIDE];

__attribute__((noinline)) static void *walk_matrix(void *by_columns)
{
    for (size_t outer = 0; outer < SIDE; outer++) {
        for (size_t inner = 0; inner < SIDE; inner++) {
            (void)(by_columns ? matrix[inner][outer] : matrix[outer][inner]);
        }
    }
    return by_columns;
}

int main(int argc, char **argv)
{
    struct workload workload = workload_parse(argc, argv, "BY_COLUMNS [CHILDREN [THREADS]]");
    void *by_columns = workload.numbers[0] ? &workload : NULL;
    workload_begin(&workload);
    walk_matrix(by_columns);
    for (unsigned long i = 0; i < workload.numbers[1]; i++) {
        if (fork() == 0) {
            walk_matrix(by_columns);
            _exit(0);
        }
        wait(NULL);
    }
    for (unsigned long i = 0; i < workload.numbers[2]; i++) {
        pthread_join(workload_spawn(walk_matrix, by_columns), NULL);
    }
    return 0;
}
