#include "backend/target/descendants.h"

#include "backend/target/marker.h"

#include <errno.h>
#include <unistd.h>

enum {
    MAX_NAMES = 8
};

struct known_process {
    pid_t pid;
    uint64_t start;
    bool is_inferred;
};

struct descendants {
    struct launch *launch; /* or NULL, and then the other fields are used */
    GArray *known;         /* struct known_process: those at the start, and noted ones */
    guint known_limit;     /* at this length, those that have ended are taken out */
    GArray *ancestors;     /* theirs (pid_t); one of these adopts each orphan */
    uid_t user;
    pid_t session;
    /* In the unit of task_stat.start: the start, and since when an orphan may not be noted. */
    uint64_t since, unnoted_since;
    GArray *markers;   /* the descriptors (int) of those that may still have copies */
    bool has_unmarked; /* some thread has none, and the search at the end is yet to come */
    bool knows_all;    /* see descendants_add_known */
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

static void close_marker(void *fd)
{
    close(*(int *)fd);
}

static void add_markers(struct descendants *descendants, const GArray *tasks, bool of_main_threads)
{
    const size_t most = marker_descriptor_share();
    for (guint i = 0; i < tasks->len; i++) {
        const struct task task = g_array_index(tasks, struct task, i);
        if ((task.tid == task.pid) != of_main_threads) {
            continue;
        }
        errno = EMFILE;
        const int fd = descendants->markers->len < most ? marker_open_for_copies(task.tid) : -1;
        descendants->has_unmarked |= fd < 0 && errno != ESRCH;
        g_array_append_vals(descendants->markers, &fd, fd >= 0);
    }
}

static void add_ancestors(const struct descendants *descendants, pid_t pid, GHashTable *added)
{
    struct task_stat stat;
    while (task_read_stat((struct task){pid, pid}, &stat) && stat.parent > 0 &&
           g_hash_table_add(added, GINT_TO_POINTER(stat.parent))) {
        pid = stat.parent;
        g_array_append_val(descendants->ancestors, pid);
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
    const uint64_t now = tasks_start_of_now();
    struct descendants *descendants = g_new(struct descendants, 1);
    *descendants =
        (struct descendants){.known = g_array_new(false, false, sizeof(struct known_process)),
                             .ancestors = g_array_new(false, false, sizeof(pid_t)),
                             .since = now,
                             .unnoted_since = now,

                             .markers = g_array_new(false, false, sizeof(int))};
    g_array_set_clear_func(descendants->markers, close_marker);
    struct task_identity identity = {0};
    g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < pids->len; i++) {
        add_ancestors(descendants, g_array_index(pids, pid_t, i), added);
        task_read_identity(g_array_index(pids, pid_t, i), &identity);
        descendants->session = getsid(g_array_index(pids, pid_t, i));
    }
    descendants->user = identity.real_user;
    return descendants;
}

static bool is_living(struct known_process known)
{
    struct task_stat stat;
    return read_living(known.pid, &stat) && stat.start == known.start;
}

static void add_known(struct descendants *descendants, const GArray *tasks)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < tasks->len; i++) {
        g_hash_table_add(listed, GINT_TO_POINTER(g_array_index(tasks, struct task, i).pid));
    }
    for (guint i = descendants->known->len; i-- > 0;) {
        const struct known_process known =
            g_array_index(descendants->known, struct known_process, i);
        if ((known.is_inferred && descendants->knows_all) ||
            g_hash_table_contains(listed, GINT_TO_POINTER(known.pid))) {
            g_array_remove_index(descendants->known, i);
        }
    }
    for (guint i = 0; i < tasks->len; i++) {
        const struct task task = g_array_index(tasks, struct task, i);
        struct task_stat stat;
        if (task.tid == task.pid && read_living(task.pid, &stat)) {
            const struct known_process known = {.pid = task.pid, .start = stat.start};
            g_array_append_val(descendants->known, known);
        }
    }
}

void descendants_mark(struct descendants *descendants, const GArray *pids)
{
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    tasks_list(pids, true, tasks);
    drop_own_tasks(tasks);
    add_markers(descendants, tasks, true);
    add_markers(descendants, tasks, false);
    add_known(descendants, tasks);
}

void descendants_add_known(struct descendants *descendants, const GArray *pids, bool are_all)
{
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    for (guint i = 0; i < pids->len; i++) {
        const pid_t pid = g_array_index(pids, pid_t, i);
        const struct task main_thread = {pid, pid};
        g_array_append_val(tasks, main_thread);
    }
    drop_own_tasks(tasks);
    descendants->knows_all = are_all;
    descendants->has_unmarked &= !are_all;
    add_known(descendants, tasks);
}

void descendants_free(struct descendants *descendants)
{
    if (!descendants) {
        return;
    }
    g_clear_pointer(&descendants->markers, g_array_unref);
    g_clear_pointer(&descendants->known, g_array_unref);
    g_clear_pointer(&descendants->ancestors, g_array_unref);
    g_free(descendants);
}

static bool has_marked(const struct descendants *descendants)
{
    GArray *markers = descendants->markers;
    while (markers->len > 0 && !marker_has_copies(g_array_index(markers, int, markers->len - 1))) {
        g_array_set_size(markers, markers->len - 1);
    }
    return markers->len > 0;
}

void descendants_note(struct descendants *descendants, pid_t pid, const struct task_stat *stat)
{
    GArray *known = descendants->known;
    if (!descendants->has_unmarked || pid == getpid() || stat->parent == getpid()) {
        return;
    }
    if (known->len >= descendants->known_limit) {
        for (guint i = known->len; i-- > 0;) {
            if (!is_living(g_array_index(known, struct known_process, i))) {
                g_array_remove_index_fast(known, i);
            }
        }
        descendants->known_limit = 2 * known->len;
    }
    g_array_append_vals(known, &(struct known_process){pid, stat->start, true}, 1);
}

/* Whether a child of an ancestor is of the same user, or of any if that is root, has begun since
 * that time, and seems adopted. What another ancestor than init starts itself is mostly in that
 * ancestor's session. */
static bool seems_orphan(const struct descendants *descendants, pid_t pid, uint64_t since)
{
    struct task_stat stat;
    struct task_identity identity;
    return task_read_stat((struct task){pid, pid}, &stat) && stat.start >= since &&
           pid != getpid() && (stat.parent == 1 || getsid(pid) != getsid(stat.parent)) &&
           task_read_identity(pid, &identity) &&
           (descendants->user == 0 || identity.real_user == descendants->user);
}

static void find_orphans(const struct descendants *descendants, uint64_t since, GArray *roots)
{
    g_autoptr(GArray) children = g_array_new(false, false, sizeof(pid_t));
    tasks_list_children(descendants->ancestors, children);
    for (guint i = 0; i < children->len; i++) {
        const pid_t pid = g_array_index(children, pid_t, i);
        if (seems_orphan(descendants, pid, since)) {
            g_array_append_val(roots, pid);
        }
    }
}

void descendants_list_adopted(const struct descendants *descendants, GArray *pids)
{
    find_orphans(descendants, descendants->unnoted_since, pids);
}

bool descendants_has_adopted_beyond(const struct descendants *descendants, const GArray *pids)
{
    g_autoptr(GHashTable) all = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < pids->len; i++) {
        g_hash_table_add(all, GINT_TO_POINTER(g_array_index(pids, pid_t, i)));
    }
    g_autoptr(GArray) orphans = g_array_new(false, false, sizeof(pid_t));
    find_orphans(descendants, descendants->since, orphans);
    for (guint i = 0; i < orphans->len; i++) {
        if (!g_hash_table_contains(all, GINT_TO_POINTER(g_array_index(orphans, pid_t, i)))) {
            return true;
        }
    }
    return false;
}

void descendants_pass_over_older(struct descendants *descendants, uint64_t start)
{
    descendants->unnoted_since = start;
}

uint64_t descendants_reaped_by_ancestors(const struct descendants *descendants)
{
    uint64_t faults = 0;
    for (guint i = 0; i < descendants->ancestors->len; i++) {
        const pid_t pid = g_array_index(descendants->ancestors, pid_t, i);
        struct task_stat stat;
        /* One in the target's own session is a shell or its like, which waits for its own. */
        if ((pid == 1 || getsid(pid) != descendants->session) &&
            task_read_stat((struct task){pid, pid}, &stat)) {
            faults += stat.reaped_minor_faults;
        }
    }
    return faults;
}

static void note_adopted(struct descendants *descendants)
{
    g_autoptr(GArray) orphans = g_array_new(false, false, sizeof(pid_t));
    descendants_list_adopted(descendants, orphans);
    for (guint i = 0; i < orphans->len; i++) {
        const pid_t pid = g_array_index(orphans, pid_t, i);
        struct task_stat stat;
        if (read_living(pid, &stat)) {
            descendants_note(descendants, pid, &stat);
        }
    }
}

bool descendants_live(struct descendants *descendants)
{
    if (descendants->launch) {
        return launch_has_descendants(descendants->launch);
    }
    if (descendants->has_unmarked) {
        note_adopted(descendants);
        descendants->has_unmarked = false;
    }
    GArray *known = descendants->known;
    while (known->len > 0 &&
           !is_living(g_array_index(known, struct known_process, known->len - 1))) {
        g_array_set_size(known, known->len - 1);
    }
    return known->len > 0 || has_marked(descendants);
}

/* Appends the living processes from `roots` down that are not in `passed` to that, to `pids` and
 * to `words`. */
static void name_from(const GArray *roots, GHashTable *passed, const char *prefix, GArray *pids,
                      GString *words)
{
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    tasks_list(roots, true, tasks);
    for (guint i = 0; i < tasks->len; i++) {
        const struct task task = g_array_index(tasks, struct task, i);
        struct task_stat stat;
        if (task.tid == task.pid && read_living(task.pid, &stat) &&
            g_hash_table_add(passed, GINT_TO_POINTER(task.pid))) {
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
    g_autoptr(GHashTable) passed = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) roots = g_array_new(false, false, sizeof(pid_t));
    if (descendants->launch) {
        const pid_t supervisor = launch_supervisor(descendants->launch);
        g_array_append_val(roots, supervisor);
        g_hash_table_add(passed, GINT_TO_POINTER(supervisor));
        name_from(roots, passed, "", pids, words);
    } else {
        g_autoptr(GArray) inferred = g_array_new(false, false, sizeof(pid_t));
        for (guint i = 0; i < descendants->known->len; i++) {
            const struct known_process known =
                g_array_index(descendants->known, struct known_process, i);
            g_array_append_vals(known.is_inferred ? inferred : roots, &known.pid, is_living(known));
        }
        /* A process leaves the log with its main thread, and may outlive that. */
        if (has_marked(descendants) && (!descendants->knows_all || roots->len == 0)) {
            find_orphans(descendants, descendants->since, inferred);
        }
        g_hash_table_add(passed, GINT_TO_POINTER(getpid()));
        name_from(roots, passed, "", pids, words);
        name_from(inferred, passed, "probably ", pids, words);
    }
    if (pids->len > MAX_NAMES) {
        g_string_append_printf(words, " and %u more", pids->len - MAX_NAMES);
    } else if (pids->len == 0) {
        g_array_append_vals(pids, &(pid_t){0}, 1);
        g_string_append(words, "hwtop cannot tell which");
    }
    return g_string_free(words, false);
}
