#include "backend/sources/sample/sample_groups.h"

#include "backend/sources/sample/sample_stacks.h"
#include "eventdb/host/cpu_list.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    /* Four seconds at the usual frequency. A fixed period has no such bound, and gets more. */
    RING_SIZE = 256 << 10,
    PERIOD_RING_SIZE = 4 << 20
};

static void add_group(const struct sample_groups *open, size_t ring,
                      const struct perf_event_attr *attr)
{
    open->rings->rings[ring].format = perf_record_format(attr);
    struct group *group =
        group_new((struct group){.ring = &open->rings->rings[ring],
                                 .ring_cpu = g_array_index(open->rings->cpus, int, ring)});
    const struct member member = {*attr, GROUP_NO_COUNTER};
    g_array_append_val(group->members, member);
    g_ptr_array_add(open->groups, group);
}

/* False when the event is on none of the target's CPUs. */
static bool add_groups(const struct sample_groups *open, const struct sample_event *event,
                       const struct open_target *target)
{
    const GArray *cpus = open->rings->cpus;
    g_autofree bool *is_sampled = g_new0(bool, cpus->len);
    for (guint i = 0; i < event->encodings->len; i++) {
        const struct encoding *encoding = &g_array_index(event->encodings, struct encoding, i);
        g_autoptr(GArray) own = encoding->cpus ? cpu_list_parse(encoding->cpus, NULL) : NULL;
        for (size_t ring = 0; ring < cpus->len; ring++) {
            const int cpu = g_array_index(cpus, int, ring);
            if ((!own || cpu_list_has(own, cpu)) &&
                (!target->cpus || cpu_list_has(target->cpus, cpu))) {
                add_group(open, ring, &encoding->attr);
                is_sampled[ring] = true;
            }
        }
    }
    const bool has_event = open->groups->len > 0;
    /* Code that is sampled on one CPU may have been mapped on any other, so those log mappings too.
     */
    struct perf_event_attr dummy = perf_dummy();
    sample_event_request_records(&dummy);
    dummy.build_id = has_event && g_array_index(event->encodings, struct encoding, 0).attr.build_id;
    for (size_t ring = 0; ring < cpus->len; ring++) {
        if (!is_sampled[ring]) {
            add_group(open, ring, &dummy);
        }
    }
    return has_event;
}

static struct sample_totals read_totals(const struct sample_groups *open, bool disable)
{
    struct sample_totals totals = {0};
    for (guint i = 0; i < open->groups->len; i++) {
        const struct group *group = open->groups->pdata[i];
        for (size_t k = 0; k < group->fds->len; k++) {
            const int fd = group_fds_at(group, k)->leader;
            struct sample_totals values = {0};
            if (disable) {
                ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
            }
            if (read(fd, &values, sizeof values) > 0) {
                totals.events += values.events;
                totals.lost += values.lost;
            }
        }
    }
    return totals;
}

static bool open_rings(struct sample_groups *open, struct sample_event *event, int wake_fd,
                       GError **error)
{
    if (event->with_stacks) {
        return (open->rings = sample_stacks_prepare(event, error)) &&
               (open->backlog = backlog_new(open->rings, wake_fd, error));
    }
    const size_t size = event->period ? PERIOD_RING_SIZE : RING_SIZE;
    return (open->rings = cpu_rings_new(size, USUAL_RINGS_TOTAL, error)) &&
           (cpu_rings_add_to_epoll(open->rings, wake_fd) ||
            error_system(error, errno, "cannot wait for samples"));
}

bool sample_groups_open(struct sample_groups *open, struct sample_event *event,
                        struct attach_request request, int wake_fd, GError **error)
{
    *open = (struct sample_groups){.groups = group_list_new()};
    if (!open_rings(open, event, wake_fd, error)) {
        return false;
    }
    if (!add_groups(open, event, request.target)) {
        return error_failed(error, "none of those CPUs has the event %s", event->name);
    }
    request.groups = open->groups;
    if (!attach_groups(&request, error)) {
        return false;
    }
    for (guint i = 0; i < open->groups->len; i++) {
        const int refusal = ((const struct group *)open->groups->pdata[i])->refusal;
        if (refusal) {
            return refusal == ENOSPC
                       ? error_failed(error, "no breakpoint slot is free; count fewer breakpoints")
                       : error_system(error, refusal, "cannot sample %s", request.target->label);
        }
    }
    open->events_before = read_totals(open, false).events;
    return true;
}

void sample_groups_drain(const struct sample_groups *open, perf_record_visitor *visit,
                         void *context)
{
    if (open->backlog) {
        backlog_drain(open->backlog, visit, context);
    } else {
        cpu_rings_drain(open->rings, visit, context);
    }
}

struct sample_totals sample_groups_stop(const struct sample_groups *open)
{
    struct sample_totals totals = read_totals(open, true);
    totals.events -= MIN(totals.events, open->events_before);
    return totals;
}

void sample_groups_close(struct sample_groups *open)
{
    g_clear_pointer(&open->groups, g_ptr_array_unref);
    g_clear_pointer(&open->backlog, backlog_free);
    g_clear_pointer(&open->rings, cpu_rings_free);
}
