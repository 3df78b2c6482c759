/* Looks at one thread through /proc, and never stops it: whether it is blocked, where, and for how
 * long it has been since it was last found so. */
#pragma once

#include "backend/sources/states/wait_kind.h"

enum {
    WAIT_STACK_SIZE = 62 << 10,
    WAIT_NAME_SIZE = 48
};

enum wait_detail {
    WAIT_GOES_ON,     /* the thread has not run since its last sample, so only the times are set */
    WAIT_WAS_MISSED,  /* no look found it; a later sample's weight includes this one's */
    WAIT_HAS_STACK,   /* it stayed blocked while its stack was copied */
    WAIT_WAS_SHORT,   /* it ran meanwhile, so there is no copy */
    WAIT_HIDES_STACK, /* its memory may not be read */
    WAIT_HIDES_CALL   /* nor may its system call, so there are no registers either */
};

/* What tells a thread's waits apart without their stacks. */
struct wait_site {
    uint64_t call, argument; /* the number of the system call, and its first argument */
    uint64_t stack_pointer, address;
};

struct wait_sample {
    struct task task;
    uint64_t time;   /* as number_now_ns gives it */
    uint64_t weight; /* nanoseconds of being blocked, up to that time */
    enum wait_detail detail;
    int refusal;         /* the errno, where something is hidden */
    enum wait_kind kind; /* up to WAIT_OTHER */
    struct wait_site site;
    char cause[WAIT_NAME_SIZE];    /* the name of the system call or the like, or "" */
    char function[WAIT_NAME_SIZE]; /* of the kernel, where the kind says too little; or "" */
    size_t stack_size;
};

enum wait_file {
    WAIT_FILE_SYSCALL,
    WAIT_FILE_SCHEDSTAT,
    WAIT_FILE_COUNT
};

/* The looks in a row that have found a thread running or queued. A thread that shares a CPU with
 * hwtop can be found so nearly always, though it is mostly blocked: a short wait ends while hwtop
 * has the CPU. Its count of voluntary switches, which is checked now and then, tells such a thread
 * from one that never blocks. */
struct missed_waits {
    unsigned looks;
    uint64_t check_time;  /* of the last check, or else of the last sample */
    bool has_count;       /* there has been a check */
    uint64_t voluntary;   /* as of that */
    uint64_t unborn_ns;   /* of the time from `since`, the most that was before its birth */
    uint64_t possible_ns; /* the time between checks in which it may have blocked */
};

struct wait_thread {
    struct task task;
    int fds[WAIT_FILE_COUNT];   /* or -1, where each look opens the file */
    uint64_t since;             /* when it was last found blocked, or else when it was added */
    struct task_schedstat sums; /* as of then */
    bool has_sample;            /* of the wait that it was in then */
    bool is_resting;            /* the last look found it in the same wait as the one before */
    struct missed_waits missed; /* since then */
};

enum wait_state {
    WAIT_THREAD_RUNS,        /* or is queued for a CPU */
    WAIT_THREAD_WAS_BLOCKED, /* it runs, and has blocked where no look found it */
    WAIT_THREAD_IS_BLOCKED,
    WAIT_THREAD_HAS_ENDED
};

struct wait_thread *wait_thread_new(struct task task, uint64_t since, bool keeps_files);
void wait_thread_free(struct wait_thread *thread);
/* Leaves out what the thread has done so far. */
void wait_thread_start_now(struct wait_thread *thread);

/* For a thread that is or was blocked, it fills `sample`, and up to WAIT_STACK_SIZE bytes of
 * `stack`. */
enum wait_state wait_thread_look(struct wait_thread *thread, struct wait_sample *sample,
                                 uint8_t *stack);
