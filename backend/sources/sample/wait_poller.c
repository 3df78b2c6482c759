#include "backend/sources/sample/wait_poller.h"

#include "backend/perf/access.h"
#include "backend/perf/sampling_thread.h"

#include <math.h>
#include <string.h>
#include <time.h>

enum {
    /* Files stay open for as many threads as a part of the descriptors is enough for. */
    DESCRIPTOR_PARTS = 8,
    /* Looks pause while this much waits to be taken. */
    MAX_WAITING_SIZE = 64 << 20,
    /* The cost of a look is an average over about so many, or over those that a second allows. */
    AVERAGED_LOOKS = 16,
    /* In mean pauses. */
    MAX_PAUSE_PAUSES = 6
};

struct wait_poller {
    struct wait_pace pace;
    bool finds_threads, finds_processes;
    GThread *thread; /* NULL once it has stopped */

    /* The thread's own. */
    GHashTable *threads; /* struct wait_thread, by TID */
    size_t most_open;
    struct fork_watch forks;
    GRand *random;
    uint64_t last_look, look_count, arrivals;
    double cost_ns, pause_ns; /* the means */
    GPtrArray *found;         /* struct polled_wait, of one look */
    struct polled_wait *room; /* with WAIT_STACK_SIZE bytes */

    GMutex lock; /* for the rest */
    GCond stop;
    bool is_stopping;
    GArray *new_processes; /* pid_t */
    GPtrArray *waiting;    /* struct polled_wait */
    size_t waiting_size;
    uint64_t start;
    struct wait_rates rates;
};

void polled_wait_free(struct polled_wait *wait)
{
    explicit_bzero(wait->stack, wait->sample.stack_size);
    g_free(wait);
}

/* NULL if it is known. */
static struct wait_thread *add_thread(const struct wait_poller *poller, struct task task)
{
    if (g_hash_table_contains(poller->threads, GINT_TO_POINTER(task.tid))) {
        return NULL;
    }
    /* Its time counts from the last look, though it was born later. On average that is as much as
     * it will lose between its last sample and its end. */
    struct wait_thread *thread = wait_thread_new(
        task, poller->last_look, g_hash_table_size(poller->threads) < poller->most_open);
    g_hash_table_insert(poller->threads, GINT_TO_POINTER(task.tid), thread);
    return thread;
}

/* `pids` has the processes that it was told of. Short ones have gone since. */
static void find_new_threads(struct wait_poller *poller, GArray *pids)
{
    for (guint i = pids->len; i-- > 0;) {
        if (task_is_gone(g_array_index(pids, pid_t, i))) {
            g_array_remove_index_fast(pids, i);
        }
    }
    if (!poller->finds_threads || (!fork_watch_check(&poller->forks) && pids->len == 0)) {
        return;
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, poller->threads);
    for (gpointer thread = NULL; g_hash_table_iter_next(&each, NULL, &thread);) {
        g_array_append_val(pids, ((const struct wait_thread *)thread)->task.pid);
    }
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    tasks_list(pids, poller->finds_processes, tasks);
    for (guint i = 0; i < tasks->len; i++) {
        add_thread(poller, g_array_index(tasks, struct task, i));
    }
}

/* Returns the size of what it found. */
static size_t look_at_thread(struct wait_poller *poller, struct wait_thread *thread)
{
    struct wait_sample *sample = &poller->room->sample;
    const uint64_t arrivals = thread->sums.arrivals;
    const enum wait_state state = wait_thread_look(thread, sample, poller->room->stack);
    poller->arrivals += number_excess(thread->sums.arrivals, arrivals);
    if (state == WAIT_THREAD_HAS_ENDED) {
        g_hash_table_remove(poller->threads, GINT_TO_POINTER(thread->task.tid));
    }
    if (state == WAIT_THREAD_HAS_ENDED || state == WAIT_THREAD_RUNS) {
        return 0;
    }
    const size_t size = sizeof *poller->room + sample->stack_size;
    g_ptr_array_add(poller->found, g_memdup2(poller->room, size));
    return size;
}

/* Threads that rest come last, since a short wait of another may end while hwtop has its CPU. */
static size_t look_at_threads(struct wait_poller *poller)
{
    const guint count = g_hash_table_size(poller->threads);
    g_autoptr(GPtrArray) order = g_ptr_array_sized_new(count);
    g_autoptr(GPtrArray) resting = g_ptr_array_sized_new(count);
    GHashTableIter each;
    g_hash_table_iter_init(&each, poller->threads);
    for (gpointer thread = NULL; g_hash_table_iter_next(&each, NULL, &thread);) {
        g_ptr_array_add(((const struct wait_thread *)thread)->is_resting ? resting : order, thread);
    }
    g_ptr_array_extend(order, resting, NULL, NULL);
    size_t total = 0;
    for (guint i = 0; i < order->len; i++) {
        total += look_at_thread(poller, order->pdata[i]);
    }
    return total;
}

/* The lock must be held. It is not while the target is read, which may have to wait for that. */
static void look(struct wait_poller *poller)
{
    g_autoptr(GArray) pids = g_array_copy(poller->new_processes);
    g_array_set_size(poller->new_processes, 0);
    g_mutex_unlock(&poller->lock);
    const uint64_t now = number_now_ns();
    find_new_threads(poller, pids);
    const size_t size = look_at_threads(poller);
    poller->last_look = now;
    poller->look_count++;
    g_mutex_lock(&poller->lock);
    g_ptr_array_extend(poller->waiting, poller->found, NULL, NULL);
    g_ptr_array_set_size(poller->found, 0);
    poller->waiting_size += size;
    poller->rates = (struct wait_rates){NS_PER_SECOND / poller->pause_ns,
                                        (double)poller->arrivals * NS_PER_SECOND /
                                            (double)MAX(now - poller->start, NS_PER_SECOND)};
}

static uint64_t thread_cpu_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

/* The first look copies every stack, so it tells little of what later ones cost. */
static void choose_pace(struct wait_poller *poller, uint64_t cost_ns)
{
    if (poller->look_count > 1) {
        const double seconds = (double)cost_ns / poller->pace.cpu_share / NS_PER_SECOND;
        poller->cost_ns +=
            ((double)cost_ns - poller->cost_ns) * CLAMP(seconds, 1.0 / AVERAGED_LOOKS, 0.5);
    }
    poller->pause_ns = MAX((double)NS_PER_SECOND / (double)poller->pace.frequency,
                           poller->cost_ns / poller->pace.cpu_share);
}

static void pause_at_random(struct wait_poller *poller)
{
    const double pauses = MIN(-log(1 - g_rand_double(poller->random)), MAX_PAUSE_PAUSES);
    const gint64 end = g_get_monotonic_time() + (gint64)(pauses * poller->pause_ns / 1000);
    while (!poller->is_stopping && g_cond_wait_until(&poller->stop, &poller->lock, end)) {
    }
}

static gpointer keep_looking(gpointer data)
{
    struct wait_poller *poller = data;
    sampling_thread_shorten_slice();
    g_mutex_lock(&poller->lock);
    for (uint64_t before = thread_cpu_ns(); !poller->is_stopping; pause_at_random(poller)) {
        if (poller->waiting_size < MAX_WAITING_SIZE) {
            look(poller);
            const uint64_t after = thread_cpu_ns();
            choose_pace(poller, after - before);
            before = after;
        }
    }
    look(poller);
    g_mutex_unlock(&poller->lock);
    return NULL;
}

struct wait_poller *wait_poller_new(const struct open_target *target, const GArray *tasks,
                                    struct wait_pace pace, GError **error)
{
    struct wait_poller *poller = g_new(struct wait_poller, 1);
    *poller = (struct wait_poller){
        .pace = pace,
        .finds_threads = target->request->kind != TARGET_THREADS,
        .finds_processes = open_target_has_descendants(target),
        .threads = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)wait_thread_free),
        .most_open = access_raise_descriptor_limit() / DESCRIPTOR_PARTS / WAIT_FILE_COUNT,
        .forks = fork_watch_open(),
        .random = g_rand_new(),
        .last_look = number_now_ns(),
        .start = number_now_ns(),
        .found = g_ptr_array_new(),
        .room = g_malloc(sizeof(struct polled_wait) + WAIT_STACK_SIZE),
        .new_processes = g_array_new(false, false, sizeof(pid_t)),
        .waiting = g_ptr_array_new()};
    g_mutex_init(&poller->lock);
    g_cond_init(&poller->stop);
    choose_pace(poller, 0);
    for (guint i = 0; i < tasks->len; i++) {
        const struct task task = g_array_index(tasks, struct task, i);
        struct wait_thread *thread = add_thread(poller, task);
        if (thread) {
            wait_thread_start_now(thread);
        }
    }
    /* So that the first look finds what was created since the caller's listing. */
    if (tasks->len > 0) {
        wait_poller_add_process(poller, g_array_index(tasks, struct task, 0).pid);
    }
    if (!(poller->thread = sampling_thread_new("hwtop-waits", keep_looking, poller, error))) {
        g_clear_pointer(&poller, wait_poller_free);
    }
    return poller;
}

void wait_poller_stop(struct wait_poller *poller)
{
    if (poller->thread) {
        g_mutex_lock(&poller->lock);
        poller->is_stopping = true;
        g_cond_signal(&poller->stop);
        g_mutex_unlock(&poller->lock);
        g_thread_join(g_steal_pointer(&poller->thread));
        g_hash_table_remove_all(poller->threads);
    }
}

void wait_poller_free(struct wait_poller *poller)
{
    wait_poller_stop(poller);
    g_ptr_array_set_free_func(poller->waiting, (GDestroyNotify)polled_wait_free);
    g_ptr_array_unref(poller->waiting);
    g_array_unref(poller->new_processes);
    g_cond_clear(&poller->stop);
    g_mutex_clear(&poller->lock);
    poller->room->sample.stack_size = WAIT_STACK_SIZE;
    polled_wait_free(poller->room);
    g_ptr_array_unref(poller->found);
    g_rand_free(poller->random);
    fork_watch_close(&poller->forks);
    g_hash_table_unref(poller->threads);
    g_free(poller);
}

void wait_poller_add_process(struct wait_poller *poller, pid_t pid)
{
    g_mutex_lock(&poller->lock);
    g_array_append_val(poller->new_processes, pid);
    g_mutex_unlock(&poller->lock);
}

struct wait_rates wait_poller_take(struct wait_poller *poller, GPtrArray *waits)
{
    g_mutex_lock(&poller->lock);
    g_ptr_array_extend(waits, poller->waiting, NULL, NULL);
    g_ptr_array_set_size(poller->waiting, 0);
    poller->waiting_size = 0;
    const struct wait_rates rates = poller->rates;
    g_mutex_unlock(&poller->lock);
    return rates;
}
