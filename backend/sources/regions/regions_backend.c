#include "backend/sources/regions/regions_backend.h"

#include "backend/sources/regions/bells.h"
#include "backend/sources/regions/marked_threads.h"
#include "backend/target/launch.h"

#include <errno.h>

#define LEAST_SCAN_GAP_NS (200 * NS_PER_MS)

enum {
    SCAN_PARTS = 100, /* scans take at most one part in this many of the time */
    MAX_ANCESTORS = 1024,
    MAX_REQUESTS = 256 /* for one wake, so that frames go on whatever programs ask */
};

struct regions_backend {
    struct backend backend;
    uint64_t watcher;
    struct listener *listener; /* NULL until it is needed, and then with `bells` */
    struct bells *bells;
    struct marked_threads *threads;
    bool wants_regions;
    GQueue marks;    /* struct listener_request, unanswered */
    bool gave_first; /* the session has been given the first of them */
};

static bool listen_for_programs(struct regions_backend *regions)
{
    struct live *live = regions->backend.live;
    if (!regions->listener) {
        regions->listener = listener_new(regions->watcher, live->target->wake_fd);
        if (!regions->listener) {
            return false;
        }
        regions->bells = bells_new(&live->source, regions->watcher);
    }
    return true;
}

static void scan(struct regions_backend *regions)
{
    const struct live *live = regions->backend.live;
    const uint64_t start = number_now_ns();
    g_autoptr(GArray) others = live_list_processes(live);
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    if (live->target->cpus || open_target_awaits_exec(live->target) ||
        open_target_list(live->target, others, tasks)) {
        bells_scan(regions->bells, tasks);
    }
    const uint64_t now = number_now_ns();
    const bool has_work = regions->wants_regions || !bells_are_empty(regions->bells) ||
                          (live->options.seeks_marks && !live->target->launch);
    regions->backend.wake_time =
        has_work ? now + MAX((now - start) * SCAN_PARTS, LEAST_SCAN_GAP_NS) : TIME_NEVER;
}

static bool select_regions(struct backend *backend, const struct probed_plan *probed,
                           struct schema *schema, GError **error G_GNUC_UNUSED)
{
    struct regions_backend *regions = (struct regions_backend *)backend;
    const bool wanted_regions = regions->wants_regions;
    /* A thread that finds its area closed acts on the bell, so that has to be up to date. */
    if (wanted_regions && regions->listener) {
        scan(regions);
    }
    regions->wants_regions = marked_threads_select(regions->threads, probed, schema);
    if (regions->wants_regions && !listen_for_programs(regions)) {
        source_notify(&backend->live->source, NOTICE_REGION,
                      "regions cannot be counted, as hwtop has no socket: %s", g_strerror(errno));
    } else if (regions->wants_regions != wanted_regions && regions->listener) {
        bells_ring(regions->bells, regions->wants_regions);
        scan(regions);
    }
    return true;
}

static bool descends_from_target(const struct live *live, pid_t pid)
{
    const struct open_target *target = live->target;
    struct task_stat stat = {.parent = pid};
    for (int i = 0; i < MAX_ANCESTORS && stat.parent > 0; i++) {
        if (open_target_names(target, stat.parent) ||
            (target->launch && stat.parent == launch_supervisor(target->launch))) {
            return true;
        }
        if (!task_read_stat((struct task){stat.parent, stat.parent}, &stat)) {
            break;
        }
    }
    g_autoptr(GArray) orphans = live_list_processes(live);
    for (guint i = 0; i < orphans->len; i++) {
        if (g_array_index(orphans, pid_t, i) == pid) {
            return true;
        }
    }
    return false;
}

/* A program knows its thread by the id in its own PID namespace. 0 if it has no such thread. */
static pid_t find_thread(pid_t pid, pid_t inner_tid)
{
    struct task_identity identity;
    if (inner_tid > 0 && task_read_identity(inner_tid, &identity) && identity.pid == pid &&
        identity.inner_tid == inner_tid) {
        return inner_tid;
    }
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    tasks_list(g_array_append_val(pids, pid), false, tasks);
    for (guint i = 0; i < tasks->len; i++) {
        const pid_t tid = g_array_index(tasks, struct task, i).tid;
        if (task_read_identity(tid, &identity) && identity.inner_tid == inner_tid) {
            return tid;
        }
    }
    return 0;
}

static bool is_counted(const struct open_target *target, struct task task)
{
    for (guint i = 0; i < target->named->len; i++) {
        const struct task named = open_target_task(target, i)->task;
        if (named.tid ? named.tid == task.tid : named.pid == task.pid) {
            return true;
        }
    }
    return open_target_has_descendants(target);
}

static void serve(struct regions_backend *regions, const struct listener_request *request)
{
    struct live *live = regions->backend.live;
    const struct hwtop_request *message = &request->message;
    if (!descends_from_target(live, request->pid)) {
        listener_answer(request, HWTOP_NOT_THIS_PROCESS, NULL, 0);
    } else if (message->kind == HWTOP_HELLO || message->layout != HWTOP_LAYOUT) {
        bells_greet(regions->bells, request->pid);
        regions->backend.wake_time = live->target->cpus ? TIME_NEVER
                                                        : MIN(regions->backend.wake_time,
                                                              number_now_ns() + LEAST_SCAN_GAP_NS);
        listener_answer(request, HWTOP_GRANTED, NULL, 0);
    } else if (message->kind == HWTOP_MARK) {
        if (request->is_abandoned) {
            source_notify(&live->source, NOTICE_INCOMPLETE,
                          "a phase began late, as hwtop did not answer its mark in time");
        }
        g_queue_push_tail(&regions->marks, g_memdup2(request, sizeof *request));
    } else {
        const struct task task = {request->pid, find_thread(request->pid, message->tid)};
        if (task.tid && !request->is_abandoned && is_counted(live->target, task)) {
            marked_threads_add(regions->threads, request, task, bells_saw_start(regions->bells));
        } else {
            listener_answer(request, task.tid ? HWTOP_NOT_THIS_THREAD : HWTOP_NO_ANSWER, NULL, 0);
        }
    }
}

static bool wake_regions(struct backend *backend)
{
    struct regions_backend *regions = (struct regions_backend *)backend;
    struct listener_request request;
    for (int i = 0;
         i < MAX_REQUESTS && regions->listener && listener_take(regions->listener, &request); i++) {
        serve(regions, &request);
    }
    if (number_now_ns() >= backend->wake_time) {
        scan(regions);
    }
    return false;
}

static void answer_first_mark(struct regions_backend *regions)
{
    g_autofree struct listener_request *request = g_queue_pop_head(&regions->marks);
    listener_answer(request, HWTOP_GRANTED, NULL, 0);
}

const char *regions_backend_next_mark(struct backend *backend)
{
    struct regions_backend *regions = (struct regions_backend *)backend;
    if (regions->gave_first) {
        answer_first_mark(regions);
    }
    const struct listener_request *next = g_queue_peek_head(&regions->marks);
    regions->gave_first = next != NULL;
    return next ? next->message.name : NULL;
}

static void stop_listening(struct regions_backend *regions)
{
    while (regions->marks.length > 0) {
        answer_first_mark(regions);
    }
    regions->gave_first = false;
    if (regions->listener && regions->wants_regions) {
        scan(regions);
    }
    g_clear_pointer(&regions->bells, bells_free);
    g_clear_pointer(&regions->listener, listener_free);
    regions->backend.wake_time = TIME_NEVER;
}

static void finish_regions(struct backend *backend)
{
    struct regions_backend *regions = (struct regions_backend *)backend;
    marked_threads_read(regions->threads, !regions->bells || bells_check_missed(regions->bells));
    /* The source is woken no more, and what is left of the target must not wait for it. */
    if (backend->live->source.ended) {
        stop_listening(regions);
    }
}

static void free_regions(struct backend *backend)
{
    struct regions_backend *regions = (struct regions_backend *)backend;
    stop_listening(regions);
    marked_threads_free(regions->threads);
    g_free(regions);
}

struct backend *regions_backend_new(struct live *live, uint64_t watcher)
{
    static const struct backend_ops ops = {.select = select_regions,
                                           .wake = wake_regions,
                                           .finish_read = finish_regions,
                                           .free = free_regions};
    struct regions_backend *regions = g_new(struct regions_backend, 1);
    *regions = (struct regions_backend){.backend = {&ops, live, TIME_NEVER},
                                        .watcher = watcher,
                                        .threads = marked_threads_new(live)};
    if ((live->target->launch || live->options.seeks_marks) && listen_for_programs(regions) &&
        !live->target->launch) {
        scan(regions);
    }
    return &regions->backend;
}
