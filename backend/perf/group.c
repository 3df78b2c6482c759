#include "backend/perf/group.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    MAX_OPEN_TRIES = 4,
    QUICK_READ_TRIES = 20,
    MAX_READ_TRIES = 1000,
    READ_PAUSE_US = 100
};

/* What a read gives with READ_FORMAT. */
struct group_read {
    uint64_t count, enabled, running;
    uint64_t values[GROUP_MAX_MEMBERS + 1];
};

#define READ_FORMAT                                                                                \
    (PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

struct group *group_new(struct group model)
{
    model.timing = TIMING_NONE;
    model.members = g_array_new(false, false, sizeof(struct member));
    model.fds = g_ptr_array_new_with_free_func((GDestroyNotify)group_fds_free);
    model.thread_fds = g_ptr_array_new_with_free_func((GDestroyNotify)group_fds_free);
    return g_memdup2(&model, sizeof model);
}

void group_free(struct group *group)
{
    if (group) {
        g_ptr_array_unref(group->fds);
        g_ptr_array_unref(group->thread_fds);
        g_array_unref(group->members);
        g_free(group);
    }
}

GPtrArray *group_list_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)group_free);
}

static void close_members(struct group_fds *fds)
{
    const int cause = errno;
    /* The leader goes last: without it, each member would be scheduled on its own. */
    while (fds->count > 0) {
        close(fds->members[--fds->count]);
    }
    errno = cause;
}

void group_fds_free(struct group_fds *fds)
{
    if (fds) {
        close_members(fds);
        g_free(fds);
    }
}

/* The leader starts disabled, since a member that joins a running group may not count before the
 * next context switch. */
static bool open_members(const struct group *group, struct group_opening opening,
                         struct group_fds *fds)
{
    for (size_t i = 0; i < group->members->len; i++) {
        if (i == fds->implied) {
            continue;
        }
        struct perf_event_attr attr = member_of(group, i)->attr;
        attr.read_format = group->ring ? attr.read_format : READ_FORMAT;
        attr.disabled = fds->count == 0;
        attr.enable_on_exec = fds->count == 0 && opening.start == START_AT_EXEC;
        attr.inherit = opening.inheritance != INHERIT_NOTHING;
        attr.inherit_thread = opening.inheritance == INHERIT_THREADS;
        const int fd = perf_open(&attr, opening.site, fds->count == 0 ? -1 : fds->members[0]);
        if (fd < 0) {
            return false;
        }
        fds->members[fds->count++] = fd;
        const char *filter = member_of(group, i)->filter;
        if (filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter) != 0) {
            return false;
        }
    }
    fds->leader = fds->members[0];
    return (!group->ring || ioctl(fds->leader, PERF_EVENT_IOC_SET_OUTPUT, group->ring->fd) == 0) &&
           (opening.start != START_NOW || ioctl(fds->leader, PERF_EVENT_IOC_ENABLE, 0) == 0);
}

/* A thread's task-clock is the very clock that times its groups. To leave it out saves a
 * descriptor, a part of each read, and work at each of the target's context switches. */
static size_t find_implied(const struct group *group, struct perf_site site)
{
    const bool has_choice =
        site.cpu < 0 && group->resource == PLAN_UNLIMITED && group->members->len > 1;
    for (size_t i = 0; has_choice && i < group->members->len; i++) {
        if (member_is_task_clock(member_of(group, i))) {
            return i;
        }
    }
    return SIZE_MAX;
}

struct group_fds *group_fds_open(const struct group *group, struct group_opening opening)
{
    const size_t count = group->members->len;
    g_assert(count > 0 && count <= GROUP_MAX_MEMBERS);
    opening.site.cpu = group->ring ? group->ring_cpu : opening.site.cpu;
    struct group_fds *fds = g_malloc0(sizeof *fds + count * (sizeof(uint64_t) + sizeof(int)));
    fds->site = opening.site;
    fds->implied = find_implied(group, opening.site);
    fds->members = (int *)(fds->values + count);
    /* To save work at a context switch, the kernel may swap the events of a thread and its child if
     * all were inherited. The leader is then on the child, and refuses members that name the
     * thread. One event that is not inherited rules such swaps out, so a second try opens one
     * first. */
    int uninherited = -1;
    bool is_open = false;
    for (int tries = 1; !(is_open = open_members(group, opening, fds)); tries++) {
        const bool may_have_moved = fds->count > 0 && (errno == EINVAL || errno == ENODEV);
        close_members(fds);
        if (!may_have_moved || opening.site.cpu >= 0 || tries == MAX_OPEN_TRIES) {
            break;
        }
        if (uninherited < 0) {
            const struct perf_event_attr dummy = perf_dummy();
            uninherited = perf_open(&dummy, opening.site, -1);
        }
    }
    const int cause = errno;
    if (uninherited >= 0) {
        close(uninherited);
    }
    if (!is_open) {
        g_clear_pointer(&fds, g_free);
    }
    errno = cause;
    return fds;
}

/* Reading fails with ECHILD while a child has only some of the group's members, as it has for a
 * moment during its fork and its exit. */
static ssize_t read_report(int fd, struct group_read *report)
{
    for (int tries = 1;; tries++) {
        const ssize_t size = read(fd, report, sizeof *report);
        if (size >= 0 || errno != ECHILD || tries == MAX_READ_TRIES) {
            return size;
        }
        if (tries > QUICK_READ_TRIES) {
            g_usleep(READ_PAUSE_US);
        }
    }
}

/* A CPU that goes offline breaks its groups up. Each member still has its last count. */
static void gather_members(struct group_fds *fds, struct group_read *report)
{
    fds->is_broken = true;
    for (size_t i = 1; i < fds->count; i++) {
        struct group_read alone;
        report->values[i] = read_report(fds->members[i], &alone) > 0 ? alone.values[0] : 0;
    }
}

static uint64_t advance(uint64_t *last, uint64_t now)
{
    const uint64_t step = now > *last ? now - *last : 0;
    *last += step;
    return step;
}

static inline void add_to_member(const struct member *member, struct reading *readings,
                                 struct reading *also, struct reading more)
{
    if (readings && member->counter != GROUP_NO_COUNTER) {
        reading_add(&readings[member->counter], &more);
    }
    if (also && member->counter != GROUP_NO_COUNTER) {
        reading_add(&also[member->counter], &more);
    }
}

static void add_to_all(const struct group *group, struct reading *readings, struct reading *also,
                       struct reading more)
{
    for (size_t i = 0; i < group->members->len; i++) {
        add_to_member(member_of(group, i), readings, also, more);
    }
}

struct group_times group_fds_read(const struct group *group, struct group_fds *fds,
                                  struct reading *readings, struct reading *also)
{
    g_assert(!group->ring);
    struct group_read report;
    const ssize_t size = read_report(fds->leader, &report);
    fds->has_run = true;
    if (size == 0) {
        /* A pinned group that found no counter is off until it is enabled again. */
        ioctl(fds->leader, PERF_EVENT_IOC_ENABLE, 0);
        add_to_all(group, readings, also, (struct reading){.missing = STATUS_STARVED});
        return (struct group_times){0};
    }
    /* The counts of a failed read come with the next one. So this interval gets a nanosecond of
     * time enabled and the next one the time running for it: this one is not exact, but their sum
     * is. */
    if (size < 0) {
        add_to_all(group, readings, also, (struct reading){.enabled = 1});
        fds->owed_ns++;
        return (struct group_times){0};
    }
    if (report.count < fds->count) {
        gather_members(fds, &report);
    }
    struct group_times times = {advance(&fds->enabled, report.enabled),
                                advance(&fds->running, report.running)};
    /* Software events are never multiplexed, though the two times may be read a little apart. */
    if (group->resource == PLAN_UNLIMITED && times.running > 0) {
        times.running = times.enabled;
    }
    const uint64_t running = times.running + fds->owed_ns;
    fds->owed_ns = 0;
    fds->has_run = times.enabled > 0;
    for (size_t i = 0; i < group->members->len; i++) {
        const size_t slot = i - (i > fds->implied);
        const uint64_t value =
            i == fds->implied ? times.enabled : advance(&fds->values[slot], report.values[slot]);
        add_to_member(member_of(group, i), readings, also,
                      (struct reading){value, times.enabled, running, .missing = STATUS_EXACT});
    }
    return times;
}
