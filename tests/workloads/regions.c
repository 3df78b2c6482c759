/* Marks regions with hwtop.h. It runs the case of that NUMBER from the table at the end, and exits
 * with 1 if the markers have disturbed it. */
#include "workload.h"

#include "../../include/hwtop.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
    WATCHED_ADDRESS = 0x10000000,
    FEW_DESCRIPTORS = 32,
    ALL_DESCRIPTORS = 1100
};

static unsigned long rounds, amount;
static volatile uint64_t *watched;

static void write_in(const char *name, unsigned long count)
{
    hwtop_begin(name);
    for (unsigned long i = 0; i < count; i++) {
        *watched = i;
    }
    hwtop_end(name);
}

static void *take_faults(void *unused)
{
    workload_touch_pages(1);
    for (unsigned long i = 0; i < rounds; i++) {
        hwtop_begin("outer");
        workload_touch_pages(1);
        hwtop_begin("inner");
        workload_touch_pages(amount);
        hwtop_end("inner");
        hwtop_end("outer");
        workload_touch_pages(3);
    }
    return unused;
}

static void two_threads(void)
{
    const pthread_t thread = workload_spawn(take_faults, NULL);
    take_faults(NULL);
    pthread_join(thread, NULL);
}

/* 2 × `amount` instructions. */
static inline void loop(unsigned long left)
{
#if defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(left) : : "cc");
#else
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(left) : : "cc");
#endif
}

static void loops(void)
{
    const unsigned long length = amount;
    for (unsigned long i = 0; i < rounds; i++) {
        hwtop_begin("outer");
        loop(length);
        hwtop_begin("inner");
        loop(length);
        hwtop_end("inner");
        hwtop_end("outer");
    }
}

static void forks(void)
{
    hwtop_begin("outer");
    write_in("parent", 1);
    if (fork() == 0) {
        write_in("child", 20);
        hwtop_end("outer");
        _exit(0);
    }
    wait(NULL);
    hwtop_end("outer");
}

static void unbalanced(void)
{
    hwtop_end("stray");
    hwtop_begin("outer");
    hwtop_begin("forgotten");
    write_in("a/b", 2);
    hwtop_end("outer");
    for (int i = 0; i < 100; i++) {
        hwtop_begin("r");
    }
    for (int i = 0; i < 100; i++) {
        hwtop_end("r");
    }
    hwtop_begin("last");
    *watched = 1;
}

static void phases(void)
{
    for (unsigned long i = 1; i <= rounds; i++) {
        hwtop_mark("few");
        write_in("region", 1);
        hwtop_mark("many");
        write_in("region", 100);
    }
}

static void marks_within_region(void)
{
    hwtop_begin("whole");
    *watched = 1;
    phases();
    hwtop_end("whole");
}

/* It closes everything, and puts a pipe with data in the place of each descriptor. */
static void reuses_descriptors(void)
{
    int ends[2];
    char text[2] = "";
    write_in("before", 1);
    closefrom(3);
    if (pipe2(ends, O_NONBLOCK) != 0 || write(ends[1], "x", 1) != 1) {
        err(1, "pipe");
    }
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    const int count = limit.rlim_cur > 2048 ? ALL_DESCRIPTORS : (int)limit.rlim_cur * 7 / 8;
    for (int fd = ends[1] + 1 + FEW_DESCRIPTORS; fd < count; fd++) {
        dup2(ends[0], fd);
    }
    errno = EDOM;
    write_in("after", 5);
    write_in("after", 5);
    bool is_unharmed = errno == EDOM && read(ends[0], text, sizeof text) == 1;
    for (int fd = ends[1] + 1 + FEW_DESCRIPTORS; fd < count; fd++) {
        is_unharmed = is_unharmed && close(fd) == 0;
    }
    if (!is_unharmed) {
        errx(1, "a marker has changed errno, read a pipe or closed it");
    }
}

static void *write_once(void *unused)
{
    write_in("thread", 1);
    return unused;
}

static void runs_out_of_descriptors(void)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){FEW_DESCRIPTORS, FEW_DESCRIPTORS});
    while (dup(STDERR_FILENO) >= 0) {
    }
    pthread_join(workload_spawn(write_once, NULL), NULL);
    write_in("main", 7);
}

/* Any system call but read, write and exit then kills it. */
static void enters_sandbox(void)
{
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
    write_in("sandboxed", 9);
    syscall(SYS_exit, 0);
}

/* For each line, it passes many markers and then says how many descriptors it has. */
static void serves_lines(void)
{
    for (char byte = 0; read(STDIN_FILENO, &byte, 1) == 1;) {
        for (unsigned long i = 0; i < rounds; i++) {
            write_in("line", 2);
        }
        hwtop_mark("served");
        int count = 0;
        for (int fd = 0; fd < ALL_DESCRIPTORS; fd++) {
            count += fcntl(fd, F_GETFD) >= 0;
        }
        dprintf(STDOUT_FILENO, "%d\n", count);
    }
}

static void many_threads(void)
{
    for (unsigned long i = 0; i < rounds; i++) {
        pthread_join(workload_spawn(write_once, NULL), NULL);
    }
}

static void stays_in_region(void)
{
    hwtop_begin("open");
    for (char byte = 0; read(STDIN_FILENO, &byte, 1) == 1;) {
        *watched = 1;
    }
    hwtop_end("open");
}

int main(int argc, char **argv)
{
    static void (*const cases[])(void) = {two_threads,
                                          loops,
                                          forks,
                                          unbalanced,
                                          phases,
                                          reuses_descriptors,
                                          runs_out_of_descriptors,
                                          enters_sandbox,
                                          serves_lines,
                                          many_threads,
                                          stays_in_region,
                                          marks_within_region};
    const struct workload workload = workload_parse(argc, argv, "NUMBER [ROUNDS [AMOUNT]]");
    rounds = workload.numbers[1];
    amount = workload.numbers[2];
    watched = mmap((void *)WATCHED_ADDRESS, sizeof *watched, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_POPULATE, -1, 0);
    if (watched == MAP_FAILED || workload.numbers[0] >= sizeof cases / sizeof *cases) {
        errx(2, "no such case, or no memory");
    }
    workload_begin(&workload);
    cases[workload.numbers[0]]();
    return 0;
}
