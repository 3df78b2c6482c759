#include "backend/sources/sample/sample_groups.h"

#include "backend/perf/modifiers.h"
#include "backend/sources/sample/sample_stacks.h"
#include "eventdb/host/cpu_list.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    /* Four seconds at the usual frequency. A fixed period has no such bound, and gets more. */
    RING_SIZE = 256 << 10,
    PERIOD_RING_SIZE = 4 << 20,
    /* So much in the backlog wakes the source. */
    WAKE_SIZE = 1 << 20,
    BATCH_WAKE_SIZE = 4 << 20
};

/* The second event tells of mappings and forks in place of the first, as it loses fewer records. */
static void make_one_of_pair(struct perf_event_attr *attr, bool is_second, uint64_t second_period)
{
    if (is_second && attr->sample_period) {
        attr->sample_period = second_period;
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
    } else if (!is_second) {
        attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = attr->build_id = 0;
    }
}

/* False when the event is on none of the target's CPUs. */
static bool add_groups(const struct sample_groups *open, const struct sample_event *event,
                       const struct open_target *target)
{
    /* Code that is sampled on one CPU may have been mapped on any other, so those log mappings too.
     */
    struct member dummy = {.attr = perf_dummy(), .counter = GROUP_NO_COUNTER};
    sample_event_request_records(&dummy.attr);
    dummy.attr.build_id = g_array_index(event->encodings, struct encoding, 0).attr.build_id;
    bool has_event = false;
    for (guint i = 0; i < open->rings->cpus->len; i++) {
        const int cpu = g_array_index(open->rings->cpus, int, i);
        struct group *group =
            group_new((struct group){.ring = &open->rings->rings[i], .ring_cpu = cpu});
        if ((!target->cpus || cpu_list_has(target->cpus, cpu)) &&
            sample_event_fill_group(event, cpu, group)) {
            has_event = true;
        } else {
            g_array_append_val(group->members, dummy);
        }
        struct perf_event_attr *leader = &member_of(group, 0)->attr;
        /* Idle CPUs have nothing of the target's. Some PMUs cannot leave them out. */
        leader->exclude_idle |= open->filter && attr_is_clock(leader);
        const bool is_second = event->second_period && i >= open->rings->cpus->len / 2;
        if (event->second_period) {
            make_one_of_pair(leader, is_second, event->second_period);
        }
        open->rings->rings[i].format = perf_record_format(leader);
        open->rings->rings[i].format.is_second = is_second;
        g_ptr_array_add(open->groups, group);
    }
    return has_event;
}

static struct sample_totals read_totals(const struct sample_groups *open, bool disable)
{
    struct sample_totals totals = {0};
    uint64_t words[sizeof(struct group_counts) / sizeof(uint64_t) + 2 * (size_t)GROUP_MAX_MEMBERS];
    for (guint i = 0; i < open->groups->len; i++) {
        const struct group *group = open->groups->pdata[i];
        const uint64_t format = group->ring->format.read_format;
        const uint64_t *values =
            format & PERF_FORMAT_GROUP ? ((const struct group_counts *)words)->values : words;
        for (size_t k = 0; k < group->fds->len; k++) {
            const int fd = group_fds_at(group, k)->leader;
            if (disable) {
                ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
            }
            if (read(fd, words, sizeof words) > 0) {
                totals.events += group->ring->format.is_second == open->has_second ? values[0] : 0;
                totals.lost +=
                    format & PERF_FORMAT_LOST && !group->ring->format.is_second ? values[1] : 0;
            }
        }
    }
    totals.events -= MIN(totals.events, open->events_before);
    return totals;
}

static bool open_rings(struct sample_groups *open, struct sample_event *event, int wake_fd,
                       GError **error)
{
    if (event->with_stacks) {
        /* The kernel does not tell whose samples it has lost, so a filter rules out a second event.
         */
        const bool wants_second = sample_event_wants_second(event) && !open->filter;
        return (open->rings = sample_stacks_prepare(event, wants_second, error)) &&
               (open->backlog =
                    backlog_new(open->rings, sample_stacks_bytes_per_second(event), wake_fd,
                                event->is_read_in_batches ? BATCH_WAKE_SIZE : WAKE_SIZE, error));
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
    if (event->is_on_cpus && !request.target->cpus) {
        open->filter = target_filter_new(request.target, request.others);
    }
    if (!open_rings(open, event, wake_fd, error)) {
        return false;
    }
    open->has_second = event->second_period > 0;
    if (!add_groups(open, event, request.target)) {
        return error_failed(error, "none of those CPUs has the event %s", event->name);
    }
    request.groups = open->groups;
    if (!(open->filter ? attach_cpus(request.target, open->groups, error)
                       : attach_groups(&request, error))) {
        return false;
    }
    if (open->filter) {
        target_filter_list(open->filter, request.others);
    }
    if (event->members->len > 0) {
        open->differences = sample_differences_new(open->groups);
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

struct filtered_visitor {
    const struct sample_groups *open;
    perf_record_visitor *visit;
    void *context;
};

static void filter_and_visit(const struct perf_record *record, int cpu, void *context)
{
    const struct filtered_visitor *visitor = context;
    const struct sample_groups *open = visitor->open;
    if (open->filter && !target_filter_take_record(open->filter, record)) {
        return;
    }
    if (open->differences && record->kind != RECORD_OF_SAMPLE) {
        sample_differences_take_record(open->differences, record, cpu);
    }
    visitor->visit(record, cpu, visitor->context);
}

void sample_groups_drain(const struct sample_groups *open, perf_record_visitor *visit,
                         void *context, const bool *is_paused)
{
    struct filtered_visitor visitor = {open, visit, context};
    if (open->backlog) {
        backlog_drain(open->backlog, filter_and_visit, &visitor, is_paused);
    } else {
        cpu_rings_drain(open->rings, filter_and_visit, &visitor);
    }
}

void sample_groups_enable_first(const struct sample_groups *open, bool is_enabled)
{
    g_assert(open->has_second);
    for (guint i = 0; i < open->groups->len; i++) {
        const struct group *group = open->groups->pdata[i];
        for (size_t k = 0; !group->ring->format.is_second && k < group->fds->len; k++) {
            ioctl(group_fds_at(group, k)->leader,
                  is_enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
        }
    }
}

struct sample_totals sample_groups_read(const struct sample_groups *open)
{
    return read_totals(open, false);
}

struct sample_totals sample_groups_stop(const struct sample_groups *open)
{
    return read_totals(open, true);
}

void sample_groups_close(struct sample_groups *open)
{
    g_clear_pointer(&open->differences, sample_differences_free);
    g_clear_pointer(&open->filter, target_filter_free);
    g_clear_pointer(&open->groups, g_ptr_array_unref);
    g_clear_pointer(&open->backlog, backlog_free);
    g_clear_pointer(&open->rings, cpu_rings_free);
}
