#include "backend/target/descendants.h"

#include "backend/perf/open.h"
#include "backend/target/tasks.h"
#include "base/number.h"

#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_MARKERS = 16, /* each takes a descriptor */
    MAX_NAMES = 8
};

struct known_process {
    pid_t pid;
    uint64_t start;
    bool is_inferred;
};

/* An event that a thread hands down to all that it creates. */
struct marker {
    int fd;
    void *page; /* without a mapping, poll always tells of a hang-up; NULL until it is needed */
};

struct descendants {
    struct launch *launch; /* or NULL, and then the other fields are used */
    GArray *known;         /* struct known_process: the target's processes at the start */
    GHashTable *ancestors; /* their ids; one of these adopts each orphan */
    uid_t user;
    uint64_t since; /* the start, in the unit of task_stat.start */
    struct marker markers[MAX_MARKERS];
    size_t marker_count;
    /* The names of the target's processes, if some thread has no marker; else NULL. */
    GHashTable *unmarked_names;
};

struct descendants *descendants_of_launch(struct launch *launch)
{
    struct descendants *descendants = g_new0(struct descendants, 1);
    descendants->launch = launch;
    return descendants;
}

static bool read_living(pid_t pid, struct task_stat *stat)
{
    return task_read_stat((struct task){pid, pid}, stat) &&
           (!task_is_dead(stat) || stat->threads > 1);
}

static void add_markers(struct descendants *descendants, const GArray *tasks, bool of_main_threads)
{
    struct perf_event_attr attr = perf_dummy();
    attr.inherit = attr.disabled = 1;
    for (guint i = 0; i < tasks->len && descendants->marker_count < MAX_MARKERS; i++) {
        const struct task task = g_array_index(tasks, struct task, i);
        /* Only an event of one CPU can be both inherited and mapped. Any CPU will do. */
        const struct perf_site site = {.task = task.tid, .cpu = sched_getcpu()};
        const int fd = (task.tid == task.pid) == of_main_threads ? perf_open(&attr, site, -1) : -1;
        if (fd >= 0) {
            descendants->markers[descendants->marker_count++].fd = fd;
        }
    }
}

static void add_ancestors(struct descendants *descendants, pid_t pid)
{
    struct task_stat stat;
    while (task_read_stat((struct task){pid, pid}, &stat) && stat.parent > 0 &&
           g_hash_table_add(descendants->ancestors, GINT_TO_POINTER(stat.parent))) {
        pid = stat.parent;
    }
}

/* hwtop may descend from its target, as with -p $$, and must not wait for itself or its children.
 */
static void drop_own_tasks(GArray *tasks)
{
    g_autoptr(GHashTable) own = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) self = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GArray) own_tasks = g_array_new(false, false, sizeof(struct task));
    g_array_append_vals(self, &(pid_t){getpid()}, 1);
    tasks_list(self, true, own_tasks);
    for (guint i = 0; i < own_tasks->len; i++) {
        g_hash_table_add(own, GINT_TO_POINTER(g_array_index(own_tasks, struct task, i).pid));
    }
    for (guint i = tasks->len; i-- > 0;) {
        if (g_hash_table_contains(own, GINT_TO_POINTER(g_array_index(tasks, struct task, i).pid))) {
            g_array_remove_index(tasks, i);
        }
    }
}

struct descendants *descendants_of_processes(const GArray *pids)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    struct descendants *descendants = g_new(struct descendants, 1);
    *descendants = (struct descendants){
        .known = g_array_new(false, false, sizeof(struct known_process)),
        .ancestors = g_hash_table_new(NULL, NULL),
        .since = ((uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec) /
                 (NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK))};
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    tasks_list(pids, true, tasks);
    drop_own_tasks(tasks);
    add_markers(descendants, tasks, true);
    add_markers(descendants, tasks, false);
    if (descendants->marker_count < tasks->len) {
        descendants->unmarked_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    }
    for (guint i = 0; i < tasks->len; i++) {
        const struct task task = g_array_index(tasks, struct task, i);
        struct task_stat stat;
        if (task.tid == task.pid && read_living(task.pid, &stat)) {
            const struct known_process known = {.pid = task.pid, .start = stat.start};
            g_array_append_val(descendants->known, known);
            if (descendants->unmarked_names) {
                g_hash_table_add(descendants->unmarked_names, g_strdup(stat.name));
            }
        }
    }
    struct task_identity identity = {0};
    for (guint i = 0; i < pids->len; i++) {
        add_ancestors(descendants, g_array_index(pids, pid_t, i));
        task_read_identity(g_array_index(pids, pid_t, i), &identity);
    }
    descendants->user = identity.real_user;
    return descendants;
}

void descendants_free(struct descendants *descendants)
{
    if (!descendants) {
        return;
    }
    for (size_t i = 0; i < descendants->marker_count; i++) {
        if (descendants->markers[i].page) {
            munmap(descendants->markers[i].page, (size_t)getpagesize());
        }
        close(descendants->markers[i].fd);
    }
    g_clear_pointer(&descendants->known, g_array_unref);
    g_clear_pointer(&descendants->ancestors, g_hash_table_unref);
    g_clear_pointer(&descendants->unmarked_names, g_hash_table_unref);
    g_free(descendants);
}

static bool has_marked(struct descendants *descendants)
{
    for (size_t i = 0; i < descendants->marker_count; i++) {
        struct marker *marker = &descendants->markers[i];
        if (!marker->page) {
            void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, marker->fd, 0);
            marker->page = page == MAP_FAILED ? NULL : page;
        }
        if (poll(&(struct pollfd){.fd = marker->fd}, 1, 0) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_living(struct known_process known)
{
    struct task_stat stat;
    return read_living(known.pid, &stat) && stat.start == known.start;
}

/* A process of the same user, begun since the start, that an ancestor of the target seems to have
 * adopted. What another ancestor than init starts itself is mostly in that ancestor's session. */
static bool seems_orphan(const struct descendants *descendants, pid_t pid)
{
    struct task_stat stat;
    struct task_identity identity;
    return read_living(pid, &stat) && stat.start >= descendants->since && pid != getpid() &&
           g_hash_table_contains(descendants->ancestors, GINT_TO_POINTER(stat.parent)) &&
           (stat.parent == 1 || getsid(pid) != getsid(stat.parent)) &&
           task_read_identity(pid, &identity) && identity.real_user == descendants->user;
}

static void find_orphans(const struct descendants *descendants, GArray *roots)
{
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    for (const char *name = NULL; processes && (name = g_dir_read_name(processes));) {
        const pid_t pid = (pid_t)strtol(name, NULL, 10);
        if (pid > 0 && seems_orphan(descendants, pid)) {
            g_array_append_val(roots, pid);
        }
    }
}

/* Where no marker vouches for an orphan, its name must: a daemon that only forks keeps it. */
static void add_namesakes(struct descendants *descendants)
{
    g_autoptr(GHashTable) names = g_steal_pointer(&descendants->unmarked_names);
    g_autoptr(GArray) orphans = g_array_new(false, false, sizeof(pid_t));
    find_orphans(descendants, orphans);
    for (guint i = 0; i < orphans->len; i++) {
        const pid_t pid = g_array_index(orphans, pid_t, i);
        struct task_stat stat;
        if (read_living(pid, &stat) && g_hash_table_contains(names, stat.name)) {
            const struct known_process known = {pid, stat.start, true};
            g_array_append_val(descendants->known, known);
        }
    }
}

bool descendants_live(struct descendants *descendants)
{
    if (descendants->launch) {
        return launch_has_descendants(descendants->launch);
    }
    if (descendants->unmarked_names) {
        add_namesakes(descendants);
    }
    GArray *known = descendants->known;
    while (known->len > 0 &&
           !is_living(g_array_index(known, struct known_process, known->len - 1))) {
        g_array_set_size(known, known->len - 1);
    }
    return known->len > 0 || has_marked(descendants);
}

/* Appends the living processes from `roots` down, but for `unnamed`, to `pids` and to `words`. */
static void name_from(const GArray *roots, pid_t unnamed, const char *prefix, GArray *pids,
                      GString *words)
{
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    tasks_list(roots, true, tasks);
    for (guint i = 0; i < tasks->len; i++) {
        const struct task task = g_array_index(tasks, struct task, i);
        struct task_stat stat;
        if (task.tid == task.pid && task.pid != unnamed && read_living(task.pid, &stat)) {
            if (pids->len < MAX_NAMES) {
                g_string_append_printf(words, "%s%s%s %d", words->len ? ", " : "", prefix,
                                       stat.name, task.pid);
            }
            g_array_append_val(pids, task.pid);
        }
    }
}

char *descendants_name(struct descendants *descendants, GArray *pids)
{
    GString *words = g_string_new(NULL);
    g_autoptr(GArray) roots = g_array_new(false, false, sizeof(pid_t));
    if (descendants->launch) {
        const pid_t supervisor = launch_supervisor(descendants->launch);
        g_array_append_val(roots, supervisor);
        name_from(roots, supervisor, "", pids, words);
    } else {
        g_autoptr(GArray) inferred = g_array_new(false, false, sizeof(pid_t));
        for (guint i = 0; i < descendants->known->len; i++) {
            const struct known_process known =
                g_array_index(descendants->known, struct known_process, i);
            g_array_append_vals(known.is_inferred ? inferred : roots, &known.pid, is_living(known));
        }
        if (has_marked(descendants)) {
            find_orphans(descendants, inferred);
        }
        name_from(roots, getpid(), "", pids, words);
        name_from(inferred, getpid(), "probably ", pids, words);
    }
    if (pids->len > MAX_NAMES) {
        g_string_append_printf(words, " and %u more", pids->len - MAX_NAMES);
    } else if (pids->len == 0) {
        g_array_append_vals(pids, &(pid_t){0}, 1);
        g_string_append(words, "hwtop cannot tell which");
    }
    return g_string_free(words, false);
}
