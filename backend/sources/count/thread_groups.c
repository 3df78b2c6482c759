#include "backend/sources/count/thread_groups.h"

#include "base/number.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>

/* How long a thread may run between a read of its fds and one of /proc, for the two to be compared.
 */
#define LONGEST_BETWEEN_NS (NS_PER_MS / 5)

enum {
    /* Up to so many threads get thread_fds before they need them. Then not even the first moments
     * of a thread's first child are taken for its own. */
    MAX_EAGER_THREADS = 16,
    MAX_PROC_TRIES = 3,
    MAX_EAGER_BREAKPOINTS = 2 /* most processors have four slots, and each would take two */
};

static void mark_lacking(const struct perf_backend *perf, const struct group *group,
                         struct tracked_thread *thread)
{
    for (size_t i = 0; i < group->members->len; i++) {
        if (member_of(group, i)->counter != GROUP_NO_COUNTER) {
            thread->lacks[member_of(group, i)->counter] = true;
        }
    }
    /* Without the clock, nothing would tell when it has run without hardware counters. */
    for (guint i = 0; group == perf->timing[TIMING_CLOCK] && i < perf->groups->len; i++) {
        if (group_takes_counters(perf->groups->pdata[i])) {
            mark_lacking(perf, perf->groups->pdata[i], thread);
        }
    }
}

bool thread_groups_open(const struct perf_backend *perf, struct group *group,
                        struct tracked_thread *thread)
{
    struct live *live = perf->backend.live;
    if (group->refusal) {
        return true;
    }
    const struct group_opening opening = {
        .site = perf_site_of_task(thread->task.tid),
        .start = open_target_awaits_exec(live->target) ? START_AT_EXEC : START_NOW};
    struct group_fds *fds = group_fds_open(group, opening);
    if (fds) {
        fds->thread = thread;
        g_ptr_array_add(group->thread_fds, fds);
        return true;
    }
    const int cause = errno;
    if (cause != ESRCH) {
        mark_lacking(perf, group, thread);
    }
    if (access_is_shortage(cause)) {
        source_notify(
            &live->source, NOTICE_TARGET,
            "too few file descriptors to count each new thread apart, so some have no row; "
            "count fewer events, or raise the limit with ulimit -Hn as root");
    } else if (cause == ENOSPC) {
        source_notify(
            &live->source, NOTICE_TARGET,
            "a new thread needs a second slot for each breakpoint, so some of its rows have "
            "no number; count fewer breakpoints");
    }
    errno = cause;
    return cause != ESRCH && cause != EACCES && !access_is_shortage(cause);
}

void thread_groups_open_missing(const struct perf_backend *perf, struct group *group)
{
    const struct thread_tracker *tracker = perf->backend.live->tracker;
    g_autoptr(GHashTable) served = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < group->thread_fds->len; i++) {
        g_hash_table_add(served, ((struct group_fds *)group->thread_fds->pdata[i])->thread);
    }
    for (guint i = 0; i < tracker->threads->len; i++) {
        struct tracked_thread *thread = thread_tracker_at(tracker, i);
        const bool needs_fds = group_takes_counters(group) ? thread->counters == COUNTERS_TWICE
                                                           : !thread->is_childless;
        if (needs_fds && !g_hash_table_contains(served, thread)) {
            thread_groups_open(perf, group, thread);
        }
    }
}

/* The group's newest thread_fds, if they are that thread's; else NULL. */
static struct group_fds *find_newest(const struct group *group, const struct tracked_thread *thread)
{
    const GPtrArray *all = group->thread_fds;
    struct group_fds *fds = all->len > 0 ? all->pdata[all->len - 1] : NULL;
    return fds && fds->thread == thread ? fds : NULL;
}

/* Opens every group without counters on the thread, or none. */
static bool open_all(const struct perf_backend *perf, struct tracked_thread *thread)
{
    bool is_open = true;
    for (guint i = 0; is_open && i < perf->groups->len; i++) {
        struct group *group = perf->groups->pdata[i];
        is_open = group_takes_counters(group) || thread_groups_open(perf, group, thread);
    }
    for (guint i = 0; !is_open && i < perf->groups->len; i++) {
        const struct group *group = perf->groups->pdata[i];
        if (!group_takes_counters(group) && find_newest(group, thread)) {
            g_ptr_array_remove_index(group->thread_fds, group->thread_fds->len - 1);
        }
    }
    return is_open;
}

void thread_groups_read(struct group *group, const struct tracked_thread *thread)
{
    for (guint i = 0; i < group->thread_fds->len; i++) {
        struct group_fds *fds = group->thread_fds->pdata[i];
        if (fds->thread == thread) {
            open_groups_read_fds(group, fds, NULL);
        }
    }
}

void thread_groups_take_fds(const struct perf_backend *perf, struct group *group,
                            const struct tracked_thread *thread)
{
    for (size_t i = 0; i < group->fds->len; i++) {
        struct group_fds *fds = group_fds_at(group, i);
        if (fds->thread == thread) {
            open_groups_read_fds(group, fds, perf->pending);
            fds->thread = NULL;
        }
    }
}

/* What /proc counts in the place of a member's event, or PROC_NOTHING. */
static enum proc_count proc_count_of(const struct member *member)
{
    return member->attr.exclude_user ? PROC_NOTHING : proc_count_for(&member->attr);
}

/* The parent's readings hold what its children have done since the fork too, for up to `shared_ns`.
 * They become its claims, so that it gets what is left when the children have had theirs. */
static void claim_shared(const struct group *group, struct tracked_thread *parent,
                         uint64_t shared_ns)
{
    for (size_t i = 0; i < group->members->len; i++) {
        const struct member *member = member_of(group, i);
        if (member->counter == GROUP_NO_COUNTER) {
            continue;
        }
        struct reading *claim = &parent->claims[member->counter];
        *claim = parent->readings[member->counter];
        parent->readings[member->counter] = (struct reading){0};
        claim->running -= MIN(claim->running, shared_ns);
        /* Where the children can claim nothing, a count that may be mostly theirs is not given at
         * all. */
        if (proc_count_of(member) == PROC_NOTHING && claim->running < claim->enabled / 2) {
            claim->value = claim->running = 0;
        } else {
            claim->running = MAX(claim->running, claim->enabled > 1);
        }
        claim->missing =
            MAX(claim->missing, claim->running < claim->enabled ? STATUS_SCALED : STATUS_EXACT);
    }
}

/* `time` is that of its first fork, or TIME_NEVER if it has had none. */
void thread_groups_note_fork(struct perf_backend *perf, struct tracked_thread *parent,
                             uint64_t time)
{
    if (!parent->is_childless) {
        return;
    }
    const bool is_apart = open_all(perf, parent) || errno == ESRCH;
    const size_t width = perf->backend.live->tracker->width;
    if (!is_apart && time == TIME_NEVER) {
        memset(parent->lacks, 0, width * sizeof *parent->lacks);
        return;
    }
    const uint64_t shared_ns = time == TIME_NEVER ? 0 : number_now_ns() - time;
    parent->is_childless = false;
    parent->claims_last = true;
    parent->claims = parent->claims ? parent->claims : g_new0(struct reading, width + 1);
    for (guint i = 0; i < perf->groups->len; i++) {
        struct group *group = perf->groups->pdata[i];
        if (!group_takes_counters(group)) {
            thread_groups_take_fds(perf, group, parent);
            claim_shared(group, parent, shared_ns);
            if (!is_apart) {
                mark_lacking(perf, group, parent);
            }
        }
    }
    /* Its clock has seen the children run too. */
    parent->enabled_ns[TIMING_CLOCK] -= MIN(parent->enabled_ns[TIMING_CLOCK], shared_ns);
}

/* Gives each of the group's fds to the childless thread that it was opened on. Returns how many. */
static size_t assign_fds(const struct thread_tracker *tracker, const struct group *group)
{
    size_t count = 0;
    for (size_t i = 0; i < group->fds->len; i++) {
        struct group_fds *fds = group_fds_at(group, i);
        struct tracked_thread *thread = thread_tracker_find(tracker, fds->task.tid);
        if (thread && thread->is_childless && thread->start == fds->start) {
            fds->thread = thread;
            count++;
        }
    }
    return count;
}

static void begin_following(struct perf_backend *perf)
{
    const struct live *live = perf->backend.live;
    const struct thread_tracker *tracker = live->tracker;
    for (guint i = 0; i < tracker->threads->len; i++) {
        thread_tracker_at(tracker, i)->is_childless = true;
    }
    /* A thread that has no fds of its own has inherited another's, and nothing tells whose. So then
     * no thread can be taken to be childless. */
    bool any_inherited = tracker->had_untracked;
    unsigned breakpoints = 0;
    for (guint i = 0; i < perf->groups->len; i++) {
        const struct group *group = perf->groups->pdata[i];
        breakpoints += group->resource == PLAN_BREAKPOINTS;
        any_inherited |= !group_takes_counters(group) && !group->refusal &&
                         assign_fds(tracker, group) < tracker->threads->len;
    }
    /* Once counting is under way, the user may yet want the free slots for something else. */
    const bool is_eager = tracker->threads->len <= MAX_EAGER_THREADS &&
                          breakpoints <= (live->origin ? 0 : MAX_EAGER_BREAKPOINTS);
    for (guint i = 0; live->target->request->kind != TARGET_THREADS && i < tracker->threads->len;
         i++) {
        struct tracked_thread *thread = thread_tracker_at(tracker, i);
        if (any_inherited || is_eager || !thread->log.control) {
            thread_groups_note_fork(perf, thread, any_inherited ? 0 : TIME_NEVER);
        }
        if (any_inherited) {
            /* What its fds counted since the last frame may be anyone's, so its row starts now. */
            g_clear_pointer(&thread->claims, g_free);
        }
    }
}

void thread_groups_follow(struct perf_backend *perf)
{
    const struct thread_tracker *tracker = perf->backend.live->tracker;
    if (tracker->is_new) {
        begin_following(perf);
        return;
    }
    for (guint i = 0; i < perf->groups->len; i++) {
        struct group *group = perf->groups->pdata[i];
        if (!group_takes_counters(group)) {
            thread_groups_open_missing(perf, group);
            assign_fds(tracker, group);
        }
    }
}

/* How long a thread had run before its fds were opened. `counts` is from /proc, and `counted_ns` is
 * how long the fds had seen it run just after that. */
static uint64_t find_unseen_ns(const struct tracked_thread *thread, const uint64_t *counts,
                               uint64_t counted_ns)
{
    const uint64_t age_ns = thread->fork_time ? number_now_ns() - thread->fork_time : 0;
    uint64_t run_ns = counts[PROC_CPU_TIME];
    /* A kernel without CONFIG_SCHED_INFO gives 0 for a thread that has run. */
    if (run_ns == 0 && counts[PROC_SWITCHES] > 0) {
        run_ns = age_ns ? age_ns : TASK_CLOCK_LAG_NS;
    }
    if (counted_ns == 0) {
        return run_ns;
    }
    /* It is running, so /proc lags. If it has never left its CPU, it has run for about all of its
     * life. */
    if (counts[PROC_SWITCHES] == 0) {
        run_ns = CLAMP(age_ns, run_ns, run_ns + TASK_CLOCK_LAG_NS);
    }
    return MAX(number_excess(run_ns, counted_ns), 2);
}

bool thread_groups_may_hide_children(const struct perf_backend *perf,
                                     const struct tracked_thread *thread)
{
    return thread->is_childless && !thread->is_logged &&
           perf->backend.live->target->request->kind != TARGET_THREADS;
}

/* A thread whose fork was not seen may be in the row of any such thread, and must not be in two.
 * False while descriptors are still too few to rule that out. */
static bool separate_possible_parents(struct perf_backend *perf)
{
    const struct thread_tracker *tracker = perf->backend.live->tracker;
    for (guint i = 0; i < tracker->threads->len; i++) {
        struct tracked_thread *thread = thread_tracker_at(tracker, i);
        if (thread_groups_may_hide_children(perf, thread) && !thread->has_exited) {
            thread_groups_note_fork(perf, thread, TIME_NEVER);
            if (thread->is_childless) {
                return false;
            }
            for (size_t k = 0; k < tracker->width; k++) {
                thread->claims[k].missing = thread->claims[k].value ? STATUS_SCALED : STATUS_EXACT;
            }
        }
    }
    return true;
}

/* Reads the thread_fds that have just been opened, and returns how long the thread has run since
 * the last read. */
static uint64_t read_newest(const struct perf_backend *perf, const struct tracked_thread *thread)
{
    uint64_t run_ns = 0;
    for (guint i = 0; i < perf->groups->len; i++) {
        struct group *group = perf->groups->pdata[i];
        struct group_fds *fds = find_newest(group, thread);
        const uint64_t enabled = fds ? open_groups_read_fds(group, fds, NULL).enabled : 0;
        run_ns = MAX(run_ns, enabled);
    }
    return run_ns;
}

bool thread_groups_add(struct perf_backend *perf, struct tracked_thread *thread)
{
    uint64_t counts[PROC_NOTHING] = {0};
    if ((!thread->fork_time && !separate_possible_parents(perf)) || !open_all(perf, thread)) {
        return false;
    }
    /* What /proc has beyond the fds is from before they were opened. That holds only if the thread
     * has done next to nothing between the two reads, so they are repeated if hwtop was held up. */
    const size_t size = perf->backend.live->tracker->width * sizeof *thread->readings;
    g_autofree struct reading *before = g_malloc(size + 1);
    uint64_t counted_ns = read_newest(perf, thread), between_ns = UINT64_MAX;
    bool is_known = true;
    for (int tries = 0; is_known && between_ns > LONGEST_BETWEEN_NS && tries < MAX_PROC_TRIES;
         tries++) {
        memcpy(before, thread->readings, size);
        /* If it has ended just now, all that is known is that it has run. */
        is_known = perf->groups->len > 0 && proc_counts_of_thread(NULL, thread->task, counts);
        counted_ns += between_ns = read_newest(perf, thread);
    }
    const uint64_t unseen_ns =
        is_known ? find_unseen_ns(thread, counts, counted_ns) : TASK_CLOCK_LAG_NS;
    thread->gap_ns = unseen_ns;
    for (guint i = 0; unseen_ns > 0 && i < perf->groups->len; i++) {
        const struct group *group = perf->groups->pdata[i];
        for (size_t k = 0; !group_takes_counters(group) && k < group->members->len; k++) {
            const size_t counter = member_of(group, k)->counter;
            const enum proc_count count =
                is_known ? proc_count_of(member_of(group, k)) : PROC_NOTHING;
            if (counter == GROUP_NO_COUNTER) {
                continue;
            }
            /* /proc has some counts for that time, but was not read at the instant of the opening.
             */
            thread->claims[counter] =
                (struct reading){.value = count == PROC_NOTHING ? 0
                                          : count == PROC_CPU_TIME
                                              ? unseen_ns
                                              : number_excess(counts[count], before[counter].value),
                                 .enabled = unseen_ns,
                                 .running = count == PROC_NOTHING ? 0 : unseen_ns - 1,
                                 .missing = STATUS_SCALED};
        }
    }
    return true;
}

void thread_groups_stop(const struct perf_backend *perf, const struct tracked_thread *thread)
{
    for (guint i = 0; i < perf->groups->len; i++) {
        struct group *group = perf->groups->pdata[i];
        thread_groups_take_fds(perf, group, thread);
        for (guint k = 0; k < group->thread_fds->len; k++) {
            const struct group_fds *fds = group->thread_fds->pdata[k];
            if (fds->thread == thread) {
                ioctl(fds->leader, PERF_EVENT_IOC_DISABLE, 0);
            }
        }
    }
}

void thread_groups_drop_ended(const struct perf_backend *perf)
{
    for (guint i = 0; i < perf->groups->len; i++) {
        const struct group *group = perf->groups->pdata[i];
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
