#include "backend/target/open_target.h"

#include "backend/perf/access.h"
#include "backend/session/source.h"
#include "backend/target/cgroup.h"
#include "eventdb/host/cpu_list.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PIDFD_OF_THREAD O_EXCL /* PIDFD_THREAD, from Linux 6.9 */

static bool read_if_alive(struct task task, struct task_stat *stat)
{
    /* A process outlives its main thread. That thread's file is the cheaper one to read. */
    return task_read_stat((struct task){task.pid, task.tid ? task.tid : task.pid}, stat) &&
           (!task_is_dead(stat) || (!task.tid && stat->threads > 1));
}

static void watch_end(struct open_target *target, struct target_task *named)
{
    const struct task task = named->task;
    /* The descriptor of a main thread says nothing until the whole process ends. That is late for a
     * thread that the user named, and right for a command. */
    if (!task.tid || target->launch) {
        named->pidfd = (int)syscall(SYS_pidfd_open, task.pid, 0);
    } else if (task.tid != task.pid) {
        named->pidfd = (int)syscall(SYS_pidfd_open, task.tid, PIDFD_OF_THREAD);
    }
    target->needs_polling |=
        named->pidfd < 0 || epoll_ctl(target->wake_fd, EPOLL_CTL_ADD, named->pidfd,
                                      &(struct epoll_event){.events = EPOLLIN}) != 0;
}

static bool is_named(const struct open_target *target, struct task task)
{
    for (size_t i = 0; i < target->named->len; i++) {
        const struct task known = open_target_task(target, i)->task;
        if (known.pid == task.pid && known.tid == task.tid) {
            return true;
        }
    }
    return false;
}

/* `name` is that of the first task that is named. */
static void set_label(struct open_target *target, const char *name)
{
    const struct task first = open_target_task(target, 0)->task;
    GString *label = g_string_new(name);
    g_string_append_printf(label, " %d", first.tid ? first.tid : first.pid);
    if (target->named->len > 1) {
        g_string_append_printf(label, " and %u more", target->named->len - 1);
    }
    g_free(target->label);
    target->label = g_string_free(label, false);
}

void open_target_relabel(struct open_target *target)
{
    if (target->launch || target->named->len == 0) {
        return;
    }
    /* The main thread's file is cheap, where the process's adds up all of its threads. */
    const struct target_task *first = open_target_task(target, 0);
    const struct task thread = {first->task.pid,
                                first->task.tid ? first->task.tid : first->task.pid};
    struct task_stat stat;
    if (task_read_stat(thread, &stat) && stat.start == first->start) {
        set_label(target, stat.name);
    }
}

static bool add_named(struct open_target *target, pid_t id, struct source *source, GError **error)
{
    const bool is_thread = target->request->kind == TARGET_THREADS;
    struct target_task named = {.pidfd = -1, .folder = -1};
    if (!task_read_identity(id, &named.identity)) {
        return access_is_shortage(errno) ? access_error_shortage(error, errno, 0)
                                         : access_error_task(error, id, ESRCH);
    }
    named.task = (struct task){named.identity.pid, is_thread ? id : 0};
    if (source && !is_thread && id != named.task.pid) {
        source_notify(source, NOTICE_TARGET,
                      "%d is a thread, so its process %d is counted; -t %d counts it alone", id,
                      named.task.pid, id);
    }
    if (is_named(target, named.task)) {
        return true;
    }
    struct task_stat stat = {0};
    if (!read_if_alive(named.task, &stat) && !target->launch) {
        return error_failed(error, "%s %d has already ended", is_thread ? "thread" : "process", id);
    }
    named.start = stat.start;
    watch_end(target, &named);
    if (!is_thread) {
        g_autofree char *path = g_strdup_printf("/proc/%d/task", named.task.pid);
        named.folder = open(path, O_PATH | O_CLOEXEC);
    }
    g_array_append_val(target->named, named);
    if (target->launch) {
        g_autofree char *name = g_path_get_basename(target->request->command[0]);
        set_label(target, name);
    } else if (target->named->len == 1) {
        set_label(target, stat.name);
    }
    return true;
}

/* A thread that ends meanwhile is passed over. */
static bool add_threads_of(struct open_target *target, pid_t id, GError **error)
{
    struct task_identity identity;
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    if (task_read_identity(id, &identity) &&
        !tasks_list(g_array_append_val(pids, identity.pid), false, tasks)) {
        return access_error_shortage(error, errno, 0);
    }
    for (guint i = 0; i < tasks->len; i++) {
        const struct task task = g_array_index(tasks, struct task, i);
        g_autoptr(GError) cause = NULL;
        struct task_stat stat;
        errno = 0;
        if (!add_named(target, task.tid, NULL, &cause) &&
            (access_is_shortage(errno) || read_if_alive(task, &stat))) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
    }
    return (tasks->len > 0 && open_target_names(target, identity.pid)) ||
           add_named(target, id, NULL, error);
}

static bool find_cpus(struct open_target *target, GError **error)
{
    const struct target *request = target->request;
    target->label = request->cgroup ? g_strconcat("cgroup ", request->cgroup, NULL)
                    : request->cpus ? g_strconcat("CPU ", request->cpus, NULL)
                                    : g_strdup("all CPUs");
    return (target->cpus = cpu_list_choose(request->cpus, error)) != NULL &&
           (!request->cgroup || (target->cgroup = cgroup_open(request->cgroup, error)) >= 0);
}

static bool find(struct open_target *target, bool capture_output, struct source *source,
                 GError **error)
{
    const struct target *request = target->request;
    if (request->no_inherit &&
        (request->kind == TARGET_PROCESSES || request->kind == TARGET_COMMAND)) {
        target->as_threads = *request;
        target->as_threads.kind = TARGET_THREADS;
        target->request = &target->as_threads;
    }
    if (target->wake_fd < 0) {
        return access_error_shortage(error, errno, 0);
    }
    if ((request->kind == TARGET_CPUS || request->kind == TARGET_CGROUP) &&
        !find_cpus(target, error)) {
        return false;
    }
    if (request->command) {
        target->launch = launch_new(request->command, capture_output, error);
        return target->launch && add_named(target, launch_pid(target->launch), source, error);
    }
    for (size_t i = 0; i < request->id_count; i++) {
        if (!(request == target->request ? add_named(target, request->ids[i], source, error)
                                         : add_threads_of(target, request->ids[i], error))) {
            return false;
        }
    }
    open_target_relabel(target);
    return true;
}

static GArray *list_named(const struct open_target *target)
{
    GArray *pids = g_array_new(false, false, sizeof(pid_t));
    for (size_t i = 0; i < target->named->len; i++) {
        g_array_append_val(pids, open_target_task(target, i)->task.pid);
    }
    return pids;
}

static struct descendants *watch_descendants(const struct open_target *target)
{
    g_autoptr(GArray) pids = list_named(target);
    return target->launch ? descendants_of_launch(target->launch) : descendants_of_processes(pids);
}

void open_target_mark_descendants(const struct open_target *target, const GArray *known)
{
    if (target->descendants && !target->launch) {
        g_autoptr(GArray) named = list_named(target);
        descendants_mark(target->descendants, known ? known : named);
    }
}

static void close_named(const struct open_target *target, struct target_task *named)
{
    if (named->pidfd >= 0) {
        epoll_ctl(target->wake_fd, EPOLL_CTL_DEL, named->pidfd, NULL);
        close(named->pidfd);
    }
    if (named->folder >= 0) {
        close(named->folder);
    }
    named->pidfd = named->folder = -1;
}

struct open_target *open_target_new(const struct target *request, bool capture_output,
                                    struct source *source, GError **error)
{
    struct open_target *target = g_new(struct open_target, 1);
    *target = (struct open_target){.request = request,
                                   .named = g_array_new(false, false, sizeof(struct target_task)),
                                   .remaining = g_array_new(false, false, sizeof(pid_t)),
                                   .cgroup = -1,
                                   .wake_fd = epoll_create1(EPOLL_CLOEXEC)};
    if (!find(target, capture_output, source, error)) {
        open_target_free(target);
        return NULL;
    }
    if (source && !target->cpus && open_target_has_descendants(target)) {
        target->descendants = watch_descendants(target);
    }
    return target;
}

void open_target_free(struct open_target *target)
{
    if (!target) {
        return;
    }
    for (size_t i = 0; i < target->named->len; i++) {
        close_named(target, open_target_task(target, i));
    }
    if (target->cgroup >= 0) {
        close(target->cgroup);
    }
    if (target->wake_fd >= 0) {
        close(target->wake_fd);
    }
    descendants_free(target->descendants);
    g_array_unref(target->remaining);
    launch_free(target->launch);
    g_clear_pointer(&target->cpus, g_array_unref);
    g_array_unref(target->named);
    g_free(target->label);
    g_free(target);
}

bool open_target_names(const struct open_target *target, pid_t pid)
{
    for (size_t i = 0; i < target->named->len; i++) {
        if (open_target_task(target, i)->task.pid == pid &&
            !open_target_task(target, i)->has_ended) {
            return true;
        }
    }
    return false;
}

static bool is_over(const struct open_target *target, const struct target_task *named)
{
    const bool has_exited =
        named->pidfd >= 0 && poll(&(struct pollfd){.fd = named->pidfd, .events = POLLIN}, 1, 0) > 0;
    if (target->launch && (has_exited || named->pidfd < 0)) {
        return launch_ended(target->launch, has_exited, NULL);
    }
    if (named->pidfd >= 0) {
        return has_exited;
    }
    struct task_stat stat;
    errno = 0;
    return read_if_alive(named->task, &stat) ? stat.start != named->start
                                             : !access_is_shortage(errno);
}

bool open_target_check_end(struct open_target *target)
{
    bool all_ended = target->named->len > 0;
    for (size_t i = 0; i < target->named->len; i++) {
        struct target_task *named = open_target_task(target, i);
        if (!named->has_ended && is_over(target, named)) {
            named->has_ended = true;
            close_named(target, named);
        }
        all_ended &= named->has_ended;
    }
    return all_ended;
}

bool open_target_check_remaining(struct open_target *target, bool still_counted,
                                 struct source *source)
{
    static const char reason[] = "the target had descendants when it ended";
    if (!target->descendants || !descendants_live(target->descendants)) {
        if (still_counted && target->remaining->len > 0) {
            source_add_notice(
                source, notice_new(NOTICE_TARGET, reason,
                                   g_strdup_printf("%s was counted until its last descendant ended",
                                                   target->label)));
        }
        g_array_set_size(target->remaining, 0);
        return false;
    }
    if (target->remaining->len == 0) {
        g_autofree char *names = descendants_name(target->descendants, target->remaining);
        char *text = g_strdup_printf(
            still_counted ? "%s has ended; counting goes on while its descendants live: %s"
                          : "%s has ended, and counting with it, but its descendants live on: %s",
            target->label, names);
        source_add_notice(
            source, notice_new(still_counted ? NOTICE_TARGET : NOTICE_INCOMPLETE, reason, text));
    }
    target->needs_polling = true;
    return true;
}

/* The supervisor is listed for the sake of its children. It has one thread. */
static void drop_supervisor(GArray *tasks, pid_t supervisor)
{
    for (guint i = 0; i < tasks->len; i++) {
        if (g_array_index(tasks, struct task, i).pid == supervisor) {
            g_array_remove_index(tasks, i);
            return;
        }
    }
}

bool open_target_list(const struct open_target *target, const GArray *others, GArray *tasks)
{
    if (task_table_read(target->table)) {
        for (guint i = 0; i < target->table->entries->len; i++) {
            g_array_append_val(tasks,
                               g_array_index(target->table->entries, struct task_entry, i).task);
        }
        return true;
    }
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    errno = 0;
    for (size_t i = 0; i < target->named->len; i++) {
        const struct target_task *named = open_target_task(target, i);
        if (task_is_same(named->task, named->start)) {
            g_array_append_vals(named->task.tid ? tasks : pids,
                                named->task.tid ? (const void *)&named->task : &named->task.pid, 1);
        } else if (access_is_shortage(errno)) {
            return false;
        }
    }
    if (others && target->request->kind != TARGET_THREADS) {
        g_array_append_vals(pids, others->data, others->len);
    }
    const pid_t supervisor = target->launch ? launch_supervisor(target->launch) : 0;
    g_array_append_vals(pids, &supervisor, supervisor && open_target_has_descendants(target));
    const bool is_listed = tasks_list(pids, open_target_has_descendants(target), tasks);
    drop_supervisor(tasks, supervisor);
    return is_listed;
}

unsigned open_target_thread_count(const struct open_target *target)
{
    unsigned count = 0;
    for (size_t i = 0; !target->cpus && i < target->named->len; i++) {
        const struct target_task *named = open_target_task(target, i);
        struct stat folder;
        if (named->task.tid) {
            count += !named->has_ended;
        } else if (named->folder >= 0 && fstat(named->folder, &folder) == 0 &&
                   folder.st_nlink > 2) {
            count += (unsigned)folder.st_nlink - 2;
        }
    }
    return count;
}

uint64_t open_target_clock_advance(struct open_target *target)
{
    uint64_t advance = 0;
    for (size_t i = 0; i < target->named->len; i++) {
        struct target_task *named = open_target_task(target, i);
        const uint64_t before = named->clock;
        if (target->cpus || named->task.tid || (named->has_ended && !target->launch) ||
            !task_read_process_clock(named->task.pid, &named->clock)) {
            return UINT64_MAX;
        }
        advance += named->clock - before;
    }
    return target->named->len > 0 ? advance : UINT64_MAX;
}

pid_t open_target_find_setuid(const struct open_target *target)
{
    for (size_t i = 0; i < target->named->len; i++) {
        const struct target_task *named = open_target_task(target, i);
        struct task_identity now;
        if (task_read_identity(named->task.pid, &now) &&
            (now.user != named->identity.user || now.group != named->identity.group ||
             now.capabilities & ~named->identity.capabilities)) {
            return named->task.pid;
        }
    }
    return 0;
}
