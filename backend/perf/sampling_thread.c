#include "backend/perf/sampling_thread.h"

#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SLICE_NS = 300000
};

/* The first version of sched_setattr's struct, whose header clashes with glibc's. */
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime_ns, deadline_ns, period_ns;
};

void sampling_thread_shorten_slice(void)
{
    struct scheduling own = {0};
    if (syscall(SYS_sched_getattr, 0, &own, sizeof own, 0) == 0 && own.policy == SCHED_OTHER) {
        own.runtime_ns = SLICE_NS;
        syscall(SYS_sched_setattr, 0, &own, 0);
    }
}

GThread *sampling_thread_new(const char *name, GThreadFunc run, gpointer data, GError **error)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    g_autoptr(GError) cause = NULL;
    GThread *thread = g_thread_try_new(name, run, data, &cause);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!thread) {
        error_failed(error, "cannot read samples: %s", cause->message);
    }
    return thread;
}
