/* Threads that each wait for one thing for about MILLISECONDS, and SPINNERS more that only run, all
 * on one CPU. Each prints "NAME TID LIFE RUN WAIT" in nanoseconds, as it has measured them: WAIT is
 * the time within the calls that block, less what it ran or was queued there. The thread "fsync"
 * makes a file in the current folder. With STAY, the threads stay until the end of stdin. */
#include "workload.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <sys/wait.h>

enum {
    MAX_SPINNERS = 64,
    BLOCK_SIZE = 64 << 10
};

struct role {
    const char *name;
    void (*act)(void);
    bool blocks;
};

static struct workload workload;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t started;
static int pipe_ends[2], file;
static pid_t child;

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint64_t queued_ns(void)
{
    char text[128] = "", *rest = text;
    const int fd = open("/proc/thread-self/schedstat", O_RDONLY);
    if (fd < 0 || read(fd, text, sizeof text - 1) <= 0) {
        err(1, "schedstat");
    }
    close(fd);
    (void)strtoull(text, &rest, 10);
    return strtoull(rest, NULL, 10);
}

static uint64_t deadline(void)
{
    return read_clock(CLOCK_MONOTONIC) + workload.numbers[0] * 1000000;
}

__attribute__((noinline)) static void wait_for_mutex(void)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
}

__attribute__((noinline)) static void wait_for_timer(void)
{
    workload_sleep_ms(workload.numbers[0]);
}

__attribute__((noinline)) static void wait_for_pipe(void)
{
    if (read(pipe_ends[0], &(char){0}, 1) < 0) {
        err(1, "read");
    }
}

__attribute__((noinline)) static void wait_in_poll(void)
{
    poll(&(struct pollfd){.fd = pipe_ends[0], .events = POLLIN}, 1, -1);
}

__attribute__((noinline)) static void wait_for_child(void)
{
    waitpid(child, NULL, 0);
}

__attribute__((noinline)) static void wait_for_disk(void)
{
    static char block[BLOCK_SIZE];
    for (const uint64_t end = deadline(); read_clock(CLOCK_MONOTONIC) < end;) {
        if (pwrite(file, block, sizeof block, 0) < 0 || fsync(file) != 0) {
            err(1, "fsync");
        }
    }
}

__attribute__((noinline)) static void spin(void)
{
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    size_t first = 0;
    while (!CPU_ISSET(first, &cpus)) {
        first++;
    }
    CPU_ZERO(&cpus);
    CPU_SET(first, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
    for (const uint64_t end = deadline(); read_clock(CLOCK_MONOTONIC) < end;) {
    }
}

struct actor {
    const struct role *role;
    pthread_t thread;
};

static void *run(void *argument)
{
    const struct actor *actor = argument;
    const uint64_t age = queued_ns() + read_clock(CLOCK_THREAD_CPUTIME_ID);
    const uint64_t birth = read_clock(CLOCK_MONOTONIC) - age;
    prctl(PR_SET_NAME, actor->role->name);
    if (actor->role->blocks) {
        pthread_barrier_wait(&started);
    }
    const uint64_t busy = queued_ns() + read_clock(CLOCK_THREAD_CPUTIME_ID);
    const uint64_t start = read_clock(CLOCK_MONOTONIC);
    actor->role->act();
    const uint64_t end = read_clock(CLOCK_MONOTONIC);
    const uint64_t ran = read_clock(CLOCK_THREAD_CPUTIME_ID), awake = queued_ns() + ran - busy;
    const uint64_t wait = actor->role->blocks && end - start > awake ? end - start - awake : 0;
    dprintf(STDOUT_FILENO, "%s %d %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", actor->role->name,
            gettid(), read_clock(CLOCK_MONOTONIC) - birth, ran, wait);
    while (workload.numbers[2] && read(STDIN_FILENO, &(char){0}, 1) > 0) {
    }
    return NULL;
}

int main(int argc, char **argv)
{
    static const struct role roles[] = {{"mutex", wait_for_mutex, true},
                                        {"sleep", wait_for_timer, true},
                                        {"pipe", wait_for_pipe, true},
                                        {"poll", wait_in_poll, true},
                                        {"child", wait_for_child, true},
                                        {"fsync", wait_for_disk, true},
                                        {"spin", spin, false}};
    enum {
        WAITERS = sizeof roles / sizeof *roles - 1
    };
    workload = workload_parse(argc, argv, "MILLISECONDS [SPINNERS [STAY]]");
    char name[] = "waits-XXXXXX";
    file = mkstemp(name);
    if (workload.numbers[1] > MAX_SPINNERS || file < 0 || unlink(name) != 0 ||
        pipe(pipe_ends) != 0) {
        err(1, "cannot set up");
    }
    workload_begin(&workload);
    child = fork();
    if (child == 0) {
        close(pipe_ends[1]);
        _exit(read(pipe_ends[0], &(char){0}, 1) != 0);
    }
    pthread_barrier_init(&started, NULL, WAITERS + 1);
    pthread_mutex_lock(&mutex);
    struct actor actors[WAITERS + MAX_SPINNERS];
    const size_t count = WAITERS + workload.numbers[1];
    for (size_t i = 0; i < count; i++) {
        actors[i] = (struct actor){.role = &roles[i < WAITERS ? i : WAITERS]};
        actors[i].thread = workload_spawn(run, &actors[i]);
    }
    pthread_barrier_wait(&started);
    workload_sleep_ms(workload.numbers[0]);
    pthread_mutex_unlock(&mutex);
    close(pipe_ends[1]);
    for (size_t i = 0; i < count; i++) {
        pthread_join(actors[i].thread, NULL);
    }
    return 0;
}
