/* Forks CHILDREN short-lived children, a few at a time. Each takes PAGES page faults, and a few
 * more that come of the fork. */
#include "workload.h"

#include <sys/wait.h>

enum {
    AT_ONCE = 4
};

int main(int argc, char **argv)
{
    const struct workload workload = workload_parse(argc, argv, "CHILDREN [PAGES]");
    workload_begin(&workload);
    for (unsigned long made = 0; made < workload.numbers[0]; made++) {
        if (made >= AT_ONCE) {
            wait(NULL);
        }
        const pid_t child = fork();
        if (child < 0) {
            err(1, "fork");
        }
        if (child == 0) {
            workload_touch_pages(workload.numbers[1]);
            _exit(0);
        }
    }
    while (wait(NULL) > 0) {
    }
    _exit(0);
}
