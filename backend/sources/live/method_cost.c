#include "backend/sources/live/method_cost.h"

#include "base/file.h"

#include <string.h>
#include <unistd.h>

/* These are rounded from `make bench`, for a selection of four events. What is paid once is spread
 * over a short watch. */
#define WATCH_SECONDS 5.0
#define OPEN_THREAD_NS 30e3
#define READ_THREAD_NS 1.5e3
#define PERF_SWITCH_NS 2e3
#define BPF_LOAD_NS 25e6
#define BPF_SWITCH_NS 100.0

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

struct target_load method_cost_read_load(const struct open_target *target, bool with_descendants)
{
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    for (size_t i = 0; i < target->named->len; i++) {
        g_array_append_val(pids, open_target_task(target, i)->task.pid);
    }
    tasks_list(pids, with_descendants, tasks);
    struct target_load load = {.threads = tasks->len};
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
    return (double)load.threads * (OPEN_THREAD_NS / WATCH_SECONDS + READ_THREAD_NS) +
           load.switches * PERF_SWITCH_NS;
}

double method_cost_of_bpf(double machine_switches)
{
    return BPF_LOAD_NS / WATCH_SECONDS + machine_switches * BPF_SWITCH_NS;
}
