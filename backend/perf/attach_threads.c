/* A thread that is created during the attach may have inherited all of the groups, some or none,
 * and the kernel does not say which.
 *
 * So the groups are first opened on each thread that /proc lists. These threads are the roots: all
 * later ones descend from them. If no other thread has turned up afterwards, that is all. If one
 * has, the attach starts over and also logs every fork. A thread is then judged by the time at
 * which it, or its ancestor, was forked from a root:
 *
 *   before the root's groups were opened   it has none, and becomes a root itself
 *   after that                             it has all of them
 *   meanwhile                              the root's groups are closed, which takes them from
 *                                          its descendants too, and opened again */
#include "backend/perf/attach.h"

#include "backend/perf/access.h"
#include "backend/perf/task_log.h"
#include "base/number.h"

#include <errno.h>

/* A thread that has taken this much CPU time has surely left any clone call that it was in. */
#define CLONE_NS (NS_PER_MS / 4)
/* How long to wait for that. */
#define CLONE_WAIT_NS (40 * NS_PER_MS)
#define FIRST_REOPEN_DELAY_NS NS_PER_MS
/* How long to go on with the fork log, beyond the first pass over the threads. */
#define TIME_LIMIT_NS (3 * NS_PER_SECOND)
#define REPLACEMENT_TIME_LIMIT_NS (20 * NS_PER_MS)

enum {
    LOG_RING_SIZE = 256 << 10,
    PAUSE_US = 200,
    MAX_ATTEMPTS = 4
};

enum inherited {
    INHERITED_NONE,
    INHERITED_UNKNOWN,
    INHERITED_ALL
};

struct logged_fork {
    pid_t parent;  /* the thread that called clone or fork */
    uint64_t time; /* near the end of that call */
};

struct root {
    struct task task;
    uint64_t start;
    uint64_t opening, opened; /* `opening` is TIME_NEVER for a thread that could not be opened */
    /* Its forks after this time pass on all groups. It is TIME_NEVER while the root may be in a
     * clone call that began before `opened`. */
    uint64_t sure_after;
    uint64_t run_ns;  /* its CPU time when it was opened */
    pid_t last_child; /* in the log */
    /* How long a child of unknown state is given to end before the root is opened again. It grows
     * with each try, so that a steady stream of short-lived children is outlasted. */
    uint64_t reopen_delay_ns;
    GPtrArray *fds; /* by group; NULL for a refused one */
};

struct attach {
    const struct attach_request *request;
    struct group_opening opening;
    GHashTable *roots;    /* by tid */
    GArray *tasks;        /* the last listing */
    struct task_log *log; /* or NULL */
    GHashTable *forks;    /* struct logged_fork from that log, by the new thread's id */
    struct task newest;   /* the last of those that is a thread, and no process; or zeroes */
    bool log_has_gaps;
    /* A listed thread could not be opened, or may have been in a clone call. Its child may then be
     * missing though no new id has been given out. */
    bool must_list_again;
    pid_t denied; /* a descendant that this user may not watch, or 0 */
};

static void free_root(void *element)
{
    struct root *root = element;
    g_ptr_array_unref(root->fds);
    g_free(root);
}

static struct root *find_root(const struct attach *attach, pid_t tid)
{
    return g_hash_table_lookup(attach->roots, GINT_TO_POINTER(tid));
}

static bool may_be_in_clone(const struct task_stat *stat)
{
    return stat->state == 'R' || stat->state == 'D';
}

static bool fail_for_shortage(const struct attach *attach, int number, GError **error)
{
    const GPtrArray *groups = attach->request->groups;
    size_t members = 0;
    for (guint i = 0; i < groups->len; i++) {
        members += ((const struct group *)groups->pdata[i])->members->len;
    }
    return access_error_shortage(error, number, members * attach->tasks->len);
}

/* Returns 0, or the errno of a failure that is not one group's alone. */
static int open_groups_on(struct attach *attach, struct root *root)
{
    const GPtrArray *groups = attach->request->groups;
    attach->opening.site = perf_site_of_task(root->task.tid);
    for (guint i = 0; i < groups->len; i++) {
        struct group *group = groups->pdata[i];
        struct group_fds *fds = group->refusal ? NULL : group_fds_open(group, attach->opening);
        if (!fds && !group->refusal) {
            if (errno == ESRCH || errno == EACCES || access_is_shortage(errno)) {
                return errno;
            }
            group->refusal = errno;
        }
        g_ptr_array_add(root->fds, fds);
    }
    return 0;
}

static bool open_root(struct attach *attach, struct root *root, GError **error)
{
    g_ptr_array_set_size(root->fds, 0);
    root->opening = number_now_ns();
    const int failure = open_groups_on(attach, root);
    root->opened = root->sure_after = number_now_ns();
    if (failure) {
        g_ptr_array_set_size(root->fds, 0);
        root->opening = TIME_NEVER;
        attach->must_list_again = true;
        if (failure == EACCES && open_target_names(attach->request->target, root->task.pid)) {
            return access_error_task(error, root->task.pid, failure);
        }
        attach->denied = failure == EACCES ? root->task.pid : attach->denied;
        return !access_is_shortage(failure) || fail_for_shortage(attach, failure, error);
    }
    struct task_stat stat;
    struct task_schedule schedule;
    if (task_read_stat(root->task, &stat)) {
        root->start = stat.start;
        if (attach->opening.start != START_NOW || !may_be_in_clone(&stat)) {
            /* It may have left such a call only just now. */
            root->sure_after = number_now_ns();
            return true;
        }
    }
    root->run_ns = task_read_schedule(root->task, &schedule) ? schedule.run_ns : 0;
    root->sure_after = TIME_NEVER;
    attach->must_list_again = true;
    return true;
}

static void take_record(const struct perf_record *record, int cpu G_GNUC_UNUSED, void *context)
{
    struct attach *attach = context;
    attach->log_has_gaps |= record->kind == RECORD_OF_LOSS;
    if (record->kind != RECORD_OF_FORK) {
        return;
    }
    /* A root that has inherited the log has it twice, and each copy gives a fork its own time. The
     * second would pass for a later fork. */
    struct root *root = find_root(attach, record->parent.tid);
    if (root && root->last_child == record->task.tid) {
        return;
    }
    if (root) {
        root->last_child = record->task.tid;
    }
    if (record->task.pid == record->parent.pid) {
        attach->newest = record->task;
    }
    const struct logged_fork logged = {record->parent.tid, record->time};
    g_hash_table_insert(attach->forks, GINT_TO_POINTER(record->task.tid),
                        g_memdup2(&logged, sizeof logged));
    /* A fork that is logged after the opening ends the one clone call that may have begun before
     * it. */
    if (root && logged.time > root->opened) {
        root->sure_after = MIN(root->sure_after, logged.time);
    }
}

static bool add_root(struct attach *attach, struct task task, GError **error)
{
    struct root *root = g_new(struct root, 1);
    *root = (struct root){.task = task,
                          .reopen_delay_ns = FIRST_REOPEN_DELAY_NS,
                          .fds = g_ptr_array_new_with_free_func((GDestroyNotify)group_fds_free)};
    g_hash_table_insert(attach->roots, GINT_TO_POINTER(task.tid), root);
    if (attach->log && !attach->log_has_gaps) {
        attach->log_has_gaps = !task_log_watch(attach->log, task.tid, false);
        cpu_rings_drain(attach->log->rings, take_record, attach);
    }
    return open_root(attach, root, error);
}

/* Whether every root has left any clone call that it was in when it was opened. The child of such a
 * call may have none of the groups, and does not show in /proc yet. */
static bool clones_have_ended(const struct attach *attach)
{
    bool have_ended = true;
    GHashTableIter each;
    g_hash_table_iter_init(&each, attach->roots);
    for (void *element; g_hash_table_iter_next(&each, NULL, &element);) {
        struct root *root = element;
        struct task_stat stat;
        struct task_schedule schedule;
        if (root->sure_after != TIME_NEVER) {
            continue;
        }
        if (!task_read_stat(root->task, &stat) || !may_be_in_clone(&stat) ||
            !task_read_schedule(root->task, &schedule) ||
            schedule.run_ns > root->run_ns + CLONE_NS) {
            root->sure_after = number_now_ns();
        } else {
            have_ended &= number_now_ns() > root->opened + CLONE_WAIT_NS;
        }
    }
    return have_ended;
}

/* Follows a thread's ancestors up to a root, which it gives as *origin. */
static enum inherited find_inherited(const struct attach *attach, pid_t tid, struct root **origin)
{
    /* An ancestor that was forked after its child is another thread with a reused id. */
    uint64_t child_time = TIME_NEVER;
    for (const struct logged_fork *logged;
         (logged = g_hash_table_lookup(attach->forks, GINT_TO_POINTER(tid))) &&
         logged->time < child_time;
         tid = logged->parent, child_time = logged->time) {
        *origin = find_root(attach, logged->parent);
        if (*origin) {
            return logged->time < (*origin)->opening      ? INHERITED_NONE
                   : logged->time > (*origin)->sure_after ? INHERITED_ALL
                                                          : INHERITED_UNKNOWN;
        }
    }
    return INHERITED_NONE;
}

/* A thread shows in /proc just before its fork is logged. So it may have been made a root although
 * it has inherited the groups, and would be counted twice. */
static gboolean is_false_root(void *tid, void *root, void *context)
{
    struct root *origin = NULL;
    return ((struct root *)root)->opening != TIME_NEVER &&
           find_inherited(context, GPOINTER_TO_INT(tid), &origin) != INHERITED_NONE;
}

static bool list_threads(struct attach *attach, GError **error)
{
    const guint known = attach->tasks->len;
    if (open_target_list(attach->request->target, attach->request->others,
                         g_array_set_size(attach->tasks, 0))) {
        return true;
    }
    const int cause = errno;
    g_array_set_size(attach->tasks, known);
    return fail_for_shortage(attach, cause, error);
}

/* Deals with each listed thread, and clears *is_done unless all had the groups already. */
static bool cover_listed(struct attach *attach, bool *is_done, GError **error)
{
    for (guint i = 0; i < attach->tasks->len; i++) {
        const struct task task = g_array_index(attach->tasks, struct task, i);
        struct root *origin = NULL;
        const enum inherited inherited =
            find_root(attach, task.tid) ? INHERITED_ALL : find_inherited(attach, task.tid, &origin);
        *is_done &= inherited == INHERITED_ALL;
        if (inherited == INHERITED_NONE && !add_root(attach, task, error)) {
            return false;
        }
        if (origin && inherited == INHERITED_UNKNOWN &&
            number_now_ns() > origin->opened + origin->reopen_delay_ns) {
            origin->reopen_delay_ns += origin->reopen_delay_ns / 2;
            if (!open_root(attach, origin, error)) {
                return false;
            }
        }
    }
    return true;
}

/* Where each thread creates the next and ends, a listing is out of date before it is complete. The
 * log tells of the newest in time. */
static bool cover_newest(struct attach *attach, GError **error)
{
    cpu_rings_drain(attach->log->rings, take_record, attach);
    const struct task task = attach->newest;
    struct root *origin = NULL;
    return !find_root(attach, task.pid) || find_root(attach, task.tid) ||
           find_inherited(attach, task.tid, &origin) != INHERITED_NONE ||
           add_root(attach, task, error);
}

static bool listed_are_roots(const struct attach *attach)
{
    for (guint i = 0; i < attach->tasks->len; i++) {
        if (!find_root(attach, g_array_index(attach->tasks, struct task, i).tid)) {
            return false;
        }
    }
    return true;
}

static bool attach_without_log(struct attach *attach, bool *is_sure, GError **error)
{
    struct fork_watch forks = fork_watch_open();
    attach->must_list_again = false;
    bool ignored = true;
    bool done = list_threads(attach, error) && cover_listed(attach, &ignored, error);
    *is_sure =
        attach->opening.start == START_AT_EXEC || attach->opening.inheritance == INHERIT_NOTHING;
    if (done && !*is_sure) {
        while (!clones_have_ended(attach)) {
            g_usleep(PAUSE_US);
        }
        /* Twice, since a listing may pass over a thread when another ends. */
        const int passes = fork_watch_check(&forks) || attach->must_list_again ? 2 : 0;
        *is_sure = true;
        for (int pass = 0; pass < passes && done && *is_sure; pass++) {
            done = list_threads(attach, error);
            *is_sure = listed_are_roots(attach);
        }
    }
    fork_watch_close(&forks);
    return done;
}

static bool attach_with_log(struct attach *attach, bool *is_sure, GError **error)
{
    uint64_t deadline = TIME_NEVER;
    for (int clean_rounds = 0; !attach->log_has_gaps && number_now_ns() < deadline;) {
        bool is_done = clones_have_ended(attach);
        if (!list_threads(attach, error)) {
            return false;
        }
        cpu_rings_drain(attach->log->rings, take_record, attach);
        is_done &= g_hash_table_foreach_remove(attach->roots, is_false_root, attach) == 0;
        const guint root_count = g_hash_table_size(attach->roots);
        if (!cover_listed(attach, &is_done, error) || (!is_done && !cover_newest(attach, error))) {
            return false;
        }
        clean_rounds = is_done ? clean_rounds + 1 : 0;
        if (clean_rounds == 2) {
            *is_sure = !attach->log_has_gaps;
            break;
        }
        deadline = MIN(deadline, number_now_ns() + (attach->request->is_replacement
                                                        ? REPLACEMENT_TIME_LIMIT_NS
                                                        : TIME_LIMIT_NS));
        if (g_hash_table_size(attach->roots) == root_count) {
            g_usleep(PAUSE_US);
        }
    }
    return true;
}

/* Sets *is_sure unless a thread may be missing. */
static bool open_roots(struct attach *attach, bool *is_sure, GError **error)
{
    if (!attach_without_log(attach, is_sure, error)) {
        return false;
    }
    for (int attempt = 0; !*is_sure && attempt < MAX_ATTEMPTS; attempt++) {
        g_hash_table_remove_all(attach->roots);
        attach->log = task_log_new(LOG_RING_SIZE);
        attach->log_has_gaps = false;
        attach->newest = (struct task){0};
        /* Its error is dropped, since the log's own descriptors may be what ran out. If the cause
         * is another, the attach without the log meets it too. */
        const bool ran = attach->log && attach_with_log(attach, is_sure, NULL);
        g_clear_pointer(&attach->log, task_log_free);
        g_hash_table_remove_all(attach->forks);
        if (attach->request->is_replacement) {
            break;
        }
        if (!*is_sure) {
            g_hash_table_remove_all(attach->roots);
            if (!attach_without_log(attach, is_sure, error)) {
                return false;
            }
        }
        if (!ran || !attach->log_has_gaps) {
            break;
        }
    }
    return true;
}

static int by_opening(const void *a, const void *b)
{
    const uint64_t first = ((const struct root *)a)->opening,
                   second = ((const struct root *)b)->opening;
    return (first > second) - (first < second);
}

static void move_fds_to_groups(const struct attach_request *request, struct root *root)
{
    g_assert(root->fds->len == 0 || root->fds->len == request->groups->len);
    for (guint i = 0; i < root->fds->len; i++) {
        const struct group *group = request->groups->pdata[i];
        if (!group->refusal) {
            struct group_fds *fds = g_steal_pointer(&root->fds->pdata[i]);
            fds->task = root->task;
            fds->start = root->start;
            fds->has_run = true;
            fds->may_have_children = !open_target_names(request->target, root->task.pid);
            g_ptr_array_add(group->fds, fds);
        }
    }
}

static void tell_of_missing(const struct attach *attach, bool is_sure)
{
    const struct attach_request *request = attach->request;
    if (!is_sure) {
        source_notify(request->source, request->code,
                      "threads were created too fast to follow while attaching, so some may be "
                      "missing; launch the command under hwtop to count them all");
    }
    g_autoptr(GError) cause = NULL;
    if (attach->denied && !access_error_task(&cause, attach->denied, EACCES)) {
        source_notify(request->source, request->code, "a descendant is left out: %s",
                      cause->message);
    }
}

bool attach_threads(const struct attach_request *request, GError **error)
{
    if (request->groups->len == 0) {
        return true;
    }
    const struct open_target *target = request->target;
    g_autoptr(GHashTable) roots = g_hash_table_new_full(NULL, NULL, NULL, free_root);
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    g_autoptr(GHashTable) forks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct attach attach = {.request = request,
                            .opening = {.inheritance = attach_inheritance(target),
                                        .start = request->is_replacement ? START_WHEN_ENABLED
                                                 : open_target_awaits_exec(target) ? START_AT_EXEC
                                                                                   : START_NOW},
                            .roots = roots,
                            .forks = forks,
                            .tasks = tasks};
    bool is_sure = false, has_any = false;
    if (!open_roots(&attach, &is_sure, error) || (request->is_replacement && !is_sure)) {
        return false;
    }
    /* Reads in the order of opening go through the kernel's memory in order, which is faster. */
    g_autoptr(GList) in_order = g_list_sort(g_hash_table_get_values(roots), by_opening);
    for (const GList *link = in_order; link; link = link->next) {
        has_any |= ((const struct root *)link->data)->opening != TIME_NEVER;
        move_fds_to_groups(request, link->data);
    }
    if (!has_any) {
        return error_failed(error, "%s ended before it could be counted", target->label);
    }
    for (guint i = 0; i < request->groups->len; i++) {
        ((struct group *)request->groups->pdata[i])->may_lack_task |= !is_sure;
    }
    tell_of_missing(&attach, is_sure);
    return true;
}
