#include "backend/perf/attach.h"

#include "backend/perf/access.h"
#include "eventdb/host/cpu_list.h"
#include "eventdb/host/pmu.h"
#include "eventdb/host/sysfs.h"

#include <errno.h>

static bool is_open_on(const struct group *group, int cpu)
{
    for (size_t i = 0; i < group->fds->len; i++) {
        if (group_fds_at(group, i)->site.cpu == cpu) {
            return true;
        }
    }
    return false;
}

/* Intel's hybrid PMUs list only those of their CPUs that are online, so the list is read anew. */
static GArray *covered_cpus(const struct group *group)
{
    char now[SYSFS_VALUE_SIZE];
    const bool is_read = group->core_pmu && pmu_read(group->core_pmu, "cpus", now, sizeof now);
    GArray *covered = cpu_list_parse(is_read ? now : group->cpus, NULL);
    return covered ? covered : g_array_new(false, false, sizeof(int));
}

static bool open_group(const struct open_target *target, struct group *group, GError **error)
{
    group->lacks_cpu = false;
    /* The kernel moves a package's events to another of its CPUs by itself. */
    if (group->refusal || (group->system_only && group->fds->len > 0)) {
        return true;
    }
    const bool is_new = group->fds->len == 0;
    g_autoptr(GArray) covered = group->cpus ? covered_cpus(group) : NULL;
    for (guint i = 0; i < (group->ring ? 1 : target->cpus->len); i++) {
        const int cpu = group->ring ? group->ring_cpu : g_array_index(target->cpus, int, i);
        if ((covered && !cpu_list_has(covered, cpu)) || (!is_new && is_open_on(group, cpu))) {
            continue;
        }
        struct group_fds *fds = group_fds_open(
            group, (struct group_opening){.site = perf_site_of_cpu(cpu, target->cgroup)});
        if (fds) {
            g_ptr_array_add(group->fds, fds);
            group->has_new_cpu = true;
        } else if (access_is_shortage(errno)) {
            return access_error_shortage(error, errno, 0);
        } else if (errno == ENODEV && !group->system_only) {
            group->lacks_cpu = true;
        } else {
            group->refusal = errno;
            g_ptr_array_set_size(group->fds, 0);
            break;
        }
    }
    return true;
}

bool attach_cpus(const struct open_target *target, const GPtrArray *groups, GError **error)
{
    for (guint i = 0; i < groups->len; i++) {
        if (!open_group(target, groups->pdata[i], error)) {
            return false;
        }
    }
    return true;
}

static bool update_cpus(struct open_target *target, GString *online)
{
    char text[SYSFS_VALUE_SIZE];
    if (!sysfs_read(text, sizeof text, "devices/system/cpu/online") ||
        g_str_equal(text, online->str)) {
        return false;
    }
    g_string_assign(online, text);
    g_autoptr(GArray) all = cpu_list_parse(text, NULL);
    g_autoptr(GArray) chosen =
        target->request->cpus ? cpu_list_parse(target->request->cpus, NULL) : NULL;
    g_array_set_size(target->cpus, 0);
    for (guint i = 0; all && i < all->len; i++) {
        if (!chosen || cpu_list_has(chosen, g_array_index(all, int, i))) {
            g_array_append_val(target->cpus, g_array_index(all, int, i));
        }
    }
    return true;
}

/* The kernel stops a CPU's events for good when it goes offline, even if it is back by the next
 * read. That shows as a time enabled that stands still. An idle cgroup's stands still too, so there
 * the sign is that the kernel has broken the group up; for that, its groups have two members at
 * least. */
static bool has_ended(const struct open_target *target, const struct group_fds *fds)
{
    return fds->is_broken || !cpu_list_has(target->cpus, fds->site.cpu) ||
           (!fds->has_run && !fds->site.is_cgroup);
}

bool attach_follow_cpus(struct open_target *target, const GPtrArray *groups, GString *online,
                        GError **error)
{
    bool has_changed = update_cpus(target, online);
    for (guint i = 0; i < groups->len; i++) {
        const struct group *group = groups->pdata[i];
        has_changed |= group->lacks_cpu;
        for (guint k = group->fds->len; !group->system_only && k-- > 0;) {
            if (has_ended(target, group_fds_at(group, k))) {
                g_ptr_array_remove_index(group->fds, k);
                has_changed = true;
            }
        }
    }
    return !has_changed || attach_cpus(target, groups, error);
}
