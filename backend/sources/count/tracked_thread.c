#include "backend/sources/count/tracked_thread.h"

#include <errno.h>
#include <string.h>

struct tracked_thread *tracked_thread_new(struct task task, uint64_t key)
{
    struct task_stat stat;
    if (!task_read_stat(task, &stat) || task_is_dead(&stat)) {
        return NULL;
    }
    struct tracked_thread *thread = g_new(struct tracked_thread, 1);
    *thread = (struct tracked_thread){.scope = {.kind = SCOPE_THREAD, .id = task.tid, .key = key},
                                      .task = task,
                                      .start = stat.start};
    g_strlcpy(thread->scope.name, stat.name, sizeof thread->scope.name);
    return thread;
}

static void free_counters(struct tracked_thread *thread)
{
    g_free(thread->readings);
    g_clear_pointer(&thread->claims, g_free);
    g_free(thread->slack);
    g_free(thread->lacks);
}

void tracked_thread_free(struct tracked_thread *thread)
{
    if (thread) {
        task_log_close(&thread->log);
        free_counters(thread);
        g_free(thread);
    }
}

void tracked_thread_resize(struct tracked_thread *thread, size_t width)
{
    free_counters(thread);
    thread->readings = g_new0(struct reading, width + 1);
    thread->slack = g_new0(int64_t, width + 1);
    thread->lacks = g_new0(bool, width + 1);
}

bool tracked_thread_open_group(struct tracked_thread *thread, struct group *group, bool from_exec)
{
    if (group->refusal) {
        return true;
    }
    struct group_fds *fds =
        group_fds_open(group, (struct placing){.site = perf_site_of_task(thread->task.tid),
                                               .from_exec = from_exec});
    if (fds) {
        fds->destination = &thread->readings;
        g_ptr_array_add(group->thread_fds, fds);
        return true;
    }
    for (size_t i = 0; i < group->members->len; i++) {
        if (member_of(group, i)->counter != GROUP_NO_COUNTER) {
            thread->lacks[member_of(group, i)->counter] = true;
        }
    }
    return errno != ESRCH && errno != EACCES && !access_is_shortage(errno);
}

/* Its tap if that is the group's latest, else NULL. */
static struct group_fds *find_newest(const struct tracked_thread *thread, const struct group *group)
{
    const GPtrArray *all = group->thread_fds;
    struct group_fds *fds = all->len > 0 ? all->pdata[all->len - 1] : NULL;
    return fds && fds->destination == &thread->readings ? fds : NULL;
}

bool tracked_thread_open_groups(struct tracked_thread *thread, const GPtrArray *open_groups,
                                bool from_exec)
{
    guint opened = 0;
    /* Core times go last, so that they never cover more than the counters that they measure. */
    while (opened < open_groups->len &&
           tracked_thread_open_group(thread, open_groups->pdata[open_groups->len - 1 - opened],
                                     from_exec)) {
        opened++;
    }
    const int cause = errno;
    for (guint i = 0; opened < open_groups->len && i < open_groups->len; i++) {
        const struct group *group = open_groups->pdata[i];
        if (find_newest(thread, group)) {
            g_ptr_array_remove_index(group->thread_fds, group->thread_fds->len - 1);
        }
    }
    errno = cause;
    return opened == open_groups->len;
}

void tracked_threads_close_ended(const GPtrArray *open_groups)
{
    for (guint i = 0; i < open_groups->len; i++) {
        const struct group *group = open_groups->pdata[i];
        for (guint k = group->thread_fds->len; k-- > 0;) {
            if (tracked_thread_of_fds(group->thread_fds->pdata[k])->scope.ended) {
                g_ptr_array_remove_index_fast(group->thread_fds, k);
            }
        }
        for (guint k = 0; k < group->fds->len; k++) {
            struct group_fds *fds = group_fds_at(group, k);
            if (fds->destination && tracked_thread_of_fds(fds)->scope.ended) {
                fds->destination = NULL;
            }
        }
    }
}

static uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

void tracked_thread_claim_past(struct tracked_thread *thread, const GPtrArray *open_groups,
                               const struct probed_plan *probed)
{
    if (!proc_counts_of_thread(thread->task, thread->proc)) {
        return;
    }
    /* Beside hardware counts, which /proc lacks, it would bend their ratios. */
    const bool tops_up = !open_groups_is_scarce(open_groups);
    for (guint i = 0; tops_up && i < open_groups->len; i++) {
        struct group_fds *fds = find_newest(thread, open_groups->pdata[i]);
        if (fds) {
            group_fds_read(open_groups->pdata[i], fds, thread->readings);
        }
    }
    thread->claims = g_new0(struct reading, probed->plan->placement_count + 1);
    for (size_t i = 0; i < probed->plan->placement_count; i++) {
        const struct probe *probe = probed_plan_probe(probed, i);
        const struct encoding *encoding =
            tops_up && probe->encodings->len > 0 ? (const void *)probe->encodings->data : NULL;
        const enum proc_count count = encoding && !encoding->attr.exclude_user
                                          ? proc_count_for(&encoding->attr)
                                          : probe->proc;
        if (count != PROC_NOTHING) {
            const uint64_t time = excess(thread->proc[PROC_CPU_TIME], thread->readings[i].enabled);
            thread->claims[i] =
                (struct reading){.value = excess(thread->proc[count], thread->readings[i].value),
                                 .enabled = time,
                                 .running = time};
        }
    }
}

void tracked_thread_read_proc(struct tracked_thread *thread, const struct probed_plan *probed)
{
    uint64_t now[PROC_NOTHING];
    const bool is_there = proc_counts_of_thread(thread->task, now) &&
                          now[PROC_CPU_TIME] >= thread->proc[PROC_CPU_TIME];
    if (!is_there) {
        memcpy(now, thread->proc, sizeof now);
    }
    const uint64_t time = now[PROC_CPU_TIME] - thread->proc[PROC_CPU_TIME];
    for (size_t i = 0; i < probed->plan->placement_count; i++) {
        const enum proc_count count = probed_plan_probe(probed, i)->proc;
        if (count != PROC_NOTHING) {
            /* A thread that has gone has taken its last counts with it. */
            thread->readings[i] = (struct reading){.value = excess(now[count], thread->proc[count]),
                                                   .enabled = time + !is_there,
                                                   .running = time};
        }
    }
    memcpy(thread->proc, now, sizeof now);
    thread->scope.ended |= !is_there;
}

void tracked_thread_read_stat(struct tracked_thread *thread)
{
    struct task_stat stat;
    errno = 0;
    if (task_read_stat(thread->task, &stat) && stat.start == thread->start) {
        g_strlcpy(thread->scope.name, stat.name, sizeof thread->scope.name);
        thread->scope.ended |= task_is_dead(&stat);
    } else {
        thread->scope.ended |= !access_is_shortage(errno);
    }
}
