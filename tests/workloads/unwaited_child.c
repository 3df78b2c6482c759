/* Has a child take PAGES page faults, which SA_NOCLDWAIT keeps out of the parent's sums. */
#include "workload.h"

#include <signal.h>
#include <sys/wait.h>

int main(int argc, char **argv)
{
    const struct workload workload = workload_parse(argc, argv, "PAGES");
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDWAIT}, NULL);
    workload_begin(&workload);
    if (fork() == 0) {
        workload_touch_pages(workload.numbers[0]);
        _exit(0);
    }
    wait(NULL); /* It fails once the child has gone. */
    return 0;
}
