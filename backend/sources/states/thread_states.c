#include "backend/sources/states/thread_states.h"

#include "backend/sources/live/thread_tracker.h"
#include "backend/sources/states/state_log.h"
#include "backend/sources/states/thread_look.h"

#include <unistd.h>

/* How long the log stays closed after it could not keep up, or could not be opened. */
#define LOG_PAUSE_NS (10 * NS_PER_SECOND)
/* A process that still has its memory so long after its logged exit has only lost the log. */
#define EXIT_NS (50 * NS_PER_MS)

enum {
    /* A thread that has not run may have been woken all the same, which only a look shows. So many
     * get one for each frame, in turn. */
    IDLE_LOOKS = 64,
    LOOKS_PER_DRAIN = 64
};

struct followed_thread {
    struct task task;
    uint64_t start;      /* as in task_stat; 0 before the first look */
    uint64_t exit_time;  /* by the log, or 0 */
    uint64_t rowless_ns; /* what has gone to the rest, while other threads had rows */
    bool is_gone, has_ended;
    struct thread_times times;
};

struct thread_states {
    struct live *live;
    bool with_kinds;
    GPtrArray *threads; /* struct followed_thread; one that has ended stays for its row's sake */
    GHashTable *by_tid;
    struct followed_thread *last_changed; /* one of by_tid, or NULL; the log mostly stays with it */
    GHashTable *clocks;                   /* struct process_clock, by PID; used without the log */
    struct state_log *log;                /* or NULL */
    bool log_is_whole; /* it covers every thread, so none has to be searched for */
    uint64_t log_time; /* when to try for one again */
    struct fork_watch forks;
    bool had_forks;
    uint64_t listed_at;
    uint64_t birth_time;  /* of the last thread that was added */
    uint64_t wakeup_time; /* of the last one in the log */
    bool awaits_origin;   /* counting began before the frames' axis did */
    guint next_idle;
    struct time_split rest; /* of threads that have ended without a row, or were never seen */
};

struct process_clock {
    uint64_t clock, sweep_time;
    bool is_idle;
    int64_t unexplained_ns; /* what the clock has, and the threads' running times lack */
};

static struct followed_thread *find(const struct thread_states *states, pid_t tid)
{
    return g_hash_table_lookup(states->by_tid, GINT_TO_POINTER(tid));
}

static struct followed_thread *add(struct thread_states *states, struct task task,
                                   const struct thread_look *look, bool is_logged)
{
    struct followed_thread *thread = g_new0(struct followed_thread, 1);
    thread->task = task;
    states->birth_time = MAX(states->birth_time, look->time);
    thread_times_start(&thread->times, look, is_logged);
    g_ptr_array_add(states->threads, thread);
    g_hash_table_insert(states->by_tid, GINT_TO_POINTER(task.tid), thread);
    return thread;
}

static struct tracked_thread *find_row(const struct thread_states *states,
                                       const struct followed_thread *thread)
{
    const struct thread_tracker *tracker = states->live->tracker;
    struct tracked_thread *row =
        tracker ? g_hash_table_lookup(tracker->by_tid, GINT_TO_POINTER(thread->task.tid)) : NULL;
    return row && (!thread->start || row->start == thread->start) ? row : NULL;
}

/* `remains` is as for thread_times_end. */
static void end(struct thread_states *states, struct followed_thread *thread,
                const struct thread_look *remains)
{
    struct thread_times *times = &thread->times;
    if (thread->exit_time && times->is_logged) {
        thread_times_end(times, thread->exit_time, remains);
    } else if (remains) {
        /* When it ended is not known, unless that is what has just woken the source. */
        struct thread_look look = *remains;
        times->split.unseen +=
            states->live->source.ended ? 1 : number_excess(look.time, times->last.time);
        look.time = states->live->source.ended
                        ? look.time
                        : times->last.time + number_excess(look.run_ns + look.queue_ns,
                                                           times->last.run_ns + times->given_queue);
        thread_times_look(times, &look, true);
    } else {
        times->split.unseen += number_excess(number_now_ns(), times->given_until) + 1;
    }
    thread->has_ended = true;
    states->last_changed = NULL;
    g_hash_table_remove(states->by_tid, GINT_TO_POINTER(thread->task.tid));
}

static void take_change(const struct state_change *change, void *context)
{
    struct thread_states *states = context;
    if (!states->last_changed || states->last_changed->task.tid != change->task.tid) {
        states->last_changed = find(states, change->task.tid);
    }
    struct followed_thread *thread = states->last_changed;
    if (change->kind == CHANGE_FORK && (!thread || thread->exit_time)) {
        if (thread) {
            end(states, thread, NULL);
        }
        add(states, change->task,
            &(struct thread_look){.time = change->time, .state = THREAD_QUEUED}, true);
    } else if (thread && change->kind == CHANGE_EXIT) {
        /* A second exit is that of another thread, which has called exec and taken the id. */
        thread->times.split.unseen +=
            thread->exit_time ? number_excess(change->time, thread->exit_time) : 0;
        thread->exit_time = change->time;
    } else if (thread && change->kind == CHANGE_SWITCH && !thread->exit_time) {
        if (thread->times.state == THREAD_BLOCKED) {
            states->wakeup_time = change->time;
        }
        thread_times_switch(&thread->times, change->time, change->state);
    }
}

static struct task_table *table_of(const struct thread_states *states)
{
    return states->live->target->table;
}

/* Keeps the log from overflowing while /proc is read thread by thread. A table is quick, and the
 * changes that a thread has been given must not be newer than its look. */
static void drain_now_and_then(struct thread_states *states, guint index)
{
    if (!table_of(states) && (index + 1) % LOOKS_PER_DRAIN == 0) {
        thread_states_drain(states);
    }
}

/* Adds the threads of a fresh listing that are not followed yet, and returns whether there were
 * any. */
static bool add_listed(struct thread_states *states, const GArray *tasks, bool is_first)
{
    const uint64_t tick_ns = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    bool has_added = false;
    for (guint i = 0; i < tasks->len; i++) {
        const struct task task = g_array_index(tasks, struct task, i);
        struct thread_look look;
        struct task_stat stat;
        drain_now_and_then(states, i);
        if (find(states, task.tid) ||
            !thread_look_read(table_of(states), task, &(struct thread_look){0}, states->with_kinds,
                              &look, &stat) ||
            task_is_dead(&stat)) {
            continue;
        }
        const uint64_t age = number_excess(tasks_start_of_now(), stat.start) * tick_ns;
        const bool is_new = !is_first && age <= look.time - states->listed_at + 2 * tick_ns;
        if (is_new) {
            look = (struct thread_look){.time = look.time - MAX(age, look.run_ns + look.queue_ns),
                                        .state = THREAD_QUEUED};
        }
        struct followed_thread *thread = add(states, task, &look, false);
        has_added = true;
        thread->start = stat.start;
        thread->times.split.unseen = is_first ? 0
                                     : is_new ? tick_ns / 2
                                              : look.time - states->listed_at;
    }
    return has_added;
}

/* Whether the log has told of its exit, and /proc could add nothing. Only a main thread stays there
 * as a zombie, or has its id taken over by a thread that calls exec. */
static bool has_left_nothing(const struct thread_states *states,
                             const struct followed_thread *thread)
{
    if (!thread->exit_time || thread->task.tid != thread->task.pid) {
        return thread->exit_time != 0;
    }
    const struct tracked_thread *row = find_row(states, thread);
    return row && row->at_death && !task_table_find(table_of(states), thread->task);
}

static GArray *list_tasks(const struct thread_states *states)
{
    g_autoptr(GArray) others = live_list_processes(states->live);
    for (guint i = 0; i < states->threads->len; i++) {
        const struct followed_thread *thread = states->threads->pdata[i];
        if (thread->task.tid == thread->task.pid && !thread->has_ended &&
            !has_left_nothing(states, thread) && task_is_same(thread->task, thread->start)) {
            g_array_append_val(others, thread->task.pid);
        }
    }
    GArray *tasks = g_array_new(false, false, sizeof(struct task));
    open_target_list(states->live->target, others, tasks);
    return tasks;
}

static void open_log(struct thread_states *states, bool is_first)
{
    const uint64_t now = number_now_ns();
    fork_watch_check(&states->forks);
    g_autoptr(GArray) tasks = list_tasks(states);
    states->log =
        states->live->prober.access.refusal
            ? NULL
            : state_log_new(states->live->target, tasks, states->live->options.works_in_batches);
    states->log_time = now + LOG_PAUSE_NS;
    task_table_read(table_of(states)); /* since each look has to be newer than the log */
    add_listed(states, tasks, is_first);
    states->listed_at = now;
    for (guint i = 0; states->log && i < tasks->len; i++) {
        struct followed_thread *thread = find(states, g_array_index(tasks, struct task, i).tid);
        if (thread) {
            thread->times.is_logged = true;
            thread->times.has_switched = !is_first;
        }
    }
    g_hash_table_remove_all(states->clocks);
    states->log_is_whole = states->log != NULL;
    /* A thread that was created meanwhile may not have inherited the log. */
    if (!open_target_awaits_exec(states->live->target) && fork_watch_check(&states->forks)) {
        g_autoptr(GArray) again = list_tasks(states);
        thread_states_drain(states);
        states->log_is_whole &= !add_listed(states, again, false);
    }
}

struct thread_states *thread_states_new(struct live *live, bool with_kinds)
{
    struct thread_states *states = g_new(struct thread_states, 1);
    *states = (struct thread_states){.live = live,
                                     .with_kinds = with_kinds,
                                     .threads = g_ptr_array_new_with_free_func(g_free),
                                     .by_tid = g_hash_table_new(NULL, NULL),
                                     .clocks = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                     .forks = fork_watch_open(),
                                     .awaits_origin = !live->origin};
    if (live->target->launch) {
        launch_await_child(live->target->launch);
    }
    open_log(states, true);
    return states;
}

void thread_states_free(struct thread_states *states)
{
    if (states) {
        state_log_free(states->log);
        fork_watch_close(&states->forks);
        g_hash_table_unref(states->clocks);
        g_hash_table_unref(states->by_tid);
        g_ptr_array_unref(states->threads);
        g_free(states);
    }
}

void thread_states_ask_kinds(struct thread_states *states, bool with_kinds)
{
    states->with_kinds = with_kinds;
}

/* Time before the frames' axis starts is left out, where it is sure to have been idle. */
static void move_to_origin(struct thread_states *states)
{
    const uint64_t origin = states->live->origin;
    for (guint i = 0; i < states->threads->len; i++) {
        struct thread_times *times = &((struct followed_thread *)states->threads->pdata[i])->times;
        if (times->last.state == THREAD_BLOCKED || states->live->target->launch) {
            times->given_until = times->last.time = MAX(origin, times->last.time);
        }
        /* That a command waited for its start says nothing of what it waits for later. */
        times->kind = states->live->target->launch ? WAIT_UNKNOWN : times->kind;
    }
    states->awaits_origin = false;
}

void thread_states_drain(struct thread_states *states)
{
    if (states->awaits_origin && states->live->origin) {
        move_to_origin(states);
    }
    if (!states->log || state_log_drain(states->log, take_change, states)) {
        return;
    }
    g_clear_pointer(&states->log, state_log_free);
    states->log_is_whole = false;
    states->had_forks = true;
    states->log_time = number_now_ns() + LOG_PAUSE_NS;
    for (guint i = 0; i < states->threads->len; i++) {
        ((struct followed_thread *)states->threads->pdata[i])->times.is_logged = false;
    }
    source_notify(&states->live->source, NOTICE_METHOD,
                  "threads switch too often to follow each switch, so their states are sampled");
}

uint64_t thread_states_drain_time(const struct thread_states *states)
{
    return states->log ? state_log_due_time(states->log) : TIME_NEVER;
}

static struct process_clock *read_clock(const struct thread_states *states, pid_t pid,
                                        uint64_t sweep_time)
{
    struct process_clock *process = g_hash_table_lookup(states->clocks, GINT_TO_POINTER(pid));
    if (!process) {
        process = g_new0(struct process_clock, 1);
        g_hash_table_insert(states->clocks, GINT_TO_POINTER(pid), process);
    }
    if (process->sweep_time != sweep_time) {
        const uint64_t before = process->clock;
        process->is_idle =
            task_read_process_clock(pid, &process->clock) && process->clock == before;
        process->unexplained_ns += process->sweep_time ? (int64_t)(process->clock - before) : 0;
        process->sweep_time = sweep_time;
    }
    return process;
}

static bool is_idle(const struct thread_states *states, const struct followed_thread *thread,
                    const struct process_clock *process)
{
    const struct thread_times *times = &thread->times;
    if (times->last.state != THREAD_BLOCKED || thread->exit_time ||
        (states->with_kinds && times->last.kind == WAIT_UNKNOWN)) {
        return false;
    }
    return process ? process->is_idle || !thread_look_has_run(thread->task, &times->last)
                   : !times->has_switched;
}

/* A row ends when the exit begins, and can get nothing after that frame. */
static bool is_in_last_frame(const struct thread_states *states,
                             const struct followed_thread *thread)
{
    const struct tracked_thread *row = find_row(states, thread);
    return row && row->scope.ended;
}

static void look_at(struct thread_states *states, struct followed_thread *thread, bool must_give)
{
    struct thread_times *times = &thread->times;
    struct thread_look look;
    struct task_stat stat;
    thread->is_gone = has_left_nothing(states, thread) ||
                      !thread_look_read(table_of(states), thread->task, &times->last,
                                        states->with_kinds, &look, &stat) ||
                      (thread->start && stat.start != thread->start);
    if (thread->is_gone) {
        return;
    }
    thread->start = stat.start;
    if (task_is_dead(&stat)) {
        thread_states_drain(states);
        end(states, thread, &look);
    } else if (thread->exit_time && (look.time < thread->exit_time + EXIT_NS ||
                                     !task_read_memory(thread->task, &(struct task_memory){0}))) {
        if (must_give && is_in_last_frame(states, thread)) {
            thread_times_look(times, &look, true);
        }
    } else if (thread->exit_time || look.run_ns < times->last.run_ns) {
        /* It has called exec: of a privileged program, or from another thread, which has its id
         * now. */
        times->split.unseen += number_excess(look.time, times->given_until) + 1;
        thread_times_start(times, &look, false);
        thread->exit_time = 0;
        states->log_is_whole = false;
    } else {
        thread_times_look(times, &look, must_give);
    }
}

/* Without the log, threads may come and go between two looks. Their CPU time is the least that
 * they have lived. */
static gboolean settle_clock(void *pid G_GNUC_UNUSED, void *element, void *context)
{
    struct thread_states *states = context;
    struct process_clock *process = element;
    if (process->unexplained_ns > (int64_t)TASK_CLOCK_LAG_NS && states->had_forks) {
        states->rest.unseen += (uint64_t)process->unexplained_ns;
    }
    process->unexplained_ns = 0;
    return process->sweep_time < states->listed_at;
}

static void search(struct thread_states *states, uint64_t now)
{
    /* A new thread has its id a moment before /proc shows it, so a fork is worth two listings. */
    const bool has_forks =
        states->live->target->request->kind != TARGET_THREADS && fork_watch_check(&states->forks);
    if (has_forks || states->had_forks) {
        g_autoptr(GArray) tasks = list_tasks(states);
        add_listed(states, tasks, false);
        states->rest.unseen += has_forks;
    }
    states->had_forks = has_forks;
    states->listed_at = now;
}

/* Whether each thread has a row with the sums of its whole life, by the frame after its end. */
static bool has_sums_at_death(const struct thread_states *states)
{
    return states->live->tracker && states->live->tracker->is_listed;
}

/* For a thread that /proc no longer has. */
static void end_gone_thread(struct thread_states *states, struct followed_thread *thread)
{
    const struct tracked_thread *row = find_row(states, thread);
    if (!row || !row->at_death || !thread->exit_time || !thread->times.is_logged) {
        end(states, thread, NULL);
        return;
    }
    struct thread_look look = thread_look_of_entry(row->at_death, &thread->times.last);
    look.is_at_death = true;
    end(states, thread, &look);
}

static void end_gone(struct thread_states *states)
{
    thread_states_drain(states);
    for (guint i = states->threads->len; i-- > 0;) {
        struct followed_thread *thread = states->threads->pdata[i];
        if (thread->is_gone && !thread->has_ended) {
            end_gone_thread(states, thread);
        }
        if (thread->has_ended && !find_row(states, thread)) {
            time_split_add(&states->rest, &thread->times.split);
            g_ptr_array_remove_index_fast(states->threads, i);
        }
    }
}

static void sweep(struct thread_states *states, bool is_for_frame)
{
    const uint64_t now = number_now_ns();
    thread_states_drain(states);
    if (states->log_is_whole) {
        states->listed_at = now;
    } else {
        search(states, now);
    }
    const bool has_table = task_table_read(table_of(states));
    const guint count = states->threads->len;
    for (guint i = 0; i < count; i++) {
        drain_now_and_then(states, i);
        struct followed_thread *thread = states->threads->pdata[i];
        if (thread->has_ended || thread->is_gone) {
            continue;
        }
        struct thread_times *times = &thread->times;
        struct process_clock *process =
            times->is_logged ? NULL : read_clock(states, thread->task.pid, now);
        const bool has_turn =
            is_for_frame && (i + count - states->next_idle % count) % count < IDLE_LOOKS;
        const uint64_t run_ns = times->last.run_ns;
        if (has_table || has_turn || !is_idle(states, thread, process)) {
            look_at(states, thread, is_for_frame);
        } else if (is_for_frame) {
            struct thread_look look = times->last;
            look.time = MAX(now, look.time);
            thread_times_look(times, &look, true);
        }
        if (process) {
            process->unexplained_ns -= (int64_t)(times->last.run_ns - run_ns);
        }
    }
    states->next_idle += is_for_frame ? IDLE_LOOKS : 0;
    g_hash_table_foreach_remove(states->clocks, settle_clock, states);
    if (is_for_frame || !has_sums_at_death(states)) {
        end_gone(states);
    }
    if (!states->log && now >= states->log_time && !states->live->source.ended) {
        open_log(states, false);
    }
}

bool thread_states_are_steady(const struct thread_states *states, uint64_t span_ns)
{
    return states->log_is_whole &&
           (has_sums_at_death(states) || number_now_ns() > states->birth_time + span_ns);
}

uint64_t thread_states_time_without_wakeups(const struct thread_states *states)
{
    return states->log_is_whole
               ? number_excess(states->listed_at, MAX(states->birth_time, states->wakeup_time))
               : 0;
}

void thread_states_look(struct thread_states *states)
{
    sweep(states, false);
}

void thread_states_take(struct thread_states *states, time_split_visitor *visit, void *context)
{
    sweep(states, true);
    for (guint i = states->threads->len; i-- > 0;) {
        struct followed_thread *thread = states->threads->pdata[i];
        struct time_split *split = &thread->times.split;
        struct tracked_thread *row = find_row(states, thread);
        if (row) {
            split->unseen += thread->rowless_ns;
            thread->rowless_ns = 0;
            row->has_exited |= thread->has_ended;
            row->has_states = true;
            visit(row, split, context);
        } else {
            time_split_add(&states->rest, split);
            for (size_t k = 0; states->live->tracker && k < THREAD_STATE_COUNT; k++) {
                thread->rowless_ns += split->states[k];
            }
        }
        *split = (struct time_split){0};
        thread->times.unsorted = 0;
        if (thread->has_ended) {
            g_ptr_array_remove_index_fast(states->threads, i);
        }
    }
    /* Without the log, a thread can get its row and end between two listings. */
    const struct thread_tracker *tracker = states->live->tracker;
    for (guint i = 0; tracker && i < tracker->threads->len; i++) {
        if (!thread_tracker_at(tracker, i)->has_states) {
            visit(thread_tracker_at(tracker, i), &(struct time_split){.unseen = 1}, context);
        }
    }
    visit(NULL, &states->rest, context);
    states->rest = (struct time_split){0};
}
