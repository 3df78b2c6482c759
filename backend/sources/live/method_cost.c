#include "backend/sources/live/method_cost.h"

#include "base/file.h"

#include <string.h>
#include <unistd.h>

/* These are rounded from `make bench`, for a selection of four events. What is paid once is spread
 * over a short watch, or over a recording. */
#define WATCH_SECONDS 5.0
#define RECORDING_SECONDS 60.0
#define OPEN_THREAD_NS 30e3
#define READ_THREAD_NS 1.5e3
#define PERF_SWITCH_NS 2e3
#define PERF_BIRTH_NS 300e3
#define BPF_LOAD_NS 25e6
#define BPF_SWITCH_NS 100.0
/* Each second, in a build on one CPU. */
#define BIRTHS_OF_BUILD 10.0

enum {
    THREADS_READ = 8,
    STAT_LIMIT = 16 << 20
};

static double seconds_since(uint64_t start)
{
    /* A start is busier than what follows it. */
    return MAX((double)number_excess(tasks_start_of_now(), start) / (double)sysconf(_SC_CLK_TCK),
               1);
}

static bool has_waited_for_children(const struct open_target *target)
{
    for (size_t i = 0; i < target->named->len; i++) {
        struct task_stat stat;
        if (task_read_stat(open_target_task(target, i)->task, &stat) &&
            stat.reaped_minor_faults > 0) {
            return true;
        }
    }
    return false;
}

/* Linux counts no births for a process, so one that may be a build is taken for one. */
static double guess_births(const struct open_target *target, size_t found_processes)
{
    const bool may_be_build = target->request->kind == TARGET_COMMAND ||
                              found_processes > target->named->len ||
                              has_waited_for_children(target);
    return may_be_build && open_target_has_descendants(target) ? BIRTHS_OF_BUILD : 0;
}

struct target_load method_cost_read_load(const struct open_target *target, bool with_descendants,
                                         bool is_recorded)
{
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    for (size_t i = 0; i < target->named->len; i++) {
        g_array_append_val(pids, open_target_task(target, i)->task.pid);
    }
    tasks_list(pids, with_descendants, tasks);
    size_t processes = 0;
    for (guint i = 0; i < tasks->len; i++) {
        const struct task task = g_array_index(tasks, struct task, i);
        processes += task.pid == task.tid;
    }
    struct target_load load = {.threads = tasks->len,
                               .births = is_recorded ? guess_births(target, processes) : 0,
                               .seconds = is_recorded ? RECORDING_SECONDS : WATCH_SECONDS};
    const size_t count = MIN(load.threads, (size_t)THREADS_READ);
    for (size_t i = 0; i < count; i++) {
        const struct task task =
            g_array_index(tasks, struct task, (2 * i + 1) * load.threads / (2 * count));
        struct task_stat stat;
        struct task_schedule schedule;
        if (task_read_stat(task, &stat) && task_read_schedule(task, &schedule)) {
            load.switches += (double)schedule.switches / seconds_since(stat.start) *
                             (double)load.threads / (double)count;
        }
    }
    return load;
}

double method_cost_read_machine_switches(void)
{
    static const char key[] = "\nctxt ";
    g_autofree char *text = file_read("/proc/stat", STAT_LIMIT, &(size_t){0}, NULL);
    const char *line = text ? strstr(text, key) : NULL;
    return line ? g_ascii_strtod(line + strlen(key), NULL) / seconds_since(0) : 0;
}

double method_cost_of_perf_event(struct target_load load)
{
    return (double)load.threads * (OPEN_THREAD_NS / load.seconds + READ_THREAD_NS) +
           load.switches * PERF_SWITCH_NS + load.births * PERF_BIRTH_NS;
}

double method_cost_of_bpf(struct target_load load, double machine_switches)
{
    return BPF_LOAD_NS / load.seconds + machine_switches * BPF_SWITCH_NS;
}
