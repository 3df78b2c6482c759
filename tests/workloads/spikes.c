/* At each SIGUSR1, the thread "large" takes exactly PAGES page faults in large_spike; at each
 * SIGUSR2, the thread "small" takes half as many in small_spike. Each thread prints a line once it
 * is ready and after each spike. Nothing else runs. */
#include "workload.h"

struct spiker {
    const char *name;
    int signal;
    void (*spike)(volatile char *memory, size_t size, size_t page_size);
    size_t pages;
};

__attribute__((noinline)) static void large_spike(volatile char *memory, size_t size,
                                                  size_t page_size)
{
    for (size_t offset = 0; offset < size; offset += page_size) {
        memory[offset] = 1;
    }
}

__attribute__((noinline)) static void small_spike(volatile char *memory, size_t size,
                                                  size_t page_size)
{
    for (size_t offset = 0; offset < size / 2; offset += page_size) {
        memory[offset] = 1;
    }
}

static void *run(void *argument)
{
    const struct spiker *spiker = argument;
    prctl(PR_SET_NAME, spiker->name);
    const size_t page_size = (size_t)getpagesize();
    const size_t size = (spiker->pages + 2) * page_size;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        err(1, "mmap");
    }
    madvise(memory, size, MADV_NOHUGEPAGE);
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, spiker->signal);
    /* A first round takes the faults of the code and the stack. */
    pthread_kill(pthread_self(), spiker->signal);
    int received = 0;
    for (size_t pages = 2; sigwait(&awaited, &received) == 0; pages = spiker->pages) {
        spiker->spike(memory, pages * page_size, page_size);
        madvise(memory, size, MADV_DONTNEED);
        if (write(STDOUT_FILENO, "done\n", strlen("done\n")) < 0) {
            break;
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    const struct workload workload = workload_parse(argc, argv, "PAGES");
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigaddset(&signals, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    struct spiker large = {"large", SIGUSR1, large_spike, workload.numbers[0]};
    struct spiker small = {"small", SIGUSR2, small_spike, workload.numbers[0]};
    workload_spawn(run, &large);
    pthread_join(workload_spawn(run, &small), NULL);
    return 0;
}
