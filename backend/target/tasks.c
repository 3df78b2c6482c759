#include "backend/target/tasks.h"

#include "base/file.h"
#include "base/number.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    EXITING_FLAG = 0x4,            /* PF_EXITING */
    KERNEL_THREAD_FLAG = 0x200000, /* PF_KTHREAD */
    PATH_SIZE = 64,
    TEXT_SIZE = 4096,
    STATUS_LIMIT = 1 << 20
};

static const char *path_of(char path[PATH_SIZE], struct task task, const char *file)
{
    if (task.tid) {
        snprintf(path, PATH_SIZE, "/proc/%d/task/%d/%s", task.pid, task.tid, file);
    } else {
        snprintf(path, PATH_SIZE, "/proc/%d/%s", task.pid, file);
    }
    return path;
}

static bool read_text(struct task task, const char *file, char text[TEXT_SIZE])
{
    char path[PATH_SIZE];
    return file_read_small(path_of(path, task, file), text, TEXT_SIZE);
}

/* It lists each of the user's groups before most other fields, so it has no small bound. */
static char *read_status(struct task task)
{
    char path[PATH_SIZE];
    return file_read(path_of(path, task, "status"), STATUS_LIMIT, &(size_t){0}, NULL);
}

int task_open_file(struct task task, const char *file)
{
    char path[PATH_SIZE];
    return open(path_of(path, task, file), O_RDONLY | O_CLOEXEC);
}

static uint64_t clock_tick_ns(void)
{
    return NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
}

bool task_read_stat(struct task task, struct task_stat *stat)
{
    /* Numbered as in proc(5). */
    enum {
        PARENT = 4,
        FLAGS = 9,
        MINOR,
        REAPED_MINOR,
        MAJOR,
        REAPED_MAJOR,
        USER,
        SYSTEM,
        REAPED_USER,
        REAPED_SYSTEM,
        THREADS = 20,
        START = 22,
        RESIDENT = 24,
        STACK_START = 28,
        IGNORED_SIGNALS = 33
    };
    char text[TEXT_SIZE];
    if (!read_text(task, "stat", text)) {
        return false;
    }
    const char *name = strchr(text, '(');
    char *rest = strrchr(text, ')');
    if (!name || !rest || strlen(rest) < sizeof ") R") {
        return false;
    }
    *rest = '\0';
    g_strlcpy(stat->name, name + 1, sizeof stat->name);
    stat->state = rest[2];
    rest += strlen(") R");
    uint64_t fields[IGNORED_SIGNALS + 1] = {0};
    for (int i = PARENT; i <= IGNORED_SIGNALS; i++) {
        fields[i] = strtoull(rest, &rest, 10);
    }
    stat->parent = (pid_t)fields[PARENT];
    stat->threads = (unsigned)fields[THREADS];
    stat->is_kernel = fields[FLAGS] & KERNEL_THREAD_FLAG;
    stat->is_exiting = fields[FLAGS] & EXITING_FLAG;
    stat->ignores_children = fields[IGNORED_SIGNALS] & 1U << (SIGCHLD - 1);
    stat->resident_pages = fields[RESIDENT];
    stat->start = fields[START];
    stat->stack_start = fields[STACK_START];
    stat->minor_faults = fields[MINOR];
    stat->major_faults = fields[MAJOR];
    stat->reaped_minor_faults = fields[REAPED_MINOR];
    stat->reaped_major_faults = fields[REAPED_MAJOR];
    const uint64_t tick_ns = clock_tick_ns();
    stat->user_ns = fields[USER] * tick_ns;
    stat->system_ns = fields[SYSTEM] * tick_ns;
    stat->reaped_ns = (fields[REAPED_USER] + fields[REAPED_SYSTEM]) * tick_ns;
    stat->reaped_system_ns = fields[REAPED_SYSTEM] * tick_ns;
    return stat->threads > 0; /* a task that is being reaped shows zeroes */
}

uint64_t tasks_start_of(uint64_t boot_ns)
{
    return boot_ns / clock_tick_ns();
}

uint64_t tasks_start_of_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return tasks_start_of((uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec);
}

uint64_t task_system_ns(const struct task_stat *stat, uint64_t run_ns, uint64_t last_run_ns,
                        uint64_t last_system_ns)
{
    /* What the rounding has cut off is shared out like the rest. */
    const uint64_t known_ns = stat->user_ns + stat->system_ns;
    const uint64_t system_ns =
        known_ns ? (uint64_t)((double)run_ns * (double)stat->system_ns / (double)known_ns) : 0;
    return CLAMP(system_ns, last_system_ns, last_system_ns + number_excess(run_ns, last_run_ns));
}

bool task_is_gone(pid_t id)
{
    return getpgid(id) < 0 && errno == ESRCH;
}

bool task_is_same(struct task task, uint64_t start)
{
    struct task_stat stat;
    task.tid = task.tid ? task.tid : task.pid; /* cheaper than the sums of a whole process */
    return task_read_stat(task, &stat) && stat.start == start;
}

/* What follows the colon on the line that starts with `key`, which starts with a line end. */
static const char *field(const char *text, const char *key)
{
    const char *line = strstr(text, key);
    const char *colon = line ? strchr(line, ':') : NULL;
    return colon ? colon + 1 : "";
}

bool tasks_show_migrations(void)
{
    static int shown = -1;
    if (shown < 0) {
        shown = access("/proc/self/sched", R_OK) == 0;
    }
    return shown;
}

bool task_parse_sched(const char *text, struct task_schedule *schedule)
{
    /* The thread's name, which may hold anything, ends before the last "#threads". */
    const char *body = g_strrstr_len(text, 2L * TASK_NAME_SIZE, "#threads");
    if (!body) {
        return false;
    }
    char *fraction = NULL;
    schedule->run_ns = strtoull(field(body, "\nse.sum_exec_runtime"), &fraction, 10) * NS_PER_MS;
    schedule->run_ns += *fraction == '.' ? strtoull(fraction + 1, NULL, 10) : 0;
    schedule->migrations = strtoull(field(fraction, "\nse.nr_migrations"), NULL, 10);
    schedule->switches = strtoull(field(fraction, "\nnr_switches"), NULL, 10);
    return true;
}

struct task_schedstat task_parse_schedstat(const char *text)
{
    char *rest = NULL;
    struct task_schedstat sums = {.run_ns = strtoull(text, &rest, 10)};
    sums.queue_ns = strtoull(rest, &rest, 10);
    sums.arrivals = strtoull(rest, NULL, 10);
    return sums;
}

bool task_read_schedstat(struct task thread, struct task_schedstat *sums)
{
    char text[TEXT_SIZE];
    if (!read_text(thread, "schedstat", text)) {
        return false;
    }
    *sums = task_parse_schedstat(text);
    return true;
}

bool task_read_switches(struct task thread, struct task_switches *switches)
{
    g_autofree char *text = read_status(thread);
    if (!text) {
        return false;
    }
    switches->voluntary = strtoull(field(text, "\nvoluntary_ctxt_switches"), NULL, 10);
    switches->all =
        switches->voluntary + strtoull(field(text, "\nnonvoluntary_ctxt_switches"), NULL, 10);
    return true;
}

bool task_read_schedule(struct task thread, struct task_schedule *schedule)
{
    *schedule = (struct task_schedule){0};
    if (tasks_show_migrations()) {
        char text[TEXT_SIZE];
        return read_text(thread, "sched", text) && task_parse_sched(text, schedule);
    }
    struct task_schedstat sums = {0};
    struct task_switches switches;
    task_read_schedstat(thread, &sums);
    if (!task_read_switches(thread, &switches)) {
        return false;
    }
    *schedule = (struct task_schedule){.run_ns = sums.run_ns, .switches = switches.all};
    return true;
}

bool task_read_io(struct task task, struct task_io *io)
{
    char text[TEXT_SIZE];
    if (!read_text(task, "io", text)) {
        return false;
    }
    *io = (struct task_io){strtoull(field(text, "\nread_bytes"), NULL, 10),
                           strtoull(field(text, "\nwrite_bytes"), NULL, 10)};
    return true;
}

bool task_read_memory(struct task thread, struct task_memory *memory)
{
    g_autofree char *text = read_status(thread);
    if (!text) {
        return false;
    }
    *memory = (struct task_memory){strtoull(field(text, "\nVmRSS"), NULL, 10) << 10,
                                   strtoull(field(text, "\nVmHWM"), NULL, 10) << 10,
                                   strtoull(field(text, "\nVmPin"), NULL, 10) << 10};
    return memory->peak > 0;
}

bool task_read_identity(pid_t tid, struct task_identity *identity)
{
    g_autofree char *text = read_status((struct task){.pid = tid});
    if (!text) {
        return false;
    }
    char *effective = NULL;
    identity->pid = (pid_t)strtol(field(text, "\nTgid"), NULL, 10);
    identity->inner_pid = identity->pid;
    for (const char *level = field(text, "\nNStgid"); *level == '\t'; level = effective) {
        identity->inner_pid = (pid_t)strtol(level + 1, &effective, 10);
    }
    identity->inner_tid = tid;
    for (const char *level = field(text, "\nNSpid"); *level == '\t'; level = effective) {
        identity->inner_tid = (pid_t)strtol(level + 1, &effective, 10);
    }
    identity->real_user = (uid_t)strtoul(field(text, "\nUid"), &effective, 10);
    identity->user = strtoull(effective, NULL, 10);
    (void)strtoul(field(text, "\nGid"), &effective, 10);
    identity->group = strtoull(effective, NULL, 10);
    identity->capabilities = strtoull(field(text, "\nCapPrm"), NULL, 16);
    return identity->pid > 0;
}

bool task_read_process_clock(pid_t pid, uint64_t *nanoseconds)
{
    /* What clock_getcpuclockid gives, without its system call. */
    const clockid_t clock = (clockid_t)(~(unsigned)pid << 3 | 2);
    struct timespec time;
    if (clock_gettime(clock, &time) != 0) {
        return false;
    }
    *nanoseconds = (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
    return true;
}

/* Appends the numbers that name a folder's entries. */
static bool list_ids(const char *path, GArray *ids)
{
    DIR *folder = opendir(path);
    if (!folder) {
        return errno != EMFILE && errno != ENFILE;
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0) {
            g_array_append_val(ids, id);
        }
    }
    closedir(folder);
    return true;
}

static void append_children(struct task thread, GArray *pids)
{
    enum {
        MAX_SIZE = 32 << 20
    };
    char path[PATH_SIZE];
    size_t size = 0;
    g_autofree char *text = file_read(path_of(path, thread, "children"), MAX_SIZE, &size, NULL);
    for (char *rest = text; rest;) {
        const pid_t child = (pid_t)strtol(rest, &rest, 10);
        if (child <= 0) {
            break;
        }
        g_array_append_val(pids, child);
    }
}

/* For a kernel without CONFIG_PROC_CHILDREN: each parent's children, from all of /proc.
 * NULL for any other. */
static GHashTable *map_children(void)
{
    if (access("/proc/thread-self/children", R_OK) == 0) {
        return NULL;
    }
    GHashTable *map = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(pid_t));
    list_ids("/proc", all);
    for (guint i = 0; i < all->len; i++) {
        const pid_t pid = g_array_index(all, pid_t, i);
        struct task_stat stat;
        if (task_read_stat((struct task){pid, pid}, &stat)) {
            GArray *children = g_hash_table_lookup(map, GINT_TO_POINTER(stat.parent));
            if (!children) {
                children = g_array_new(false, false, sizeof(pid_t));
                g_hash_table_insert(map, GINT_TO_POINTER(stat.parent), children);
            }
            g_array_append_val(children, pid);
        }
    }
    return map;
}

static void append_mapped(GHashTable *map, pid_t parent, GArray *pids)
{
    const GArray *children = map ? g_hash_table_lookup(map, GINT_TO_POINTER(parent)) : NULL;
    if (children) {
        g_array_append_vals(pids, children->data, children->len);
    }
}

bool tasks_list(const GArray *pids, bool descendants, GArray *tasks)
{
    g_autoptr(GHashTable) map = descendants ? map_children() : NULL;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) queue = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GArray) tids = g_array_new(false, false, sizeof(pid_t));
    g_array_append_vals(queue, pids->data, pids->len);
    for (guint next = 0; next < queue->len; next++) {
        struct task task = {.pid = g_array_index(queue, pid_t, next)};
        char path[PATH_SIZE];
        if (!g_hash_table_add(seen, GINT_TO_POINTER(task.pid))) {
            continue;
        }
        if (!list_ids(path_of(path, task, "task"), g_array_set_size(tids, 0))) {
            return false;
        }
        for (guint i = 0; i < tids->len; i++) {
            task.tid = g_array_index(tids, pid_t, i);
            g_array_append_val(tasks, task);
            if (descendants && !map) {
                append_children(task, queue);
            }
        }
        append_mapped(map, task.pid, queue);
    }
    return true;
}

void tasks_list_children(const GArray *pids, GArray *children)
{
    g_autoptr(GHashTable) map = map_children();
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    tasks_list(pids, false, tasks);
    for (guint i = 0; i < tasks->len; i++) {
        const struct task task = g_array_index(tasks, struct task, i);
        if (!map) {
            append_children(task, children);
        } else if (task.tid == task.pid) {
            append_mapped(map, task.pid, children);
        }
    }
}

struct fork_watch fork_watch_open(void)
{
    struct fork_watch watch = {.fd = open("/proc/sys/kernel/ns_last_pid", O_RDONLY | O_CLOEXEC)};
    fork_watch_check(&watch);
    return watch;
}

void fork_watch_close(struct fork_watch *watch)
{
    if (watch->fd >= 0) {
        close(watch->fd);
    }
}

bool fork_watch_check(struct fork_watch *watch)
{
    char text[PATH_SIZE] = "";
    const bool is_read = watch->fd >= 0 && pread(watch->fd, text, sizeof text - 1, 0) > 0;
    const pid_t now = (pid_t)strtol(text, NULL, 10);
    if (is_read && now == watch->last) {
        return false;
    }
    *watch = (struct fork_watch){watch->fd, now, {watch->last, watch->earlier[0]}};
    return true;
}
