/* A thread that is born during the attach may have inherited all of the groups, some, or none, and
 * the kernel does not say which. So the groups are first opened on each thread that /proc lists,
 * its "roots", which is all it takes if no other thread turns up. If one does, the attach starts
 * over and also logs births. A thread is then judged by the moment at which its line branched off
 * a root: before the root's groups were opened, it becomes a root; after, it has them; meanwhile,
 * the root is opened anew, which takes the old groups from all of its heirs. */
#include "backend/perf/attach.h"

#include "backend/perf/access.h"
#include "backend/perf/fork_log.h"
#include "base/number.h"

#include <errno.h>

#define NEVER UINT64_MAX
/* CPU time after which a thread has surely left a clone that it was in. */
#define CLONE_NS (NS_PER_MS / 4)
/* How long to wait for that. */
#define SETTLE_NS (40 * NS_PER_MS)
#define FIRST_GRACE_NS NS_PER_MS
/* How long to go on, beyond the first pass over the threads. */
#define PATIENCE_NS (3 * NS_PER_SECOND)

enum {
    PAUSE_US = 200,
    MAX_ATTEMPTS = 4
};

enum cover {
    COVER_NONE,
    COVER_DOUBTFUL,
    COVER_WHOLE
};

struct root {
    struct task task;
    uint64_t start;
    uint64_t opening, opened; /* `opening` is NEVER for a thread that could not be opened */
    uint64_t sure_after;      /* later children are whole heirs; NEVER while it may be in a clone */
    uint64_t run_ns;          /* its CPU time when it was opened */
    uint64_t grace_ns;        /* for a doubtful heir to end by itself; it grows with each try */
    GPtrArray *fds;           /* by group; NULL for a refused one */
};

struct attach {
    const struct open_target *target;
    const GArray *others;
    const GPtrArray *groups;
    struct placing placing;
    struct attach_outcome *outcome;
    GHashTable *roots; /* by tid */
    GArray *tasks;
    struct fork_log *forks; /* or NULL */
    bool is_blind;          /* the lineage has gaps */
    bool has_met_end;       /* a listed thread could not be opened */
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

static bool run_short(const struct attach *attach, int number, GError **error)
{
    size_t members = 0;
    for (guint i = 0; i < attach->groups->len; i++) {
        members += ((const struct group *)attach->groups->pdata[i])->members->len;
    }
    return access_error_shortage(error, number, members * attach->tasks->len);
}

/* Returns 0, or the errno of a failure that is not one group's alone. */
static int open_on_root(struct attach *attach, struct root *root)
{
    attach->placing.site = perf_site_of_task(root->task.tid);
    for (guint i = 0; i < attach->groups->len; i++) {
        struct group *group = attach->groups->pdata[i];
        struct group_fds *fds = group->refusal ? NULL : group_fds_open(group, attach->placing);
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
    const int failure = open_on_root(attach, root);
    root->opened = root->sure_after = number_now_ns();
    if (failure) {
        g_ptr_array_set_size(root->fds, 0);
        root->opening = NEVER;
        attach->has_met_end = true;
        if (failure == EACCES && open_target_names(attach->target, root->task.pid)) {
            return access_error_task(error, root->task.pid, failure);
        }
        attach->outcome->denied = failure == EACCES ? root->task.pid : attach->outcome->denied;
        return !access_is_shortage(failure) || run_short(attach, failure, error);
    }
    struct task_stat stat;
    struct task_schedule schedule;
    if (task_read_stat(root->task, &stat)) {
        root->start = stat.start;
        if (attach->placing.from_exec || !may_be_in_clone(&stat)) {
            return true;
        }
    }
    root->run_ns = task_read_schedule(root->task, &schedule) ? schedule.run_ns : 0;
    root->sure_after = NEVER;
    return true;
}

static bool add_root(struct attach *attach, struct task task, GError **error)
{
    struct root *root = g_new(struct root, 1);
    *root = (struct root){.task = task,
                          .grace_ns = FIRST_GRACE_NS,
                          .fds = g_ptr_array_new_with_free_func((GDestroyNotify)group_fds_free)};
    g_hash_table_insert(attach->roots, GINT_TO_POINTER(task.tid), root);
    if (attach->forks && !attach->is_blind) {
        attach->is_blind =
            !fork_log_watch(attach->forks, task.tid) || !fork_log_update(attach->forks);
    }
    return open_root(attach, root, error);
}

/* The first birth after the opening ends a clone that may have begun before it. */
static void note_fork(const struct logged_fork *logged, void *context)
{
    struct root *root = find_root(context, logged->creator);
    if (root && logged->time > root->opened) {
        root->sure_after = MIN(root->sure_after, logged->time);
    }
}

/* Whether no root may still be in a clone whose child has none of the groups and cannot be seen. */
static bool is_settled(const struct attach *attach)
{
    bool settled = true;
    GHashTableIter each;
    g_hash_table_iter_init(&each, attach->roots);
    for (void *element; g_hash_table_iter_next(&each, NULL, &element);) {
        struct root *root = element;
        struct task_stat stat;
        struct task_schedule schedule;
        if (root->sure_after != NEVER) {
            continue;
        }
        if (!task_read_stat(root->task, &stat) || !may_be_in_clone(&stat) ||
            !task_read_schedule(root->task, &schedule) ||
            schedule.run_ns > root->run_ns + CLONE_NS) {
            root->sure_after = number_now_ns();
        } else {
            settled &= number_now_ns() > root->opened + SETTLE_NS;
        }
    }
    return settled;
}

/* What a thread has inherited, and from which root. */
static enum cover judge(const struct attach *attach, pid_t tid, struct root **origin)
{
    uint64_t later = NEVER; /* times that do not fall mean a reused id */
    for (const struct logged_fork *logged;
         attach->forks && (logged = fork_log_find(attach->forks, tid)) && logged->time < later;
         tid = logged->creator, later = logged->time) {
        *origin = find_root(attach, logged->creator);
        if (*origin) {
            return logged->time < (*origin)->opening      ? COVER_NONE
                   : logged->time > (*origin)->sure_after ? COVER_WHOLE
                                                          : COVER_DOUBTFUL;
        }
    }
    return COVER_NONE;
}

/* A thread shows in /proc just before its birth is logged, so it may have been misjudged. */
static gboolean has_inherited(void *tid, void *root, void *context)
{
    struct root *origin = NULL;
    return ((struct root *)root)->opening != NEVER &&
           judge(context, GPOINTER_TO_INT(tid), &origin) != COVER_NONE;
}

static bool list(struct attach *attach, GError **error)
{
    const guint known = attach->tasks->len;
    if (open_target_list(attach->target, attach->others, g_array_set_size(attach->tasks, 0))) {
        return true;
    }
    const int cause = errno;
    g_array_set_size(attach->tasks, known);
    return run_short(attach, cause, error);
}

/* Deals with each listed thread, and clears *is_done unless all were covered. */
static bool cover_listed(struct attach *attach, bool *is_done, GError **error)
{
    for (guint i = 0; i < attach->tasks->len; i++) {
        const struct task task = g_array_index(attach->tasks, struct task, i);
        struct root *origin = NULL;
        const enum cover cover =
            find_root(attach, task.tid) ? COVER_WHOLE : judge(attach, task.tid, &origin);
        *is_done &= cover == COVER_WHOLE;
        if (cover == COVER_NONE && !add_root(attach, task, error)) {
            return false;
        }
        if (origin && cover == COVER_DOUBTFUL &&
            number_now_ns() > origin->opened + origin->grace_ns) {
            origin->grace_ns += origin->grace_ns / 2;
            if (!open_root(attach, origin, error)) {
                return false;
            }
        }
    }
    return true;
}

/* Whether the listed threads are all roots. */
static bool has_no_new_thread(const struct attach *attach)
{
    for (guint i = 0; i < attach->tasks->len; i++) {
        if (!find_root(attach, g_array_index(attach->tasks, struct task, i).tid)) {
            return false;
        }
    }
    return true;
}

static bool attach_plainly(struct attach *attach, bool *is_sure, GError **error)
{
    struct fork_watch fork_watch = fork_watch_open();
    attach->has_met_end = false;
    bool ignored = true;
    bool done = list(attach, error) && cover_listed(attach, &ignored, error);
    *is_sure = attach->placing.from_exec || attach->placing.inheritance == INHERIT_NOTHING;
    if (done && !*is_sure) {
        while (!is_settled(attach)) {
            g_usleep(PAUSE_US);
        }
        /* Twice, since a listing may pass over a thread when another ends. */
        const int passes = fork_watch_check(&fork_watch) || attach->has_met_end ? 2 : 0;
        *is_sure = true;
        for (int pass = 0; pass < passes && done && *is_sure; pass++) {
            done = list(attach, error);
            *is_sure = has_no_new_thread(attach);
        }
    }
    fork_watch_close(&fork_watch);
    return done;
}

static bool attach_with_fork_log(struct attach *attach, bool *is_sure, GError **error)
{
    uint64_t deadline = NEVER;
    for (int clean_rounds = 0; !attach->is_blind && number_now_ns() < deadline;) {
        bool is_done = is_settled(attach);
        if (!list(attach, error)) {
            return false;
        }
        attach->is_blind |= !fork_log_update(attach->forks);
        is_done &= g_hash_table_foreach_remove(attach->roots, has_inherited, attach) == 0;
        const guint root_count = g_hash_table_size(attach->roots);
        if (!cover_listed(attach, &is_done, error)) {
            return false;
        }
        clean_rounds = is_done ? clean_rounds + 1 : 0;
        if (clean_rounds == 2) {
            *is_sure = !attach->is_blind;
            break;
        }
        deadline = MIN(deadline, number_now_ns() + PATIENCE_NS);
        if (g_hash_table_size(attach->roots) == root_count) {
            g_usleep(PAUSE_US);
        }
    }
    return true;
}

static bool attach_surely(struct attach *attach, GError **error)
{
    bool is_sure = false;
    if (!attach_plainly(attach, &is_sure, error)) {
        return false;
    }
    for (int attempt = 0; !is_sure && attempt < MAX_ATTEMPTS; attempt++) {
        g_hash_table_remove_all(attach->roots);
        attach->forks = fork_log_new(note_fork, attach);
        attach->is_blind = false;
        /* A failure may come from the lineage's own descriptors; the plain way will tell. */
        const bool ran = attach->forks && attach_with_fork_log(attach, &is_sure, NULL);
        g_clear_pointer(&attach->forks, fork_log_free);
        if (!is_sure) {
            g_hash_table_remove_all(attach->roots);
            if (!attach_plainly(attach, &is_sure, error)) {
                return false;
            }
        }
        if (!ran || !attach->is_blind) {
            break;
        }
    }
    attach->outcome->is_unsure = !is_sure;
    return true;
}

static int compare_openings(const void *a, const void *b)
{
    const uint64_t first = ((const struct root *)a)->opening,
                   second = ((const struct root *)b)->opening;
    return (first > second) - (first < second);
}

static void hand_over(const struct attach *attach, struct root *root)
{
    for (guint i = 0; i < root->fds->len; i++) {
        const struct group *group = attach->groups->pdata[i];
        if (!group->refusal) {
            struct group_fds *fds = g_steal_pointer(&root->fds->pdata[i]);
            fds->task = root->task;
            fds->start = root->start;
            fds->has_run = true;
            fds->may_be_shared = !open_target_names(attach->target, root->task.pid);
            g_ptr_array_add(group->fds, fds);
        }
    }
}

bool attach_tasks(const struct open_target *target, const GArray *others, const GPtrArray *groups,
                  bool from_exec, struct attach_outcome *outcome, GError **error)
{
    g_autoptr(GHashTable) roots = g_hash_table_new_full(NULL, NULL, NULL, free_root);
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    struct attach attach = {
        .target = target,
        .others = others,
        .groups = groups,
        .placing = {.inheritance = target->request->kind == TARGET_THREADS ? INHERIT_NOTHING
                                   : target->request->no_children          ? INHERIT_THREADS
                                                                           : INHERIT_ALL,
                    .from_exec = from_exec},
        .outcome = outcome,
        .roots = roots,
        .tasks = tasks};
    if (groups->len > 0 && !attach_surely(&attach, error)) {
        return false;
    }
    bool has_any = groups->len == 0;
    /* Reads in the order of opening go through the kernel's memory in order, which is faster. */
    g_autoptr(GList) in_order = g_list_sort(g_hash_table_get_values(roots), compare_openings);
    for (const GList *link = in_order; link; link = link->next) {
        has_any |= ((const struct root *)link->data)->opening != NEVER;
        hand_over(&attach, link->data);
    }
    return has_any || error_failed(error, "%s ended before it could be counted", target->label);
}
