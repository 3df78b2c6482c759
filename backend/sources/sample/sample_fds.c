#include "backend/sources/sample/sample_fds.h"

#include "backend/target/cpu_list.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    MAX_ATTEMPTS = 3
};

/* What is opened for each thread, or once for whole CPUs. */
struct slot {
    struct perf_event_attr attr;
    int cpu;
    size_t ring;
};

struct opening {
    struct feeds *feeds;
    const struct subject *subject;
    const struct rings *rings;
    GArray *slots;
};

static void add_slot(GArray *slots, const struct target *target, struct slot slot)
{
    slot.attr.inherit = target->kind == TARGET_PROCESSES || target->kind == TARGET_COMMAND;
    slot.attr.enable_on_exec = target->kind == TARGET_COMMAND;
    g_array_append_val(slots, slot);
}

/* False when the event is on none of the target's CPUs. */
static bool list_slots(const struct subject *subject, const struct trigger *trigger,
                       const GArray *cpus, GArray *slots)
{
    g_autofree bool *is_sampled = g_new0(bool, cpus->len);
    for (guint i = 0; i < trigger->encodings->len; i++) {
        const struct encoding *encoding = &g_array_index(trigger->encodings, struct encoding, i);
        g_autoptr(GArray) own = encoding->cpus ? cpu_list_parse(encoding->cpus, NULL) : NULL;
        for (size_t ring = 0; ring < cpus->len; ring++) {
            const int cpu = g_array_index(cpus, int, ring);
            if ((!own || cpu_list_has(own, cpu)) &&
                (!subject->cpus || cpu_list_has(subject->cpus, cpu))) {
                add_slot(slots, subject->target, (struct slot){encoding->attr, cpu, ring});
                is_sampled[ring] = true;
            }
        }
    }
    const bool has_event = slots->len > 0;
    /* What is sampled here may have been mapped on any other CPU. */
    struct slot watch = {.attr = perf_dummy()};
    rings_ask_for_records(&watch.attr);
    for (; watch.ring < cpus->len; watch.ring++) {
        watch.cpu = g_array_index(cpus, int, watch.ring);
        if (!is_sampled[watch.ring]) {
            add_slot(slots, subject->target, watch);
        }
    }
    return has_event;
}

/* Returns 0 or an errno value. */
static int open_slots(const struct opening *opening, struct perf_site site)
{
    for (guint i = 0; i < opening->slots->len; i++) {
        const struct slot *slot = &g_array_index(opening->slots, struct slot, i);
        site.cpu = slot->cpu;
        const int fd = perf_open(&slot->attr, site, -1);
        if (fd < 0) {
            return errno;
        }
        g_array_append_val(opening->feeds->fds, fd);
        if (!rings_connect(opening->rings, slot->ring, fd)) {
            return errno;
        }
    }
    return 0;
}

static void close_fds(const struct feeds *feeds)
{
    for (guint i = 0; i < feeds->fds->len; i++) {
        close(g_array_index(feeds->fds, int, i));
    }
    g_array_set_size(feeds->fds, 0);
}

static bool open_cpus(const struct opening *opening, GError **error)
{
    const struct subject *subject = opening->subject;
    const int number = open_slots(opening, perf_site_of_cpu(0, subject->cgroup));
    if (access_is_shortage(number)) {
        return access_error_shortage(error, number, opening->slots->len);
    }
    return !number || error_system(error, number, "cannot sample %s", subject->label);
}

static bool open_tasks(const struct opening *opening, GError **error)
{
    struct feeds *feeds = opening->feeds;
    feeds->refused = 0;
    for (guint i = 0; i < feeds->tasks->len; i++) {
        const struct task task = g_array_index(feeds->tasks, struct task, i);
        const int number = open_slots(opening, perf_site_of_task(task.tid));
        if (access_is_shortage(number)) {
            return access_error_shortage(error, number,
                                         (size_t)feeds->tasks->len * opening->slots->len);
        }
        if (number == ENOSPC) {
            return error_failed(error, "no breakpoint slot is free; count fewer breakpoints");
        }
        if ((number == EACCES || number == EPERM) && !subject_names(opening->subject, task.pid)) {
            feeds->refused++;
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
    struct feeds *feeds = opening->feeds;
    g_autoptr(GArray) now = g_array_new(false, false, sizeof(struct task));
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        if (!subject_list(opening->subject, NULL, g_array_set_size(now, 0))) {
            return access_error_shortage(error, errno, 0);
        }
        if (is_subset(now, feeds->tasks)) {
            break;
        }
        close_fds(feeds);
        g_array_append_vals(g_array_set_size(feeds->tasks, 0), now->data, now->len);
        if (!open_tasks(opening, error)) {
            return false;
        }
    }
    return feeds->fds->len > 0 ||
           error_failed(error, "cannot sample %s: it has ended", opening->subject->label);
}

bool feeds_open(struct feeds *feeds, const struct subject *subject, const struct trigger *trigger,
                const GArray *cpus, const struct rings *rings, GError **error)
{
    *feeds = (struct feeds){.fds = g_array_new(false, false, sizeof(int)),
                            .tasks = g_array_new(false, false, sizeof(struct task))};
    g_autoptr(GArray) slots = g_array_new(false, false, sizeof(struct slot));
    if (!list_slots(subject, trigger, cpus, slots)) {
        return error_failed(error, "none of those CPUs has the event %s", trigger->name);
    }
    const struct opening opening = {feeds, subject, rings, slots};
    if (!(subject->cpus ? open_cpus : open_all_tasks)(&opening, error)) {
        return false;
    }
    for (guint i = 0; i < feeds->fds->len && subject->target->kind != TARGET_COMMAND; i++) {
        ioctl(g_array_index(feeds->fds, int, i), PERF_EVENT_IOC_ENABLE, 0);
    }
    return true;
}

void feeds_close(struct feeds *feeds)
{
    if (feeds->fds) {
        close_fds(feeds);
        g_clear_pointer(&feeds->fds, g_array_unref);
        g_clear_pointer(&feeds->tasks, g_array_unref);
    }
}

struct feed_totals feeds_stop(const struct feeds *feeds)
{
    struct feed_totals totals = {0};
    for (guint i = 0; i < feeds->fds->len; i++) {
        const int fd = g_array_index(feeds->fds, int, i);
        struct feed_totals values = {0}; /* in the order of the read format */
        ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
        if (read(fd, &values, sizeof values) > 0) {
            totals.events += values.events;
            totals.lost += values.lost;
        }
    }
    return totals;
}
