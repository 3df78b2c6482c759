/* What the kernel lets this process count, why not more, and the smallest fix. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

/* Each value is the highest perf_event_paranoid that permits it without privilege. */
enum access_need {
    ACCESS_CPUS = 0,   /* whole CPUs and cgroups */
    ACCESS_KERNEL = 1, /* what one's own processes do in the kernel */
    ACCESS_USER = 2,   /* what they do in user mode */
};

struct access {
    bool has_paranoid; /* false where the kernel has no perf_event, or hides the setting */
    int paranoid;
    bool has_perfmon, has_sys_admin; /* effective capabilities */
    bool has_seccomp;                /* a filter is in force, whatever it forbids */
    /* 0, or the errno with which the kernel refused even perf_dummy on hwtop itself. */
    int refusal;
    bool is_declined; /* the user has asked for /proc alone, which stands as a refusal */
};

struct access access_read(void);

/* Whether the capabilities permit a BPF program that traces the kernel. */
bool access_permits_bpf(void);
/* Whether the paranoid level and the capabilities permit it. Something else may still forbid it. */
bool access_permits(const struct access *access, enum access_need need);
/* The cause, then the fix, of a refusal with errno `number`. Free with g_free. */
char *access_explain(const struct access *access, enum access_need need, int number);

/* These set *error to the cause and the fix, and are false. */
bool access_error_task(GError **error, pid_t id, int number);
/* For the errno values of access_is_shortage. `wanted` descriptors were needed; 0 if not known. */
bool access_error_shortage(GError **error, int number, size_t wanted);
/* Whether an errno value says that descriptors or memory ran out, whatever the event. */
bool access_is_shortage(int number);

/* How many bytes of rings the kernel lets this process map. */
struct ring_memory {
    uint64_t total;
    uint64_t own; /* the rest is shared with the user's other processes, and is taken first */
};

struct ring_memory access_ring_memory(void);
/* Raises the soft limit on descriptors to the hard one, and returns it. */
uint64_t access_raise_descriptor_limit(void);
