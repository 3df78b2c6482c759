/* The perf_event_open system call. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <sys/types.h>

/* Where an event counts. */
struct perf_site {
    pid_t task; /* a thread, 0 for the caller, -1 for any; or the descriptor of a cgroup */
    int cpu;    /* or -1 for any */
    bool is_cgroup;
};

static inline struct perf_site perf_site_of_task(pid_t tid)
{
    return (struct perf_site){.task = tid, .cpu = -1};
}

/* `cgroup` is a descriptor, or -1 for everything that runs there. */
static inline struct perf_site perf_site_of_cpu(int cpu, int cgroup)
{
    return (struct perf_site){.task = cgroup, .cpu = cpu, .is_cgroup = cgroup >= 0};
}

/* A descriptor that closes on exec, or -1 with errno set. `leader` is -1 for a new group. The last
 * few descriptors below the limit are left for other uses. */
int perf_open(const struct perf_event_attr *attr, struct perf_site site, int leader);

/* An event that counts nothing, and needs the least permission. */
struct perf_event_attr perf_dummy(void);
