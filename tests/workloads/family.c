/* Takes PAGES page faults in each of five places: a thread named "early" and a child, which exist
 * by "ready", and a later thread named "late", a later child and that one's child. With
 * MAIN_ENDS, the main thread is dead by then. With --wait, "late" ends at a second line; or with
 * LATE_WAITS, it starts at the second and ends at the third. */
#include "workload.h"

#include <sys/wait.h>

static struct workload workload;
static pthread_t main_thread;
static int go[2];

static void await_line(void)
{
    char byte = 0;
    while (workload.waits && read(STDIN_FILENO, &byte, 1) == 1 && byte != '\n') {
    }
}

static void *late(void *unused)
{
    prctl(PR_SET_NAME, "late");
    if (workload.numbers[2]) {
        await_line();
    }
    workload_touch_pages(workload.numbers[0]);
    await_line();
    return unused;
}

/* Each generation waits for the next. */
static void run_descendants(int generations)
{
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_NAME, "descendant");
        workload_touch_pages(workload.numbers[0]);
        if (generations > 1) {
            run_descendants(generations - 1);
        }
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

static void *early(void *unused)
{
    prctl(PR_SET_NAME, "early");
    if (workload.numbers[1]) {
        pthread_join(main_thread, NULL);
    }
    workload_begin(&workload);
    close(go[1]);
    workload_touch_pages(workload.numbers[0]);
    run_descendants(2);
    wait(NULL);
    pthread_join(workload_spawn(late, NULL), NULL);
    _exit(0);
    return unused;
}

int main(int argc, char **argv)
{
    workload = workload_parse(argc, argv, "PAGES [MAIN_ENDS [LATE_WAITS]]");
    if (pipe(go) != 0) {
        err(1, "pipe");
    }
    if (fork() == 0) {
        char byte = 0;
        close(go[1]);
        if (read(go[0], &byte, 1) == 0) {
            workload_touch_pages(workload.numbers[0]);
        }
        _exit(0);
    }
    main_thread = pthread_self();
    const pthread_t thread = workload_spawn(early, NULL);
    if (workload.numbers[1]) {
        pthread_exit(NULL);
    }
    pthread_join(thread, NULL);
}
