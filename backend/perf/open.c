#include "backend/perf/open.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MAX_INTERRUPTIONS = 16, /* a uprobe that ftrace holds gives EINTR for ever */
    SPARE_DESCRIPTORS = 4
};

/* Keeps the last few descriptors free. Without one for /proc a live thread would seem to be gone,
 * and without one for a file nothing could be exported. */
static int leave_spare(int fd)
{
    struct rlimit limit;
    if (fd < 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
        (rlim_t)fd + SPARE_DESCRIPTORS < limit.rlim_cur) {
        return fd;
    }
    close(fd);
    errno = EMFILE;
    return -1;
}

int perf_open(const struct perf_event_attr *attr, struct perf_site site, int leader)
{
    const unsigned long flags = PERF_FLAG_FD_CLOEXEC | (site.is_cgroup ? PERF_FLAG_PID_CGROUP : 0);
    for (int tries = 0;; tries++) {
        struct perf_event_attr copy = *attr; /* the kernel may write to it */
        const long fd = syscall(SYS_perf_event_open, &copy, site.task, site.cpu, leader, flags);
        if (fd >= 0 || errno != EINTR || tries == MAX_INTERRUPTIONS) {
            return leave_spare((int)fd);
        }
    }
}

struct perf_event_attr perf_dummy(void)
{
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
}
