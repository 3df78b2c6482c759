#include "backend/sources/sample/sample_fds.h"

#include "eventdb/host/cpu_list.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    MAX_ATTEMPTS = 3
};

/* What is opened for each thread, or once for whole CPUs. */
struct cpu_event {
    struct perf_event_attr attr;
    int cpu;
    size_t ring;
};

struct opening {
    struct sample_fds *opened;
    const struct open_target *target;
    const struct rings *rings;
    GArray *slots;
};

static void add_slot(GArray *slots, const struct target *request, struct cpu_event slot)
{
    slot.attr.inherit = request->kind == TARGET_PROCESSES || request->kind == TARGET_COMMAND;
    slot.attr.enable_on_exec = request->kind == TARGET_COMMAND;
    g_array_append_val(slots, slot);
}

/* False when the event is on none of the target's CPUs. */
static bool list_slots(const struct open_target *target, const struct sample_event *event,
                       const GArray *cpus, GArray *slots)
{
    g_autofree bool *is_sampled = g_new0(bool, cpus->len);
    for (guint i = 0; i < event->encodings->len; i++) {
        const struct encoding *encoding = &g_array_index(event->encodings, struct encoding, i);
        g_autoptr(GArray) own = encoding->cpus ? cpu_list_parse(encoding->cpus, NULL) : NULL;
        for (size_t ring = 0; ring < cpus->len; ring++) {
            const int cpu = g_array_index(cpus, int, ring);
            if ((!own || cpu_list_has(own, cpu)) &&
                (!target->cpus || cpu_list_has(target->cpus, cpu))) {
                add_slot(slots, target->request, (struct cpu_event){encoding->attr, cpu, ring});
                is_sampled[ring] = true;
            }
        }
    }
    const bool has_event = slots->len > 0;
    /* What is sampled here may have been mapped on any other CPU. */
    struct cpu_event watch = {.attr = perf_dummy()};
    rings_ask_for_records(&watch.attr);
    for (; watch.ring < cpus->len; watch.ring++) {
        watch.cpu = g_array_index(cpus, int, watch.ring);
        if (!is_sampled[watch.ring]) {
            add_slot(slots, target->request, watch);
        }
    }
    return has_event;
}

/* Returns 0 or an errno value. */
static int open_slots(const struct opening *opening, struct perf_site site)
{
    for (guint i = 0; i < opening->slots->len; i++) {
        const struct cpu_event *slot = &g_array_index(opening->slots, struct cpu_event, i);
        site.cpu = slot->cpu;
        const int fd = perf_open(&slot->attr, site, -1);
        if (fd < 0) {
            return errno;
        }
        g_array_append_val(opening->opened->fds, fd);
        if (!rings_connect(opening->rings, slot->ring, fd)) {
            return errno;
        }
    }
    return 0;
}

static void close_fds(const struct sample_fds *opened)
{
    for (guint i = 0; i < opened->fds->len; i++) {
        close(g_array_index(opened->fds, int, i));
    }
    g_array_set_size(opened->fds, 0);
}

static bool open_cpus(const struct opening *opening, GError **error)
{
    const struct open_target *target = opening->target;
    const int number = open_slots(opening, perf_site_of_cpu(0, target->cgroup));
    if (access_is_shortage(number)) {
        return access_error_shortage(error, number, opening->slots->len);
    }
    return !number || error_system(error, number, "cannot sample %s", target->label);
}

static bool open_tasks(const struct opening *opening, GError **error)
{
    struct sample_fds *opened = opening->opened;
    opened->refused = 0;
    for (guint i = 0; i < opened->tasks->len; i++) {
        const struct task task = g_array_index(opened->tasks, struct task, i);
        const int number = open_slots(opening, perf_site_of_task(task.tid));
        if (access_is_shortage(number)) {
            return access_error_shortage(error, number,
                                         (size_t)opened->tasks->len * opening->slots->len);
        }
        if (number == ENOSPC) {
            return error_failed(error, "no breakpoint slot is free; count fewer breakpoints");
        }
        if ((number == EACCES || number == EPERM) &&
            !open_target_names(opening->target, task.pid)) {
            opened->refused++;
        } else if (number && number != ESRCH) {
            return access_error_task(error, task.pid, number);
        }
    }
    return true;
}

static bool is_subset(const GArray *tasks, const GArray *all)
{
    g_autoptr(GHashTable) tids = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < all->len; i++) {
        g_hash_table_add(tids, GINT_TO_POINTER(g_array_index(all, struct task, i).tid));
    }
    for (guint i = 0; i < tasks->len; i++) {
        if (!g_hash_table_contains(tids,
                                   GINT_TO_POINTER(g_array_index(tasks, struct task, i).tid))) {
            return false;
        }
    }
    return true;
}

/* A thread that is born meanwhile may or may not inherit the events, and to open them again would
 * sample it twice. So all of it is done anew, a few times at most. */
static bool open_all_tasks(const struct opening *opening, GError **error)
{
    struct sample_fds *opened = opening->opened;
    g_autoptr(GArray) now = g_array_new(false, false, sizeof(struct task));
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        if (!open_target_list(opening->target, NULL, g_array_set_size(now, 0))) {
            return access_error_shortage(error, errno, 0);
        }
        if (is_subset(now, opened->tasks)) {
            break;
        }
        close_fds(opened);
        g_array_append_vals(g_array_set_size(opened->tasks, 0), now->data, now->len);
        if (!open_tasks(opening, error)) {
            return false;
        }
    }
    return opened->fds->len > 0 ||
           error_failed(error, "cannot sample %s: it has ended", opening->target->label);
}

bool sample_fds_open(struct sample_fds *opened, const struct open_target *target,
                     const struct sample_event *event, const GArray *cpus,
                     const struct rings *rings, GError **error)
{
    *opened = (struct sample_fds){.fds = g_array_new(false, false, sizeof(int)),
                                  .tasks = g_array_new(false, false, sizeof(struct task))};
    g_autoptr(GArray) slots = g_array_new(false, false, sizeof(struct cpu_event));
    if (!list_slots(target, event, cpus, slots)) {
        return error_failed(error, "none of those CPUs has the event %s", event->name);
    }
    const struct opening opening = {opened, target, rings, slots};
    if (!(target->cpus ? open_cpus : open_all_tasks)(&opening, error)) {
        return false;
    }
    for (guint i = 0; i < opened->fds->len && target->request->kind != TARGET_COMMAND; i++) {
        ioctl(g_array_index(opened->fds, int, i), PERF_EVENT_IOC_ENABLE, 0);
    }
    return true;
}

void sample_fds_close(struct sample_fds *opened)
{
    if (opened->fds) {
        close_fds(opened);
        g_clear_pointer(&opened->fds, g_array_unref);
        g_clear_pointer(&opened->tasks, g_array_unref);
    }
}

struct sample_totals sample_fds_stop(const struct sample_fds *opened)
{
    struct sample_totals totals = {0};
    for (guint i = 0; i < opened->fds->len; i++) {
        const int fd = g_array_index(opened->fds, int, i);
        struct sample_totals values = {0}; /* in the order of the read format */
        ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
        if (read(fd, &values, sizeof values) > 0) {
            totals.events += values.events;
            totals.lost += values.lost;
        }
    }
    return totals;
}
