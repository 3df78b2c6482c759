#include "backend/sources/states/state_log.h"

#include "backend/perf/access.h"
#include "backend/perf/attach.h"
#include "backend/perf/task_log.h"
#include "backend/target/marker.h"

#include <errno.h>

#define DRAIN_PERIOD_NS (1500 * NS_PER_MS)

enum {
    RING_SIZE = 256 << 10,
    /* It holds the most that is followed for DRAIN_PERIOD_NS. So it need not be waited for, which
     * would wake hwtop at each exit. */
    BATCH_RING_SIZE = 4 << 20,
    /* The rings take one part in MEMORY_PARTS of locked memory, unless they are of the least size.
     */
    MEMORY_PARTS = 4,
    LEAST_RING_SIZE = 64 << 10,
    MAX_EVENTS = 4096,
    /* Two records to a switch. This many take about 1% of a CPU. */
    MAX_RECORDS_PER_SECOND = 100000
};

struct state_log {
    struct task_log *tasks;
    uint64_t period_start, records; /* since then, which is a second ago or the drain before that */
    uint64_t due_time;
    bool has_lost;
    state_change_visitor *visit;
    void *context;
};

/* PERF_RECORD_SWITCH, with the parts that perf_record_request asks for. */
struct logged_switch {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t time;
};

G_STATIC_ASSERT(sizeof(struct logged_switch) * MAX_RECORDS_PER_SECOND * DRAIN_PERIOD_NS /
                    NS_PER_SECOND <
                BATCH_RING_SIZE);

void state_log_free(struct state_log *log)
{
    if (log) {
        task_log_free(log->tasks);
        g_free(log);
    }
}

struct state_log *state_log_new(const struct open_target *target, const GArray *tasks,
                                bool is_read_in_batches)
{
    const uint64_t share = access_ring_memory().total / MEMORY_PARTS / g_get_num_processors();
    size_t size = is_read_in_batches && share >= BATCH_RING_SIZE ? BATCH_RING_SIZE : RING_SIZE;
    while (size > LEAST_RING_SIZE && size > share) {
        size /= 2;
    }
    struct task_log *task_log = ring_has_memory_to_spare() ? task_log_new_lasting(size) : NULL;
    if (!task_log) {
        return NULL;
    }
    struct state_log *log = g_new(struct state_log, 1);
    const bool is_waited_for = task_log->rings->rings[0].control->data_size < BATCH_RING_SIZE;
    const uint64_t now = number_now_ns();
    *log = (struct state_log){.tasks = task_log,
                              .period_start = now,
                              .due_time = is_waited_for ? TIME_NEVER : now + DRAIN_PERIOD_NS};
    task_log->inheritance = attach_inheritance(target);
    task_log->with_switches = true;
    bool is_open = (size_t)tasks->len * task_log->rings->cpus->len <=
                       MIN(MAX_EVENTS, marker_descriptor_share()) &&
                   (!is_waited_for || cpu_rings_add_to_epoll(task_log->rings, target->wake_fd));
    for (guint i = 0; is_open && i < tasks->len; i++) {
        is_open = task_log_watch(task_log, g_array_index(tasks, struct task, i).tid, false) &&
                  task_log->refusal != EACCES;
    }
    if (!is_open) {
        g_clear_pointer(&log, state_log_free);
    }
    return log;
}

static void take_record(const struct perf_event_header *header, size_t ring G_GNUC_UNUSED,
                        void *context)
{
    struct state_log *log = context;
    struct state_change change = {.kind = CHANGE_SWITCH};
    log->records++;
    log->has_lost |= header->type == PERF_RECORD_LOST;
    if (header->type == PERF_RECORD_SWITCH) {
        const struct logged_switch *logged = (const void *)header;
        change.task = (struct task){(pid_t)logged->pid, (pid_t)logged->tid};
        change.time = logged->time;
        change.state = !(header->misc & PERF_RECORD_MISC_SWITCH_OUT)        ? THREAD_RUNNING
                       : header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? THREAD_QUEUED
                                                                            : THREAD_BLOCKED;
    } else if (header->type == PERF_RECORD_FORK || header->type == PERF_RECORD_EXIT) {
        const struct perf_record record = perf_record_parse(header, &(struct sample_format){0});
        change = (struct state_change){record.kind == RECORD_OF_FORK ? CHANGE_FORK : CHANGE_EXIT,
                                       record.task, record.time, THREAD_QUEUED};
        /* A fork is logged even where the child does not inherit the log. */
        const enum inheritance inheritance = log->tasks->inheritance;
        if (change.kind == CHANGE_FORK && inheritance != INHERIT_ALL &&
            (inheritance == INHERIT_NOTHING || record.task.pid != record.parent.pid)) {
            return;
        }
    } else {
        return;
    }
    log->visit(&change, log->context);
}

bool state_log_drain(struct state_log *log, state_change_visitor *visit, void *context)
{
    if (task_log_is_full(log->tasks)) {
        return false;
    }
    log->visit = visit;
    log->context = context;
    cpu_rings_drain_raw(log->tasks->rings, take_record, log);
    const uint64_t now = number_now_ns();
    const double seconds = (double)(now - log->period_start) / NS_PER_SECOND;
    const bool is_too_fast = (double)log->records > MAX_RECORDS_PER_SECOND * MAX(seconds, 1);
    if (seconds > 1) {
        log->period_start = now;
        log->records = 0;
    }
    log->due_time = log->due_time == TIME_NEVER ? TIME_NEVER : now + DRAIN_PERIOD_NS;
    return !log->has_lost && !is_too_fast;
}

uint64_t state_log_due_time(const struct state_log *log)
{
    return log->due_time;
}
