#include "backend/sources/proc/child_watch.h"

#include "backend/sources/live/backend.h"

#include <unistd.h>

/* The kernel adds to this event wherever it adds to a task's minor faults in /proc, but for those
 * that it takes on the task's behalf. So the event is never ahead unless a task is missing. */
static int open_faults(const struct live *live)
{
    struct perf_event_attr attr = perf_dummy();
    attr.config = PERF_COUNT_SW_PAGE_FAULTS_MIN;
    attr.exclude_kernel = !access_permits(&live->prober.access, ACCESS_KERNEL);
    attr.inherit = attr.disabled = attr.enable_on_exec = 1;
    return perf_open(&attr, perf_site_of_task(launch_pid(live->target->launch)), -1);
}

struct child_watch child_watch_open(const struct live *live)
{
    const bool takes_event = open_target_awaits_exec(live->target) &&
                             open_target_has_descendants(live->target) &&
                             live->backends[BACKEND_PERF] && !live->prober.access.refusal;
    return (struct child_watch){.live = live,
                                .births = live_count_births(live),
                                .faults_fd = takes_event ? open_faults(live) : -1};
}

void child_watch_close(struct child_watch *watch)
{
    if (watch->faults_fd >= 0) {
        close(watch->faults_fd);
    }
}

bool child_watch_begin_look(struct child_watch *watch, GArray *pids)
{
    const struct live *live = watch->live;
    if (watch->faults_fd >= 0 && open_target_task(live->target, 0)->has_ended &&
        read(watch->faults_fd, &watch->faults, sizeof watch->faults) < 0) {
        watch->faults = 0;
    }
    const uint64_t before = watch->births;
    watch->births = live_count_births(live);
    /* The count starts over where one back end takes over from another. */
    watch->is_logged = watch->births != BIRTHS_UNKNOWN && watch->births >= before;
    watch->unfound += watch->is_logged ? (int64_t)(watch->births - before) : 0;
    if (watch->unfound > 0) {
        g_autoptr(GArray) known = live_list_processes(live->owner ? live->owner : live);
        g_array_append_vals(pids, known->data, known->len);
    }
    return watch->unfound > 0;
}

static bool is_free(pid_t id)
{
    struct task_stat stat;
    /* A parent that does not wait may go on before the kernel has let go of its child. */
    return !task_read_stat((struct task){id, id}, &stat) || stat.state == 'X';
}

/* A task that outlasts the look has been found by it, or is no child of the target. */
static bool has_freed_id(struct child_look look)
{
    const pid_t first = look.forks->earlier[0] + 1, last = look.forks->last;
    for (pid_t id = first; id <= last; id++) {
        if (!g_hash_table_contains(look.counted, GINT_TO_POINTER(id)) && is_free(id)) {
            return true;
        }
    }
    return first > last; /* the ids have wrapped around, or cannot be read */
}

enum unseen_children child_watch_end_look(struct child_watch *watch, struct child_look look)
{
    /* A look is not made in an instant, so what one finds holds for the next too. */
    const bool has_run = look.has_run || watch->had_run;
    const bool has_reaped = look.has_reaped || watch->had_reaped;
    watch->had_run = look.has_run;
    watch->had_reaped = look.has_reaped;
    watch->unfound = watch->is_logged ? MAX(watch->unfound, 0) - look.found : 0;
    const bool has_unseen =
        open_target_has_descendants(watch->live->target) &&
        (watch->is_logged ? watch->unfound > 0 : look.forks && has_run && has_freed_id(look));
    const bool is_lost = has_unseen && (look.has_ignoring || (watch->is_logged && !has_reaped));
    /* A child leaves /proc a moment before its parent has its counts. */
    watch->is_waiting = is_lost && !look.has_ignoring && !watch->is_waiting;
    if (watch->is_waiting) {
        return UNSEEN_NONE;
    }
    watch->unfound = MIN(watch->unfound, 0);
    return is_lost                              ? UNSEEN_LOST
           : has_unseen && watch->faults_fd < 0 ? UNSEEN_MAYBE_LOST
                                                : UNSEEN_NONE;
}

uint64_t child_watch_take_lost_faults(struct child_watch *watch, uint64_t counted)
{
    const uint64_t lost = number_excess(watch->faults, counted + watch->lost_faults);
    watch->lost_faults += lost;
    return lost;
}
