#include "backend/sources/states/thread_times.h"

#include <string.h>

/* The log and the scheduler read their clocks at different points of a switch. */
#define END_ERROR_NS NS_PER_MS

void time_split_add(struct time_split *sum, const struct time_split *more)
{
    for (size_t i = 0; i < THREAD_STATE_COUNT; i++) {
        sum->states[i] += more->states[i];
    }
    for (size_t i = 0; i < WAIT_UNKNOWN; i++) {
        sum->kinds[i] += more->kinds[i];
    }
    sum->system += more->system;
    sum->unsure += more->unsure;
    sum->unseen += more->unseen;
    sum->is_denied |= more->is_denied;
}

void thread_times_start(struct thread_times *times, const struct thread_look *look, bool is_logged)
{
    const bool is_blocked = look->state == THREAD_BLOCKED;
    *times =
        (struct thread_times){.split = times->split,
                              .last = *look,
                              .given_until = look->time,
                              .given_queue = look->queue_ns,
                              .queued_since = look->time,
                              .has_older_stay = look->state == THREAD_QUEUED && look->arrivals > 0,
                              .has_blocked = is_blocked,
                              .kind = is_blocked ? look->kind : WAIT_UNKNOWN,
                              .is_logged = is_logged,
                              .state = look->state,
                              .since = look->time};
}

void thread_times_switch(struct thread_times *times, uint64_t time, enum thread_state state)
{
    if (time >= times->last.time) {
        const uint64_t span = number_excess(time, MAX(times->since, times->last.time));
        times->logged[times->state] += span;
        times->first_wait += !times->has_switched && times->state == THREAD_BLOCKED ? span : 0;
        times->logged_arrivals += state == THREAD_RUNNING;
        times->state = state;
        times->since = time;
    }
    times->has_switched = true;
}

/* The part `first` is the rest of the wait that was seen last. The other waits since then are taken
 * to be of the kind that is seen now, or else of that last one. */
static void give_wait(struct thread_times *times, uint64_t wait, uint64_t first, enum wait_kind now)
{
    struct time_split *split = &times->split;
    const uint64_t earlier = times->kind < WAIT_UNKNOWN ? MIN(first, wait) : 0;
    split->states[THREAD_BLOCKED] += wait;
    if (earlier > 0) {
        split->kinds[times->kind] += earlier;
    }
    times->kind = now == WAIT_UNKNOWN ? times->kind : now;
    times->unsorted += wait - earlier;
    split->is_denied |= times->kind == WAIT_DENIED && wait > 0;
    if (times->kind < WAIT_UNKNOWN) {
        split->kinds[times->kind] += times->unsorted;
        times->unsorted = 0;
    }
}

/* The earliest time from which a thread that is queued is known to have been so. */
static uint64_t find_queued_since(const struct thread_times *times, const struct thread_look *look)
{
    if (times->last.state == THREAD_QUEUED && times->last.arrivals == look->arrivals) {
        return times->queued_since;
    }
    return times->is_logged && times->state == THREAD_QUEUED ? MIN(times->since, look->time)
                                                             : look->time;
}

/* What the last look has held back, since it may have been either queued or blocked. */
static uint64_t held_time(const struct thread_times *times)
{
    return times->has_blocked && times->last.state == THREAD_QUEUED
               ? number_excess(times->last.time, times->given_until)
               : 0;
}

static void give_run(struct thread_times *times, const struct thread_look *look)
{
    const uint64_t run = number_excess(look->run_ns, times->last.run_ns);
    times->split.states[THREAD_RUNNING] += run;
    times->split.system += MIN(number_excess(look->system_ns, times->last.system_ns), run);
    times->given_until += run;
}

/* The time that the log has the thread on a CPU and the scheduler does not, beyond the lag of its
 * sum: a hypervisor or interrupts had that CPU. Call it before give_run. */
static uint64_t take_stolen(struct thread_times *times, const struct thread_look *look)
{
    if (!times->is_logged) {
        return 0;
    }
    const bool runs_on = times->state == THREAD_RUNNING && look->state == THREAD_RUNNING;
    const uint64_t on_cpu =
        times->logged[THREAD_RUNNING] +
        (runs_on ? number_excess(look->time, MAX(times->since, times->last.time)) : 0);
    const int64_t lag = (int64_t)TASK_CLOCK_LAG_NS;
    const int64_t balance = times->unaccounted_run + (int64_t)on_cpu -
                            (int64_t)number_excess(look->run_ns, times->last.run_ns);
    times->unaccounted_run = CLAMP(balance, -lag, look->state == THREAD_RUNNING ? lag : 0);
    return (uint64_t)MAX(balance - times->unaccounted_run, 0);
}

void thread_times_look(struct thread_times *times, const struct thread_look *look, bool must_give)
{
    const bool is_queued = look->state == THREAD_QUEUED;
    const bool is_same_stay =
        times->last.state == look->state && times->last.arrivals == look->arrivals;
    const bool is_preempted = times->is_logged && times->state == THREAD_QUEUED;
    const uint64_t off_cpu =
        held_time(times) + times->logged[THREAD_BLOCKED] + times->logged[THREAD_QUEUED];
    times->has_blocked |= look->state == THREAD_BLOCKED || look->blocks != times->last.blocks;
    times->queued_since = find_queued_since(times, look);
    uint64_t stolen = take_stolen(times, look);
    give_run(times, look);

    uint64_t left = number_excess(look->time, times->given_until);
    const uint64_t queued = look->queue_ns + (is_queued ? look->time - times->queued_since : 0);
    uint64_t owed = number_excess(queued, times->given_queue);
    uint64_t queue = MIN(owed, left);
    times->given_queue += queue;
    left -= queue;
    if (times->has_older_stay && look->arrivals != times->last.arrivals) {
        /* The sum now has all of that stay, with a part of unknown length from before the start. */
        times->has_older_stay = false;
        times->given_queue += owed - queue;
        times->split.unsure += times->has_blocked ? queue : 0;
        owed = queue;
    }
    /* More than the lag of the sums means that some of this has been given as blocked time. */
    times->split.unsure += owed - queue > TASK_CLOCK_LAG_NS ? MIN(owed - queue, queue) + 1 : 0;
    stolen = MIN(stolen, left);
    left -= stolen;
    if (!times->has_blocked) {
        /* What is left beyond the lag of its running time was stolen too. */
        const uint64_t more = is_queued ? left : number_excess(left, TASK_CLOCK_LAG_NS);
        times->given_queue += is_queued ? more : 0;
        queue += more;
    } else if (!is_queued || is_preempted || must_give) {
        const uint64_t first = times->is_logged ? times->first_wait
                               : is_same_stay   ? left
                                                : left / 2;
        if (is_queued && !is_preempted) {
            times->split.unsure +=
                times->is_logged ? MIN(left, number_excess(look->time, times->since)) : left;
        }
        /* A thread on a CPU has run since the last tick too, which its sum lacks. The log tells
         * how long that can be, and how long it has been off a CPU. */
        const uint64_t lag =
            look->state == THREAD_RUNNING && times->is_logged && times->state == THREAD_RUNNING
                ? MIN(number_excess(look->time, times->since), TASK_CLOCK_LAG_NS)
                : 0;
        const uint64_t wait = CLAMP(number_excess(off_cpu, queue), number_excess(left, lag), left);
        give_wait(times, wait, times->last.state == THREAD_BLOCKED ? first : 0,
                  look->state == THREAD_BLOCKED ? look->kind : WAIT_UNKNOWN);
        times->given_until += wait;
        times->has_blocked = look->state == THREAD_BLOCKED || wait < left;
    }
    times->split.states[THREAD_QUEUED] += queue + stolen;
    times->given_until += queue + stolen;

    times->last = *look;
    times->since = times->state == look->state ? times->since : look->time;
    times->state = look->state;
    times->has_switched = false;
    times->first_wait = times->logged_arrivals = 0;
    memset(times->logged, 0, sizeof times->logged);
}

void thread_times_end(struct thread_times *times, uint64_t time, const struct thread_look *remains)
{
    g_assert(times->is_logged);
    thread_times_switch(times, time, THREAD_BLOCKED);
    const struct thread_look *last = &times->last;
    const uint64_t left = number_excess(time, times->given_until);
    uint64_t wait = MIN(times->logged[THREAD_BLOCKED] + held_time(times), left);
    uint64_t queue = MIN(times->logged[THREAD_QUEUED], left - wait);
    if (remains) {
        /* The log lacks the stays in the queue after each wakeup, and those after the exit, while
         * the thread freed its memory. The latter fill at most the time that it did not run then.
         */
        const uint64_t unlogged = number_excess(remains->queue_ns, times->given_queue + queue);
        const uint64_t run = number_excess(remains->run_ns, last->run_ns);
        const uint64_t late_run = number_excess(run, left - wait - queue);
        const uint64_t stolen = number_excess(left - wait - queue, run);
        const uint64_t late_queue =
            remains->arrivals > last->arrivals + times->logged_arrivals
                ? MIN(unlogged, number_excess(remains->time, time + late_run))
                : 0;
        const uint64_t woken = MIN(unlogged - late_queue, wait);
        wait -= woken;
        queue += woken + late_queue + stolen;
        times->split.unsure += remains->is_at_death ? 0 : MIN(late_queue, wait);
        give_run(times, remains);
        /* Some of that run may have been given as waiting or queued, and it is not known which. */
        const uint64_t excess = number_excess(times->given_until + wait + queue, remains->time);
        times->split.unsure += excess > END_ERROR_NS ? excess : 0;
        queue -= MIN(queue, number_excess(excess, wait));
        wait -= MIN(wait, excess);
    } else {
        /* Nothing is left to tell how long it was queued after each wakeup, or in which mode it
         * ran. */
        const uint64_t run = left - wait - queue;
        times->split.states[THREAD_RUNNING] += run;
        times->split.system +=
            last->run_ns ? (uint64_t)((double)run * (double)last->system_ns / (double)last->run_ns)
                         : 0;
        times->split.unsure += wait;
    }
    times->split.states[THREAD_QUEUED] += queue;
    give_wait(times, wait, 0, WAIT_UNKNOWN);
}
