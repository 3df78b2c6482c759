#include "backend/sources/sample/sample_site.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <unistd.h>

/* Events on threads cost other programs nothing, so they are kept to up to this many descriptors.
 * They are kept to for longer where whole CPUs do worse: there, other programs can fill the rings
 * at a fixed period, and a context switch takes a sample's counts. */
enum {
    USUAL_DESCRIPTORS = 4096,
    MOST_DESCRIPTORS = 65536
};

/* Returns 0 or an errno value. */
static int try_open(const struct perf_event_attr *attr, struct perf_site site)
{
    const int fd = perf_open(attr, site, -1);
    if (fd < 0) {
        return errno;
    }
    close(fd);
    return 0;
}

/* Linux 6.12 is the first to give an inherited event's counts with its samples. */
static bool can_read_inherited(void)
{
    struct perf_event_attr attr = perf_dummy();
    attr.disabled = attr.inherit = 1;
    attr.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
    return try_open(&attr, perf_site_of_task(0)) != EINVAL;
}

static uint64_t count_descriptors(const struct open_target *target, size_t group_size)
{
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    open_target_list(target, NULL, tasks);
    return (uint64_t)tasks->len * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN) * group_size;
}

bool sample_site_choose(struct sample_event *event, const struct prober *prober, size_t group_size,
                        GError **error)
{
    const struct open_target *target = prober->target;
    event->is_on_cpus = target->cpus != NULL;
    if (event->is_on_cpus) {
        return true;
    }
    const uint64_t wanted =
        count_descriptors(target, group_size + sample_event_wants_second(event));
    const uint64_t limit = access_raise_descriptor_limit();
    const uint64_t most = event->period || group_size > 1 ? MOST_DESCRIPTORS : USUAL_DESCRIPTORS;
    const bool is_too_old =
        group_size > 1 && target->request->kind != TARGET_THREADS && !can_read_inherited();
    /* Counting may need as many descriptors beside these. */
    if (!is_too_old && wanted <= MIN(most, limit / 2)) {
        return true;
    }
    const struct perf_event_attr dummy = perf_dummy();
    const int refusal = try_open(&dummy, perf_site_of_cpu(sched_getcpu(), -1));
    event->is_on_cpus = refusal == 0;
    if (event->is_on_cpus || (!is_too_old && wanted < limit)) {
        return true;
    }
    g_autofree char *reason = access_explain(&prober->access, ACCESS_CPUS, refusal);
    if (is_too_old) {
        return error_failed(error,
                            "before Linux 6.12, counters are read at samples only on single "
                            "threads (-t) or on whole CPUs, and %s",
                            reason);
    }
    return error_failed(error,
                        "too few file descriptors: the limit is %" PRIu64 ", and sampling each "
                        "thread on each CPU needs %" PRIu64 ". Whole CPUs need few, but %s",
                        limit, wanted, reason);
}
