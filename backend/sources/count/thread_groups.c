#include "backend/sources/count/thread_groups.h"

#include <errno.h>

enum {
    /* Up to so many threads get thread_fds before they need them, where that takes no counters.
     * Then not even the first moments of a thread's first child are taken for its own. */
    MAX_EAGER_THREADS = 16
};

/* False when the thread has ended, or descriptors have run out. */
static bool open_group(struct live *live, struct group *group, struct tracked_thread *thread)
{
    if (group->refusal) {
        return true;
    }
    struct group_fds *fds = group_fds_open(
        group, (struct group_opening){.site = perf_site_of_task(thread->task.tid),
                                      .from_exec = open_target_awaits_exec(live->target)});
    if (fds) {
        fds->thread = thread;
        g_ptr_array_add(group->thread_fds, fds);
        return true;
    }
    const int cause = errno;
    for (size_t i = 0; i < group->members->len; i++) {
        if (member_of(group, i)->counter != GROUP_NO_COUNTER) {
            thread->lacks[member_of(group, i)->counter] = true;
        }
    }
    if (access_is_shortage(cause)) {
        source_notify(
            &live->source, NOTICE_TARGET,
            "too few file descriptors to count each new thread apart, so some have no row; "
            "count fewer events, or raise the limit with ulimit -Hn as root");
    }
    errno = cause;
    return cause != ESRCH && cause != EACCES && !access_is_shortage(cause);
}

/* The group's newest thread_fds, if they are that thread's; else NULL. */
static struct group_fds *find_newest(const struct group *group, const struct tracked_thread *thread)
{
    const GPtrArray *all = group->thread_fds;
    struct group_fds *fds = all->len > 0 ? all->pdata[all->len - 1] : NULL;
    return fds && fds->thread == thread ? fds : NULL;
}

/* Opens every group on the thread, or none. False with errno set. */
static bool open_all(struct live *live, const GPtrArray *groups, struct tracked_thread *thread)
{
    guint left = groups->len;
    /* Core times go last, so that they never cover more than the counters that they measure. */
    while (left > 0 && open_group(live, groups->pdata[left - 1], thread)) {
        left--;
    }
    const int cause = errno;
    for (guint i = 0; left > 0 && i < groups->len; i++) {
        const struct group *group = groups->pdata[i];
        if (find_newest(group, thread)) {
            g_ptr_array_remove_index(group->thread_fds, group->thread_fds->len - 1);
        }
    }
    errno = cause;
    return left == 0;
}

/* What the inherited fds on the parent have counted since the last frame is its own, but for what
 * its children claim. */
void thread_groups_note_fork(struct live *live, const GPtrArray *groups,
                             struct tracked_thread *parent, struct reading *pending)
{
    if (!parent->is_childless || (!open_all(live, groups, parent) && errno != ESRCH)) {
        return;
    }
    const size_t width = live->tracker->width;
    parent->is_childless = false;
    parent->claims_last = true;
    parent->claims = g_new0(struct reading, width + 1);
    for (guint i = 0; i < groups->len; i++) {
        const struct group *group = groups->pdata[i];
        for (size_t k = 0; k < group->fds->len; k++) {
            struct group_fds *fds = group_fds_at(group, k);
            if (fds->thread == parent) {
                group_fds_read(group, fds, parent->claims);
                fds->thread = NULL;
            }
        }
    }
    for (size_t i = 0; i < width; i++) {
        reading_add(&pending[i], &parent->claims[i]);
        parent->lacks[i] &= !parent->scope.ended;
    }
    open_groups_apply_core_times(groups, parent->claims, parent->slack);
}

/* Gives each of the group's fds to the childless thread that it was opened on. Returns how many. */
static size_t assign_fds(const struct thread_tracker *tracker, const struct group *group)
{
    size_t count = 0;
    for (size_t i = 0; i < group->fds->len; i++) {
        struct group_fds *fds = group_fds_at(group, i);
        struct tracked_thread *thread =
            tracker ? thread_tracker_find(tracker, fds->task.tid) : NULL;
        if (thread && thread->is_childless && thread->start == fds->start) {
            fds->thread = thread;
            count++;
        } else if (!tracker) {
            fds->thread = NULL;
        }
    }
    return count;
}

static void begin_following(struct live *live, const GPtrArray *groups, struct reading *pending)
{
    const struct thread_tracker *tracker = live->tracker;
    for (guint i = 0; i < tracker->threads->len; i++) {
        thread_tracker_at(tracker, i)->is_childless = true;
    }
    /* A thread that has no fds of its own has inherited another's, and nothing tells whose. So then
     * no thread can be taken to be childless. */
    bool any_inherited = tracker->had_untracked;
    for (guint i = 0; i < groups->len; i++) {
        struct group *group = groups->pdata[i];
        group->has_thread_fds = true;
        any_inherited |= !group->refusal && assign_fds(tracker, group) < tracker->threads->len;
    }
    const bool is_eager =
        tracker->threads->len <= MAX_EAGER_THREADS && !open_groups_is_scarce(groups);
    for (guint i = 0; live->target->request->kind != TARGET_THREADS && i < tracker->threads->len;
         i++) {
        struct tracked_thread *thread = thread_tracker_at(tracker, i);
        if (any_inherited || is_eager || !thread->log.control) {
            thread_groups_note_fork(live, groups, thread, pending);
        }
    }
}

void thread_groups_follow(struct live *live, const GPtrArray *groups, struct reading *pending)
{
    const struct thread_tracker *tracker = live->tracker;
    if (tracker && tracker->is_new) {
        begin_following(live, groups, pending);
        return;
    }
    for (guint i = 0; i < groups->len; i++) {
        struct group *group = groups->pdata[i];
        for (guint k = 0; tracker && !group->has_thread_fds && k < tracker->threads->len; k++) {
            if (!thread_tracker_at(tracker, k)->is_childless) {
                open_group(live, group, thread_tracker_at(tracker, k));
            }
        }
        group->has_thread_fds = tracker != NULL;
        assign_fds(tracker, group);
        if (!tracker) {
            g_ptr_array_set_size(group->thread_fds, 0);
        }
    }
}

static uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* /proc knows what the thread did before its fds were opened, for some of the software events. */
static void claim_past(const struct live *live, const GPtrArray *groups,
                       struct tracked_thread *thread)
{
    uint64_t counts[PROC_NOTHING];
    if (groups->len == 0 || !proc_counts_of_thread(thread->task, counts)) {
        return;
    }
    for (guint i = 0; i < groups->len; i++) {
        struct group_fds *fds = find_newest(groups->pdata[i], thread);
        if (fds) {
            group_fds_read(groups->pdata[i], fds, thread->readings);
        }
    }
    for (size_t i = 0; i < live->tracker->width; i++) {
        const GArray *encodings = probed_plan_probe(live->probed, i)->encodings;
        const struct perf_event_attr *attr =
            encodings->len > 0 ? &g_array_index(encodings, struct encoding, 0).attr : NULL;
        const enum proc_count count =
            attr && !attr->exclude_user ? proc_count_for(attr) : PROC_NOTHING;
        if (count != PROC_NOTHING) {
            const uint64_t time = excess(counts[PROC_CPU_TIME], thread->readings[i].enabled);
            thread->claims[i] =
                (struct reading){.value = excess(counts[count], thread->readings[i].value),
                                 .enabled = time,
                                 .running = time};
        }
    }
}

bool thread_groups_add(struct live *live, const GPtrArray *groups, struct tracked_thread *thread)
{
    if (!open_all(live, groups, thread)) {
        return false;
    }
    /* /proc has no hardware counts. Beside those, a claim would make the ratios between the two
     * wrong. */
    if (!open_groups_is_scarce(groups)) {
        claim_past(live, groups, thread);
    }
    return true;
}

void thread_groups_drop_ended(const GPtrArray *groups)
{
    for (guint i = 0; i < groups->len; i++) {
        const struct group *group = groups->pdata[i];
        for (guint k = group->thread_fds->len; k-- > 0;) {
            if (((const struct group_fds *)group->thread_fds->pdata[k])->thread->scope.ended) {
                g_ptr_array_remove_index_fast(group->thread_fds, k);
            }
        }
        for (guint k = 0; k < group->fds->len; k++) {
            struct group_fds *fds = group_fds_at(group, k);
            if (fds->thread && fds->thread->scope.ended) {
                fds->thread = NULL;
            }
        }
    }
}

void thread_groups_read(const struct thread_tracker *tracker, const GPtrArray *groups, bool has_run,
                        struct reading *total)
{
    for (guint i = 0; i < groups->len; i++) {
        const struct group *group = groups->pdata[i];
        for (guint k = 0; k < group->thread_fds->len; k++) {
            struct group_fds *fds = group->thread_fds->pdata[k];
            if (has_run || fds->thread->scope.ended) {
                group_fds_read(group, fds, fds->thread->readings);
            }
        }
    }
    for (guint i = 0; i < tracker->threads->len; i++) {
        struct tracked_thread *thread = thread_tracker_at(tracker, i);
        open_groups_apply_core_times(groups, thread->readings, thread->slack);
        for (size_t k = 0; thread->is_childless && k < tracker->width; k++) {
            if (probed_plan_probe(tracker->live->probed, k)->proc == PROC_NOTHING) {
                reading_add(&total[k], &thread->readings[k]);
            }
        }
    }
}
