#include "backend/sources/regions/region_groups.h"

#include "eventdb/host/pmu.h"
#include "eventdb/host/sysfs.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    ARM_USER_ACCESS = 2, /* in config1 */
    BREAKPOINT_SLOTS = 4,
    READ_HEAD_WORDS = 3 /* the number of members and the two times; then each one's value and id */
};

static int rank_of(const struct group *group)
{
    return group->resource == PLAN_CORE ? 0 : group->resource == PLAN_BREAKPOINTS ? 2 : 1;
}

static int by_rank(const void *a, const void *b)
{
    return rank_of(*(const struct group *const *)a) - rank_of(*(const struct group *const *)b);
}

/* Intel's slots and top-down events, which have no event code, share a register in a form of their
 * own. */
static bool has_plain_counters(const struct group *group)
{
    for (size_t i = 0; i < group->members->len; i++) {
        const struct perf_event_attr *attr = &member_of(group, i)->attr;
        if (attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE &&
            (attr->config & UINT8_MAX) == 0) {
            return false;
        }
    }
    return true;
}

/* x86 lets a thread read any event that it has mapped. Arm needs to be asked. */
static void ask_for_user_access(const struct group *group)
{
    char place[SYSFS_VALUE_SIZE];
    const bool must_ask =
        group->core_pmu && pmu_locate_term(group->core_pmu, "rdpmc", place, sizeof place);
    for (size_t i = 0; must_ask && i < group->members->len; i++) {
        struct perf_event_attr *attr = &member_of(group, i)->attr;
        attr->config1 |= attr->config1 == 0 ? ARM_USER_ACCESS : 0;
    }
}

static void add_group(struct area_layout *layout, const struct group *group, bool fits,
                      size_t *page_count)
{
    const uint32_t count = group->members->len;
    const bool is_direct = group->resource == PLAN_CORE && fits && has_plain_counters(group) &&
                           *page_count + count <= HWTOP_MAX_PAGES;
    const uint32_t members = count + (layout->group_count == 0);
    member_of(group, 0)->attr.pinned = group->resource == PLAN_CORE && fits;
    layout->is_multiplexed[layout->group_count] = group->resource == PLAN_CORE && !fits;
    layout->groups[layout->group_count++] = (struct hwtop_group){
        .first_slot = layout->slot_count,
        .event_count = count,
        .read_size = (uint32_t)sizeof(uint64_t) * (READ_HEAD_WORDS + 2 * members),
        .is_direct = is_direct};
    layout->slot_count += HWTOP_GROUP_TIMES;
    for (size_t i = 0; i < count; i++) {
        layout->counters[layout->slot_count++] = member_of(group, i)->counter;
    }
    if (is_direct) {
        *page_count += count;
        ask_for_user_access(group);
    }
}

static bool is_counted(const struct group *group, const struct schema *schema)
{
    for (size_t i = 0; i < group->members->len; i++) {
        if (status_has_number(schema_counter(schema, member_of(group, i)->counter)->status)) {
            return true;
        }
    }
    return false;
}

void region_groups_init(struct region_groups *groups, const struct probed_plan *probed,
                        const struct live_options *options, const struct schema *schema)
{
    *groups = (struct region_groups){.groups = probed_plan_groups(probed, options)};
    g_ptr_array_sort(groups->groups, by_rank);
    bool fits = true;
    size_t breakpoints = 0, page_count = 0;
    for (size_t i = 0; i < probed->plan->group_count; i++) {
        const struct plan_group *planned = &probed->plan->groups[i];
        fits &= planned->resource != PLAN_CORE || planned->pass == 0;
    }
    for (guint i = 0; i < groups->groups->len; i++) {
        breakpoints += ((struct group *)groups->groups->pdata[i])->resource == PLAN_BREAKPOINTS;
    }
    /* The total's breakpoints have their slots first. */
    size_t free_slots = BREAKPOINT_SLOTS - MIN(breakpoints, BREAKPOINT_SLOTS);
    for (guint i = 0; i < groups->groups->len;) {
        const struct group *group = groups->groups->pdata[i];
        /* With several types of core, turns could not be told from time on another type. */
        const bool can_count = group->resource == PLAN_CORE
                                   ? fits || probed->machine.type_count == 1
                               : group->resource == PLAN_BREAKPOINTS
                                   ? free_slots > 0
                                   : group->resource != PLAN_CORE_TIME && !group->system_only;
        if (can_count && is_counted(group, schema) && i < HWTOP_MAX_GROUPS &&
            groups->layout.slot_count + HWTOP_GROUP_TIMES + group->members->len <=
                HWTOP_MAX_SLOTS) {
            add_group(&groups->layout, group, fits, &page_count);
            free_slots -= group->resource == PLAN_BREAKPOINTS;
            i++;
        } else {
            g_ptr_array_remove_index(groups->groups, i);
        }
    }
}

void region_groups_clear(struct region_groups *groups)
{
    g_clear_pointer(&groups->groups, g_ptr_array_unref);
    groups->layout = (struct area_layout){0};
}

bool region_groups_is_pinned(const struct region_groups *groups, size_t group)
{
    return member_of(groups->groups->pdata[group], 0)->attr.pinned;
}

static int open_event(struct region_fds *fds, struct perf_event_attr attr, pid_t tid, int leader)
{
    attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED |
                       PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.disabled = leader < 0;
    attr.remove_on_exec = 1;
    int fd = perf_open(&attr, perf_site_of_task(tid), leader);
    if (fd < 0 && errno == EINVAL) { /* before Linux 5.13 */
        attr.remove_on_exec = 0;
        fd = perf_open(&attr, perf_site_of_task(tid), leader);
    }
    if (fd >= 0) {
        g_array_append_val(fds->all, fd);
    }
    return fd;
}

static bool open_group(struct region_fds *fds, const struct group *group, size_t index, pid_t tid)
{
    int *leader = &fds->leaders[index];
    *leader = -1;
    for (size_t i = 0; i < group->members->len; i++) {
        const int fd = open_event(fds, member_of(group, i)->attr, tid, *leader);
        const char *filter = member_of(group, i)->filter;
        if (fd < 0 || (filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter) != 0)) {
            return false;
        }
        *leader = i == 0 ? fd : *leader;
        if (i == 0 || fds->layout.groups[index].is_direct) {
            g_array_append_val(fds->passed, fd);
        }
    }
    /* Only hwtop holds this member, so the thread sees by its loss that hwtop is gone. */
    return (index > 0 || open_event(fds, perf_dummy(), tid, *leader) >= 0) &&
           ioctl(*leader, PERF_EVENT_IOC_ID, &fds->layout.groups[index].id) == 0 &&
           ioctl(*leader, PERF_EVENT_IOC_ENABLE, 0) == 0;
}

static void close_all(const struct region_fds *fds)
{
    for (guint i = fds->all->len; i-- > 0;) {
        close(g_array_index(fds->all, int, i));
    }
    g_array_set_size(fds->all, 0);
    g_array_set_size(fds->passed, 0);
}

void region_fds_open(struct region_fds *fds, const struct region_groups *groups, pid_t tid)
{
    *fds = (struct region_fds){.all = g_array_new(false, false, sizeof(int)),
                               .passed = g_array_new(false, false, sizeof(int))};
    bool is_open = groups != NULL;
    fds->layout = groups ? groups->layout : fds->layout;
    for (guint i = 0; is_open && i < groups->groups->len; i++) {
        is_open = open_group(fds, groups->groups->pdata[i], i, tid);
    }
    if (!is_open) {
        const int cause = errno;
        close_all(fds);
        fds->layout = (struct area_layout){.lacks_groups = true};
        errno = cause;
    }
}

void region_fds_clear(struct region_fds *fds)
{
    close_all(fds);
    g_array_unref(fds->all);
    g_array_unref(fds->passed);
}

bool region_fds_read(struct region_fds *fds)
{
    bool is_whole = true;
    for (uint32_t i = 0; i < fds->layout.group_count; i++) {
        const struct hwtop_group *group = &fds->layout.groups[i];
        uint64_t words[READ_HEAD_WORDS + 2 * HWTOP_MAX_SLOTS];
        if (read(fds->leaders[i], words, sizeof words) != group->read_size) {
            is_whole = false;
            continue;
        }
        uint64_t *slots = &fds->slots[group->first_slot];
        slots[0] = words[1];
        slots[1] = words[2];
        for (uint32_t k = 0; k < group->event_count; k++) {
            slots[HWTOP_GROUP_TIMES + k] = words[READ_HEAD_WORDS + 2 * k];
        }
    }
    return is_whole;
}

void region_fds_disable(const struct region_fds *fds)
{
    for (uint32_t i = 0; i < fds->layout.group_count; i++) {
        ioctl(fds->leaders[i], PERF_EVENT_IOC_DISABLE, 0);
    }
}
