#include "backend/sources/count/tracked_thread.h"

#include <errno.h>
#include <string.h>

struct worker *worker_new(struct task task, uint64_t key)
{
    struct task_stat stat;
    if (!task_read_stat(task, &stat) || task_is_dead(&stat)) {
        return NULL;
    }
    struct worker *worker = g_new(struct worker, 1);
    *worker = (struct worker){.scope = {.kind = SCOPE_THREAD, .id = task.tid, .key = key},
                              .task = task,
                              .start = stat.start};
    g_strlcpy(worker->scope.name, stat.name, sizeof worker->scope.name);
    return worker;
}

static void free_counters(struct worker *worker)
{
    g_free(worker->readings);
    g_clear_pointer(&worker->claims, g_free);
    g_free(worker->slack);
    g_free(worker->lacks);
}

void worker_free(struct worker *worker)
{
    if (worker) {
        task_log_close(&worker->log);
        free_counters(worker);
        g_free(worker);
    }
}

void worker_resize(struct worker *worker, size_t width)
{
    free_counters(worker);
    worker->readings = g_new0(struct reading, width + 1);
    worker->slack = g_new0(int64_t, width + 1);
    worker->lacks = g_new0(bool, width + 1);
}

bool worker_open_tap(struct worker *worker, struct group *group, bool from_exec)
{
    if (group->refusal) {
        return true;
    }
    struct tap *tap = tap_open(group, (struct placing){.site = perf_site_of_task(worker->task.tid),
                                                       .from_exec = from_exec});
    if (tap) {
        tap->outlet = &worker->readings;
        g_ptr_array_add(group->own_taps, tap);
        return true;
    }
    for (size_t i = 0; i < group->members->len; i++) {
        if (member_of(group, i)->counter != GROUP_NO_COUNTER) {
            worker->lacks[member_of(group, i)->counter] = true;
        }
    }
    return errno != ESRCH && errno != EACCES && !access_is_shortage(errno);
}

/* Its tap if that is the group's latest, else NULL. */
static struct tap *find_newest(const struct worker *worker, const struct group *group)
{
    const GPtrArray *taps = group->own_taps;
    struct tap *tap = taps->len > 0 ? taps->pdata[taps->len - 1] : NULL;
    return tap && tap->outlet == &worker->readings ? tap : NULL;
}

bool worker_open_taps(struct worker *worker, const GPtrArray *bank, bool from_exec)
{
    guint opened = 0;
    /* Core times go last, so that they never cover more than the counters that they measure. */
    while (opened < bank->len &&
           worker_open_tap(worker, bank->pdata[bank->len - 1 - opened], from_exec)) {
        opened++;
    }
    const int cause = errno;
    for (guint i = 0; opened < bank->len && i < bank->len; i++) {
        const struct group *group = bank->pdata[i];
        if (find_newest(worker, group)) {
            g_ptr_array_remove_index(group->own_taps, group->own_taps->len - 1);
        }
    }
    errno = cause;
    return opened == bank->len;
}

void worker_close_taps(const GPtrArray *bank)
{
    for (guint i = 0; i < bank->len; i++) {
        const struct group *group = bank->pdata[i];
        for (guint k = group->own_taps->len; k-- > 0;) {
            if (worker_of_tap(group->own_taps->pdata[k])->scope.ended) {
                g_ptr_array_remove_index_fast(group->own_taps, k);
            }
        }
        for (guint k = 0; k < group->taps->len; k++) {
            struct tap *tap = tap_of(group, k);
            if (tap->outlet && worker_of_tap(tap)->scope.ended) {
                tap->outlet = NULL;
            }
        }
    }
}

static uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

void worker_claim_past(struct worker *worker, const GPtrArray *bank, const struct layout *layout)
{
    if (!tally_thread(worker->task, worker->tally)) {
        return;
    }
    /* Beside hardware counts, which /proc lacks, it would bend their ratios. */
    const bool tops_up = !bank_is_scarce(bank);
    for (guint i = 0; tops_up && i < bank->len; i++) {
        struct tap *tap = find_newest(worker, bank->pdata[i]);
        if (tap) {
            tap_read(bank->pdata[i], tap, worker->readings);
        }
    }
    worker->claims = g_new0(struct reading, layout->plan->placement_count + 1);
    for (size_t i = 0; i < layout->plan->placement_count; i++) {
        const struct probe *probe = layout_probe(layout, i);
        const struct encoding *encoding =
            tops_up && probe->encodings->len > 0 ? (const void *)probe->encodings->data : NULL;
        const enum tally_count count = encoding && !encoding->attr.exclude_user
                                           ? tally_count_for(&encoding->attr)
                                           : probe->tally;
        if (count != TALLY_NOTHING) {
            const uint64_t time =
                excess(worker->tally[TALLY_CPU_TIME], worker->readings[i].enabled);
            worker->claims[i] =
                (struct reading){.value = excess(worker->tally[count], worker->readings[i].value),
                                 .enabled = time,
                                 .running = time};
        }
    }
}

void worker_read_tally(struct worker *worker, const struct layout *layout)
{
    uint64_t now[TALLY_NOTHING];
    const bool is_there =
        tally_thread(worker->task, now) && now[TALLY_CPU_TIME] >= worker->tally[TALLY_CPU_TIME];
    if (!is_there) {
        memcpy(now, worker->tally, sizeof now);
    }
    const uint64_t time = now[TALLY_CPU_TIME] - worker->tally[TALLY_CPU_TIME];
    for (size_t i = 0; i < layout->plan->placement_count; i++) {
        const enum tally_count count = layout_probe(layout, i)->tally;
        if (count != TALLY_NOTHING) {
            /* A thread that has gone has taken its last counts with it. */
            worker->readings[i] =
                (struct reading){.value = excess(now[count], worker->tally[count]),
                                 .enabled = time + !is_there,
                                 .running = time};
        }
    }
    memcpy(worker->tally, now, sizeof now);
    worker->scope.ended |= !is_there;
}

void worker_look(struct worker *worker)
{
    struct task_stat stat;
    errno = 0;
    if (task_read_stat(worker->task, &stat) && stat.start == worker->start) {
        g_strlcpy(worker->scope.name, stat.name, sizeof worker->scope.name);
        worker->scope.ended |= task_is_dead(&stat);
    } else {
        worker->scope.ended |= !access_is_shortage(errno);
    }
}
