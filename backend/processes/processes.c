#include "backend/processes/processes.h"

#include "base/file.h"
#include "base/number.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    COMMAND_SIZE = 4096
};

static void process_free(struct process *process)
{
    g_free(process->command);
    g_free(process);
}

struct processes *processes_new(void)
{
    struct processes *processes = g_new0(struct processes, 1);
    processes->all = g_ptr_array_new_with_free_func((GDestroyNotify)process_free);
    processes->by_pid = g_hash_table_new(NULL, NULL);
    processes->user_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return processes;
}

void processes_free(struct processes *processes)
{
    g_ptr_array_unref(processes->all);
    g_hash_table_unref(processes->by_pid);
    g_hash_table_unref(processes->user_names);
    g_free(processes);
}

struct process *processes_find(const struct processes *processes, pid_t pid)
{
    return g_hash_table_lookup(processes->by_pid, GINT_TO_POINTER(pid));
}

static struct process *add_process(struct processes *processes, pid_t pid)
{
    struct process *process = g_new(struct process, 1);
    *process = (struct process){
        .key = ++processes->last_key, .pid = pid, .cpus_busy = NAN, .faults_per_second = NAN};
    g_ptr_array_add(processes->all, process);
    g_hash_table_insert(processes->by_pid, GINT_TO_POINTER(pid), process);
    return process;
}

static uint64_t faults_of(const struct task_stat *stat)
{
    return stat->minor_faults + stat->major_faults;
}

/* Without running, a process changes only when it wakes, or when its parent ends. */
static bool is_unchanged(const struct process *process, uint64_t cpu_ns)
{
    return process && process->cpu_ns == cpu_ns && process->stat.state != 'R';
}

static void visit(struct processes *processes, DIR *proc, const char *folder, double seconds)
{
    const pid_t pid = (pid_t)strtol(folder, NULL, 10);
    struct process *process = processes_find(processes, pid);
    struct task_stat stat;
    struct stat owner;
    uint64_t cpu_ns = 0;
    if (pid <= 0 || !task_read_process_clock(pid, &cpu_ns)) {
        return;
    }
    if (is_unchanged(process, cpu_ns)) {
        process->cpus_busy = process->faults_per_second = 0;
        process->scan = processes->scan;
        return;
    }
    if (!task_read_stat((struct task){.pid = pid}, &stat) ||
        fstatat(dirfd(proc), folder, &owner, 0) != 0) {
        return;
    }
    if (process && process->stat.start == stat.start && process->cpu_ns <= cpu_ns) {
        process->cpus_busy = (double)(cpu_ns - process->cpu_ns) / NS_PER_SECOND / seconds;
        process->faults_per_second =
            (double)(MAX(faults_of(&stat), faults_of(&process->stat)) - faults_of(&process->stat)) /
            seconds;
        g_clear_pointer(&process->command, g_free);
    } else {
        process = add_process(processes, pid);
    }
    process->stat = stat;
    process->user = owner.st_uid;
    process->cpu_ns = cpu_ns;
    process->scan = processes->scan;
}

static void forget_ended(struct processes *processes)
{
    for (guint i = processes->all->len; i-- > 0;) {
        const struct process *process = g_ptr_array_index(processes->all, i);
        if (process->scan != processes->scan) {
            if (processes_find(processes, process->pid) == process) {
                g_hash_table_remove(processes->by_pid, GINT_TO_POINTER(process->pid));
            }
            g_ptr_array_remove_index_fast(processes->all, i);
        }
    }
}

static void update_parents(const struct processes *processes)
{
    for (guint i = 0; i < processes->all->len; i++) {
        struct process *process = g_ptr_array_index(processes->all, i);
        const struct process *parent = processes_find(processes, process->stat.parent);
        const bool has_parent =
            parent && !task_is_dead(&parent->stat) && parent->stat.start <= process->stat.start;
        struct task_stat stat;
        if (process->stat.parent && !has_parent &&
            task_read_stat((struct task){.pid = process->pid}, &stat)) {
            process->stat.parent = stat.parent;
        }
    }
}

bool processes_scan(struct processes *processes, GError **error)
{
    DIR *proc = opendir("/proc");
    if (!proc) {
        return error_system(error, errno, "cannot list the processes in /proc");
    }
    const uint64_t now = number_now_ns();
    const double seconds = (double)(now - processes->scanned_at) / NS_PER_SECOND;
    processes->scanned_at = now;
    processes->scan++;
    for (const struct dirent *entry; (entry = readdir(proc));) {
        visit(processes, proc, entry->d_name, seconds);
    }
    closedir(proc);
    forget_ended(processes);
    update_parents(processes);
    return true;
}

const char *processes_user_name(struct processes *processes, uid_t user)
{
    char *name = g_hash_table_lookup(processes->user_names, GUINT_TO_POINTER(user));
    if (!name) {
#ifdef HWTOP_STATIC
        /* getpwuid would load the system's own libraries. */
        const struct passwd *entry = NULL;
        FILE *file = fopen("/etc/passwd", "re");
        while (file && (entry = fgetpwent(file)) && entry->pw_uid != user) {
        }
        g_clear_pointer(&file, fclose);
#else
        const struct passwd *entry = getpwuid(user);
#endif
        name = entry ? g_strdup(entry->pw_name) : g_strdup_printf("%u", user);
        g_hash_table_insert(processes->user_names, GUINT_TO_POINTER(user), name);
    }
    return name;
}

const char *process_command(struct process *process)
{
    if (!process->command) {
        char path[64], text[COMMAND_SIZE] = "";
        snprintf(path, sizeof path, "/proc/%d/cmdline", process->pid);
        file_read_small(path, text, sizeof text);
        for (size_t i = 0; i + 1 < sizeof text; i++) {
            if (!text[i]) {
                text[i] = ' ';
            }
        }
        process->command = g_strdup(g_strchomp(text));
    }
    return process->command;
}

bool process_is_alive(const struct process *process)
{
    struct task_stat stat;
    return task_read_stat((struct task){.pid = process->pid}, &stat) &&
           stat.start == process->stat.start;
}
