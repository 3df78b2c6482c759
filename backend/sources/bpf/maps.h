/* What the BPF program, slices.bpf.c, shares with hwtop through its maps.
 *
 * A slice is the time from a switch to one of the target's threads until the next switch. A column
 * is an event that is open on each CPU. What a column counts in a slice is added to a slot: that of
 * the thread if it has one, or else that of the CPU. */
#pragma once

#include <linux/types.h>

enum {
    SLICE_MAX_COLUMNS = 32, /* one bit of a __u32 for each */
    SLICE_NAME_SIZE = 16,
    SLICE_CALL_ARGUMENTS = 6,
    SLICE_CACHE_LINE = 64
};

/* Fixed before the program is loaded. */
struct slice_settings {
    __u32 cpus;    /* the possible ones; their slots come first */
    __u32 slots;   /* with those of the CPUs */
    __u32 columns; /* that a slot has room for */
    __u32 has_descendants;
    __u32 has_all_processes; /* of hwtop's PID namespace */
};

struct slice_control {
    /* Written by hwtop. */
    __u32 software, hardware; /* a bit for each column in use */
    __u32 by_thread;          /* threads get slots */
    __u32 is_attaching;       /* the walk over all tasks takes in processes */
    __u32 lists_threads;      /* it writes each thread, and not just the main ones */
    __u32 awaits_exec;        /* nothing is added up yet; the program clears it */
    /* Written by the program. */
    __u32 level; /* of hwtop's PID namespace */
    __u64 pid_namespace;
    __u32 taken_in; /* processes, by the walk */
    /* Written at each birth and death, so apart from what is read at each switch. */
    __u64 serial __attribute__((aligned(SLICE_CACHE_LINE))); /* of the last of those */
    __u64 births;                                            /* of the target's processes */
    __u32 used_slots;                                        /* beyond the CPUs'; may overshoot */
    __u32 slotless;                                          /* threads that found none */
};

/* For a software event, `enabled` is just the time in which it could not be read. */
struct slice_column {
    __u64 value, enabled, running;
};

/* The scheduler's sums of a task. */
struct slice_sums {
    __u64 run_ns, user_ns, system_ns; /* the last two in the kernel's coarser steps */
    __u64 queue_ns, arrivals;
};

/* Its counts only grow, even from one thread to the next. */
struct slice_slot {
    __u64 sequence; /* odd while counts are being added */
    __u64 ns, switches;
    __u64 lost_ns;      /* the part of `ns` in slices whose start or end was missed */
    __u64 birth, death; /* serials, or 0; hwtop clears both to free the slot */
    __u64 start_ns;     /* since boot */
    __s32 pid, tid;     /* in hwtop's PID namespace */
    char name[SLICE_NAME_SIZE];
    /* Written just before `death`: */
    __u64 death_ns;
    struct slice_sums sums;
    struct slice_column columns[];
};

/* What the walk writes of a task. */
struct slice_task {
    __s32 pid, tid;                   /* in hwtop's PID namespace */
    __u64 start_ns, process_start_ns; /* since boot */
    __u64 state;                      /* the kernel's bits, with those of an exit */
    struct slice_sums sums;
    __u64 blocks, preemptions;
    __s64 call; /* or -1 */
    __u64 arguments[SLICE_CALL_ARGUMENTS], stack_pointer;
    char name[SLICE_NAME_SIZE];
};

struct slice_cpu {
    __u64 task;     /* the address of the one that runs, or 0 before the first look */
    __u32 in_slice; /* that one is the target's */
    __u32 slot;
    __u64 start_ns;
    __u32 known;    /* a bit for each column whose `last` is from that start */
    __u32 absent;   /* written by hwtop: a bit for each column of another type of core */
    __u32 failures; /* of reads */
    __u32 misses;   /* switches at which the program was not run */
    __u64 runs;     /* of the program within slices, or at their ends */
    struct slice_column last[SLICE_MAX_COLUMNS];
} __attribute__((aligned(SLICE_CACHE_LINE)));
