#include "backend/target/marker.h"

#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    DESCRIPTOR_PARTS = 8,
    MAX_DESCRIPTORS = 16384
};

size_t marker_descriptor_share(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return MIN(limit.rlim_cur / DESCRIPTOR_PARTS, MAX_DESCRIPTORS);
}

int marker_open_for_copies(pid_t tid)
{
    struct perf_event_attr attr = perf_dummy();
    attr.inherit = attr.disabled = 1;
    /* Only an event of one CPU can be both inherited and mapped. Any CPU will do. */
    return perf_open(&attr, (struct perf_site){.task = tid, .cpu = sched_getcpu()}, -1);
}

bool marker_has_copies(int marker)
{
    /* Without a mapping, poll always tells of a hang-up. */
    void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, marker, 0);
    const bool has_copies = poll(&(struct pollfd){.fd = marker}, 1, 0) == 0;
    if (page != MAP_FAILED) {
        munmap(page, (size_t)getpagesize());
    }
    return has_copies;
}

int marker_open_for_execs(pid_t tid, enum inheritance inheritance)
{
    struct perf_event_attr attr = perf_dummy();
    attr.inherit = inheritance != INHERIT_NOTHING;
    attr.inherit_thread = inheritance == INHERIT_THREADS;
    attr.disabled = attr.enable_on_exec = 1;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
    /* An event of one CPU would lose the time of a task that has run only on others. */
    return perf_open(&attr, perf_site_of_task(tid), -1);
}

uint64_t marker_ns_after_exec(int marker)
{
    struct {
        uint64_t value, enabled;
    } counts;
    return read(marker, &counts, sizeof counts) == sizeof counts ? counts.enabled : 0;
}
