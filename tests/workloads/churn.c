/* Creates THREADS short-lived threads without pause, four at a time, or goes on until it is killed
 * when THREADS is 0. Each takes PAGES page faults. */
#include "workload.h"

enum {
    AT_ONCE = 4
};

static void *touch(void *pages)
{
    workload_touch_pages(*(const unsigned long *)pages);
    return NULL;
}

int main(int argc, char **argv)
{
    struct workload workload = workload_parse(argc, argv, "THREADS [PAGES]");
    const unsigned long total = workload.numbers[0];
    workload_begin(&workload);
    for (unsigned long made = 0; total == 0 || made < total;) {
        pthread_t threads[AT_ONCE];
        size_t count = 0;
        for (; count < AT_ONCE && (total == 0 || made < total); count++, made++) {
            threads[count] = workload_spawn(touch, &workload.numbers[1]);
        }
        while (count > 0) {
            pthread_join(threads[--count], NULL);
        }
    }
    _exit(0);
}
