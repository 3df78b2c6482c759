#include "backend/target/open_target.h"

#include "backend/perf/access.h"
#include "backend/session/source.h"
#include "backend/target/cgroup.h"
#include "backend/target/cpu_list.h"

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

static void watch_end(struct subject *subject, struct named *named)
{
    const struct task task = named->task;
    /* The descriptor of a main thread says nothing until the whole process ends. */
    if (task.tid != task.pid) {
        named->pidfd = (int)syscall(SYS_pidfd_open, task.tid ? task.tid : task.pid,
                                    task.tid ? PIDFD_OF_THREAD : 0);
    }
    subject->needs_polling |=
        named->pidfd < 0 || epoll_ctl(subject->wake_fd, EPOLL_CTL_ADD, named->pidfd,
                                      &(struct epoll_event){.events = EPOLLIN}) != 0;
}

static bool is_named(const struct subject *subject, struct task task)
{
    for (size_t i = 0; i < subject->named->len; i++) {
        const struct task known = subject_named(subject, i)->task;
        if (known.pid == task.pid && known.tid == task.tid) {
            return true;
        }
    }
    return false;
}

static bool add_named(struct subject *subject, pid_t id, struct source *source, GError **error)
{
    const bool is_thread = subject->target->kind == TARGET_THREADS;
    struct named named = {.pidfd = -1, .folder = -1};
    if (!task_read_identity(id, &named.identity)) {
        return access_is_shortage(errno) ? access_error_shortage(error, errno, 0)
                                         : access_error_task(error, id, ESRCH);
    }
    named.task = (struct task){named.identity.pid, is_thread ? id : 0};
    if (source && !is_thread && id != named.task.pid) {
        source_notify(source, "%d is a thread, so its process %d is counted; -t %d counts it alone",
                      id, named.task.pid, id);
    }
    if (is_named(subject, named.task)) {
        return true;
    }
    struct task_stat stat = {0};
    if (!read_if_alive(named.task, &stat) && !subject->launch) {
        return error_failed(error, "%s %d has already ended", is_thread ? "thread" : "process", id);
    }
    named.start = stat.start;
    watch_end(subject, &named);
    if (!is_thread) {
        g_autofree char *path = g_strdup_printf("/proc/%d/task", named.task.pid);
        named.folder = open(path, O_PATH | O_CLOEXEC);
    }
    g_array_append_val(subject->named, named);
    if (!subject->label) {
        g_autofree char *name = subject->launch ? g_path_get_basename(subject->target->command[0])
                                                : g_strdup(stat.name);
        subject->label = g_strdup_printf("%s %d", name, is_thread ? id : named.task.pid);
    }
    return true;
}

static bool find_cpus(struct subject *subject, GError **error)
{
    const struct target *target = subject->target;
    subject->label = target->cgroup ? g_strconcat("cgroup ", target->cgroup, NULL)
                     : target->cpus ? g_strconcat("CPU ", target->cpus, NULL)
                                    : g_strdup("all CPUs");
    return (subject->cpus = cpu_list_choose(target->cpus, error)) != NULL &&
           (!target->cgroup || (subject->cgroup = cgroup_open(target->cgroup, error)) >= 0);
}

static bool find(struct subject *subject, bool capture_output, struct source *source,
                 GError **error)
{
    const struct target *target = subject->target;
    if (subject->wake_fd < 0) {
        return access_error_shortage(error, errno, 0);
    }
    if ((target->kind == TARGET_CPUS || target->kind == TARGET_CGROUP) &&
        !find_cpus(subject, error)) {
        return false;
    }
    if (target->command) {
        subject->launch = launch_new(target->command, capture_output, error);
        return subject->launch && add_named(subject, launch_pid(subject->launch), source, error);
    }
    for (size_t i = 0; i < target->id_count; i++) {
        if (!add_named(subject, target->ids[i], source, error)) {
            return false;
        }
    }
    if (subject->named->len > 1) {
        g_autofree char *first = subject->label;
        subject->label = g_strdup_printf("%s and %u more", first, subject->named->len - 1);
    }
    return true;
}

static void close_named(const struct subject *subject, struct named *named)
{
    if (named->pidfd >= 0) {
        epoll_ctl(subject->wake_fd, EPOLL_CTL_DEL, named->pidfd, NULL);
        close(named->pidfd);
    }
    if (named->folder >= 0) {
        close(named->folder);
    }
    named->pidfd = named->folder = -1;
}

struct subject *subject_new(const struct target *target, bool capture_output, struct source *source,
                            GError **error)
{
    struct subject *subject = g_new(struct subject, 1);
    *subject = (struct subject){.target = target,
                                .named = g_array_new(false, false, sizeof(struct named)),
                                .cgroup = -1,
                                .wake_fd = epoll_create1(EPOLL_CLOEXEC)};
    if (!find(subject, capture_output, source, error)) {
        subject_free(subject);
        return NULL;
    }
    return subject;
}

void subject_free(struct subject *subject)
{
    if (!subject) {
        return;
    }
    for (size_t i = 0; i < subject->named->len; i++) {
        close_named(subject, subject_named(subject, i));
    }
    if (subject->cgroup >= 0) {
        close(subject->cgroup);
    }
    if (subject->wake_fd >= 0) {
        close(subject->wake_fd);
    }
    launch_free(subject->launch);
    g_clear_pointer(&subject->cpus, g_array_unref);
    g_array_unref(subject->named);
    g_free(subject->label);
    g_free(subject);
}

bool subject_names(const struct subject *subject, pid_t pid)
{
    for (size_t i = 0; i < subject->named->len; i++) {
        if (subject_named(subject, i)->task.pid == pid && !subject_named(subject, i)->has_ended) {
            return true;
        }
    }
    return false;
}

static bool is_over(const struct subject *subject, const struct named *named)
{
    if (subject->launch) {
        return launch_ended(subject->launch, false, NULL);
    }
    if (named->pidfd >= 0) {
        return poll(&(struct pollfd){.fd = named->pidfd, .events = POLLIN}, 1, 0) > 0;
    }
    struct task_stat stat;
    errno = 0;
    return read_if_alive(named->task, &stat) ? stat.start != named->start
                                             : !access_is_shortage(errno);
}

bool subject_check_end(struct subject *subject)
{
    bool all_ended = subject->named->len > 0;
    for (size_t i = 0; i < subject->named->len; i++) {
        struct named *named = subject_named(subject, i);
        if (!named->has_ended && is_over(subject, named)) {
            named->has_ended = true;
            close_named(subject, named);
        }
        all_ended &= named->has_ended;
    }
    return all_ended;
}

bool subject_list(const struct subject *subject, const GArray *others, GArray *tasks)
{
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    errno = 0;
    for (size_t i = 0; i < subject->named->len; i++) {
        const struct named *named = subject_named(subject, i);
        if (task_is_same(named->task, named->start)) {
            g_array_append_vals(named->task.tid ? tasks : pids,
                                named->task.tid ? (const void *)&named->task : &named->task.pid, 1);
        } else if (access_is_shortage(errno)) {
            return false;
        }
    }
    if (others && subject->target->kind != TARGET_THREADS) {
        g_array_append_vals(pids, others->data, others->len);
    }
    return tasks_list(pids, subject_has_descendants(subject), tasks);
}

unsigned subject_thread_count(const struct subject *subject)
{
    unsigned count = 0;
    for (size_t i = 0; !subject->cpus && i < subject->named->len; i++) {
        const struct named *named = subject_named(subject, i);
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

uint64_t subject_clock_advance(struct subject *subject)
{
    uint64_t advance = 0;
    for (size_t i = 0; i < subject->named->len; i++) {
        struct named *named = subject_named(subject, i);
        const uint64_t before = named->clock;
        if (subject->cpus || named->task.tid || (named->has_ended && !subject->launch) ||
            !task_read_process_clock(named->task.pid, &named->clock)) {
            return UINT64_MAX;
        }
        advance += named->clock - before;
    }
    return subject->named->len > 0 ? advance : UINT64_MAX;
}

pid_t subject_find_transformed(const struct subject *subject)
{
    for (size_t i = 0; i < subject->named->len; i++) {
        const struct named *named = subject_named(subject, i);
        struct task_identity now;
        if (task_read_identity(named->task.pid, &now) &&
            (now.user != named->identity.user || now.group != named->identity.group ||
             now.capabilities & ~named->identity.capabilities)) {
            return named->task.pid;
        }
    }
    return 0;
}
