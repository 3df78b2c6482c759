#include "backend/sources/count/thread_tracker.h"

#include "base/number.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

/* Following threads may take 1 part in RATION of the time, after a burst of BURST_NS. */
#define RATION 100
#define BURST_NS (50 * NS_PER_MS)
#define LONGEST_REST_NS NS_PER_SECOND

enum {
    /* Up to so many threads get their own taps before they need them, where that takes no counters,
     * so that not even their first child is taken for them. */
    MAX_EAGER_THREADS = 16,
    EVENTS_AT_ONCE = 64
};

static struct worker *find_worker(const struct crew *crew, pid_t tid)
{
    struct worker *worker = g_hash_table_lookup(crew->by_tid, GINT_TO_POINTER(tid));
    return worker && !worker->scope.ended ? worker : NULL;
}

static void join_household(struct crew *crew, struct worker *worker)
{
    const pid_t pid = worker->task.pid;
    struct household *household = g_hash_table_lookup(crew->by_pid, GINT_TO_POINTER(pid));
    /* A main thread that comes later is that of another process with the same id. */
    if (!household || worker->task.tid == pid) {
        household = g_new0(struct household, 1);
        household->scope =
            (struct scope){.kind = SCOPE_PROCESS, .id = pid, .key = (*crew->next_key)++};
        struct task_stat stat;
        g_strlcpy(household->scope.name,
                  task_read_stat((struct task){pid, pid}, &stat) ? stat.name : worker->scope.name,
                  sizeof household->scope.name);
        crew->has_many_processes |= crew->households->len > 0;
        g_ptr_array_add(crew->households, household);
        g_hash_table_insert(crew->by_pid, GINT_TO_POINTER(pid), household);
    }
    household->workers++;
    worker->household = household;
}

static void open_log(const struct crew *crew, struct worker *worker)
{
    struct perf_event_attr attr = task_log_attr();
    attr.comm = 1;
    attr.watermark = 1;
    attr.wakeup_watermark = 1;
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = worker};
    if (task_log_open(&worker->log, &attr, perf_site_of_task(worker->task.tid), 1) &&
        epoll_ctl(crew->logs, EPOLL_CTL_ADD, worker->log.fd, &event) != 0) {
        task_log_close(&worker->log);
    }
}

static void enlist(struct crew *crew, struct worker *worker)
{
    open_log(crew, worker);
    crew->has_unwatched |= !worker->log.map;
    worker_look(worker); /* it may have been renamed before the log was there */
    join_household(crew, worker);
    g_ptr_array_add(crew->workers, worker);
    g_hash_table_insert(crew->by_tid, GINT_TO_POINTER(worker->task.tid), worker);
}

static void add_newcomer(struct crew *crew, struct task task)
{
    struct worker *worker = find_worker(crew, task.tid) ? NULL : worker_new(task, *crew->next_key);
    if (!worker) {
        return;
    }
    ++*crew->next_key;
    worker_resize(worker, crew->width);
    if (!worker_open_taps(worker, crew->bank, false)) {
        crew->ran_short |= access_is_shortage(errno);
        worker_free(worker);
        return;
    }
    worker_claim_past(worker, crew->bank, crew->layout);
    enlist(crew, worker);
    crew->needs_scan = true; /* for what it has created so far */
}

/* What its shared taps have counted since the last frame is its own, but for what its children can
 * show to be theirs. */
static void separate(struct crew *crew, struct worker *worker, bool from_exec)
{
    if (!worker_open_taps(worker, crew->bank, from_exec)) {
        crew->ran_short |= access_is_shortage(errno);
        if (errno != ESRCH) {
            return;
        }
    }
    worker->is_childless = false;
    worker->claims_last = true;
    worker->claims = g_new0(struct reading, crew->width + 1);
    for (guint i = 0; i < crew->bank->len; i++) {
        const struct group *group = crew->bank->pdata[i];
        for (size_t k = 0; k < group->taps->len; k++) {
            struct tap *tap = tap_of(group, k);
            if (tap->outlet == &worker->readings) {
                tap_read(group, tap, worker->claims);
                tap->outlet = NULL;
            }
        }
    }
    bank_apply_core_times(crew->bank, worker->claims, worker->slack);
    for (size_t i = 0; i < crew->width; i++) {
        reading_add(&crew->shared[i], &worker->claims[i]);
        worker->lacks[i] &= !worker->scope.ended;
    }
}

/* Leads the group's taps to the childless workers that they were opened on. Returns how many. */
static size_t connect_taps(const struct crew *crew, const struct group *group)
{
    size_t count = 0;
    for (size_t i = 0; i < group->taps->len; i++) {
        struct tap *tap = tap_of(group, i);
        struct worker *worker = find_worker(crew, tap->task.tid);
        if (worker && worker->is_childless && worker->start == tap->start) {
            tap->outlet = &worker->readings;
            count++;
        }
    }
    return count;
}

static void disconnect_taps(const struct crew *crew)
{
    for (guint i = 0; i < crew->bank->len; i++) {
        const struct group *group = crew->bank->pdata[i];
        for (size_t k = 0; k < group->taps->len; k++) {
            tap_of(group, k)->outlet = NULL;
        }
    }
}

static GArray *list_tasks(const struct crew *crew, const GArray *others)
{
    GArray *tasks = g_array_new(false, false, sizeof(struct task));
    subject_list(crew->subject, others, tasks);
    return tasks;
}

static bool has_newcomer(const struct crew *crew, const GArray *others)
{
    g_autoptr(GArray) tasks = list_tasks(crew, others);
    for (guint i = 0; i < tasks->len; i++) {
        const struct task task = g_array_index(tasks, struct task, i);
        struct task_stat stat;
        if (!find_worker(crew, task.tid) && task_read_stat(task, &stat) && !task_is_dead(&stat)) {
            return true;
        }
    }
    return false;
}

static void resize(struct crew *crew, const struct layout *layout)
{
    crew->layout = layout;
    crew->width = layout->plan->placement_count;
    g_free(crew->shared);
    crew->shared = g_new0(struct reading, crew->width + 1);
}

static void gather(struct crew *crew, const GArray *others, bool from_exec)
{
    g_autoptr(GArray) tasks = list_tasks(crew, others);
    for (guint i = 0; i < tasks->len; i++) {
        struct worker *worker =
            worker_new(g_array_index(tasks, struct task, i), (*crew->next_key)++);
        if (worker) {
            worker->is_childless = true;
            worker_resize(worker, crew->width);
            enlist(crew, worker);
        }
    }
    /* If any thread is an heir, there is no telling whose. */
    bool has_heirs = has_newcomer(crew, others);
    for (guint i = 0; i < crew->bank->len; i++) {
        struct group *group = crew->bank->pdata[i];
        group->has_crew = true;
        has_heirs |= !group->refusal && connect_taps(crew, group) < crew->workers->len;
    }
    const bool is_eager = crew->workers->len <= MAX_EAGER_THREADS && !bank_is_scarce(crew->bank);
    const bool inherits = crew->subject->target->kind != TARGET_THREADS;
    for (guint i = 0; i < crew->workers->len; i++) {
        struct worker *worker = crew_worker(crew, i);
        if (inherits && (has_heirs || is_eager || !worker->log.map)) {
            separate(crew, worker, from_exec);
        }
        if (layout_needs_tally(crew->layout)) {
            tally_thread(worker->task, worker->tally);
        }
    }
    crew->needs_scan = has_heirs;
}

struct crew *crew_new(const struct subject *subject, const GPtrArray *bank,
                      const struct layout *layout, const GArray *others, bool from_exec,
                      uint64_t *next_key)
{
    struct crew *crew = g_new(struct crew, 1);
    *crew = (struct crew){.subject = subject,
                          .bank = bank,
                          .workers = g_ptr_array_new_with_free_func((GDestroyNotify)worker_free),
                          .households = g_ptr_array_new_with_free_func(g_free),
                          .by_tid = g_hash_table_new(NULL, NULL),
                          .by_pid = g_hash_table_new(NULL, NULL),
                          .balances = g_new0(struct balance, layout->plan->placement_count + 1),
                          .logs = epoll_create1(EPOLL_CLOEXEC),
                          .births = birth_watch_open()};
    crew->next_key = next_key;
    epoll_ctl(subject->wake_fd, EPOLL_CTL_ADD, crew->logs,
              &(struct epoll_event){.events = EPOLLIN});
    resize(crew, layout);
    gather(crew, others, from_exec);
    return crew;
}

void crew_free(struct crew *crew)
{
    if (!crew) {
        return;
    }
    disconnect_taps(crew);
    for (guint i = 0; i < crew->bank->len; i++) {
        g_ptr_array_set_size(((const struct group *)crew->bank->pdata[i])->own_taps, 0);
    }
    g_ptr_array_unref(crew->workers);
    g_ptr_array_unref(crew->households);
    g_hash_table_unref(crew->by_tid);
    g_hash_table_unref(crew->by_pid);
    if (crew->logs >= 0) {
        close(crew->logs);
    }
    birth_watch_close(&crew->births);
    g_free(crew->balances);
    g_free(crew->shared);
    g_free(crew);
}

void crew_recount(struct crew *crew, const struct layout *layout, const size_t *sources)
{
    resize(crew, layout);
    g_autofree struct balance *old = crew->balances;
    crew->balances = g_new0(struct balance, crew->width + 1);
    for (size_t i = 0; i < crew->width; i++) {
        if (sources[i] != GROUP_NO_COUNTER) {
            crew->balances[i] = old[sources[i]];
        }
    }
    for (guint i = 0; i < crew->workers->len; i++) {
        struct worker *worker = crew_worker(crew, i);
        worker_resize(worker, crew->width);
        if (!layout_needs_tally(layout)) {
            worker->tally[TALLY_CPU_TIME] = 0;
        } else if (worker->tally[TALLY_CPU_TIME] == 0) {
            tally_thread(worker->task, worker->tally);
        }
    }
    for (guint i = 0; i < crew->bank->len; i++) {
        struct group *group = crew->bank->pdata[i];
        for (guint k = 0; !group->has_crew && k < crew->workers->len; k++) {
            if (!crew_worker(crew, k)->is_childless) {
                worker_open_tap(crew_worker(crew, k), group, false);
            }
        }
        group->has_crew = true;
        connect_taps(crew, group);
    }
}

static bool can_afford(const struct crew *crew)
{
    return crew->rested_at < number_now_ns() + BURST_NS * RATION;
}

static uint64_t own_cpu_ns(void)
{
    struct timespec time = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static void pay(struct crew *crew, uint64_t start)
{
    const uint64_t now = number_now_ns();
    crew->rested_at = MAX(crew->rested_at, now) + (own_cpu_ns() - start) * RATION;
    /* One long scan must not keep new threads unseen for long. */
    crew->rested_at = MIN(crew->rested_at, now + BURST_NS * RATION + LONGEST_REST_NS);
}

static void take_birth(struct crew *crew, struct worker *creator, struct task child)
{
    const struct subject *subject = crew->subject;
    const bool is_process = child.pid != creator->task.pid;
    if (subject->target->kind == TARGET_THREADS ||
        (is_process && !subject_has_descendants(subject))) {
        return;
    }
    crew->has_many_processes |= is_process;
    if (creator->is_childless) {
        separate(crew, creator, false);
    }
    if (can_afford(crew)) {
        const uint64_t start = own_cpu_ns();
        add_newcomer(crew, child);
        pay(crew, start);
    } else {
        crew->needs_scan = true;
    }
}

static void take_record(struct crew *crew, struct worker *worker, const struct task_record *record)
{
    if (record->change == TASK_EXECUTED && worker->task.tid != record->task.tid) {
        g_hash_table_remove(crew->by_tid, GINT_TO_POINTER(worker->task.tid));
        worker->task = record->task;
        g_hash_table_insert(crew->by_tid, GINT_TO_POINTER(worker->task.tid), worker);
    }
    struct worker *named = g_hash_table_lookup(crew->by_tid, GINT_TO_POINTER(record->task.tid));
    switch (record->change) {
    case TASK_BORN:
        take_birth(crew, worker, record->task);
        break;
    case TASK_ENDED:
        worker->scope.ended = true;
        break;
    case TASK_RENAMED:
    case TASK_EXECUTED:
        if (named) {
            g_strlcpy(named->scope.name, record->name, sizeof named->scope.name);
        }
        break;
    case TASK_RECORDS_LOST:
        worker_look(worker);
        crew->needs_scan = true;
    }
}

static void read_logs(struct crew *crew)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    const int count = epoll_wait(crew->logs, events, EVENTS_AT_ONCE, 0);
    for (int i = 0; i < count; i++) {
        ((struct worker *)events[i].data.ptr)->scope.ended |= (events[i].events & EPOLLHUP) != 0;
    }
    /* Any poll uses up a log's readiness, so each is looked into. */
    for (guint i = 0; i < crew->workers->len; i++) {
        struct worker *worker = crew_worker(crew, i);
        for (struct task_record record; task_log_next(&worker->log, &record);) {
            take_record(crew, worker, &record);
        }
        if (worker->scope.ended) {
            task_log_close(&worker->log);
        }
    }
}

static void scan(struct crew *crew)
{
    const uint64_t start = own_cpu_ns();
    g_autoptr(GArray) others = g_array_new(false, false, sizeof(pid_t));
    crew_list_processes(crew, others);
    g_autoptr(GArray) tasks = list_tasks(crew, others);
    crew->needs_scan = false;
    for (guint i = 0; i < tasks->len; i++) {
        add_newcomer(crew, g_array_index(tasks, struct task, i));
    }
    pay(crew, start);
}

void crew_update(struct crew *crew, bool may_scan)
{
    if (may_scan && (crew->has_unwatched || crew->had_rest)) {
        crew->needs_scan |= birth_watch_check(&crew->births);
    }
    if (may_scan && crew->needs_scan && can_afford(crew)) {
        /* Under churn, the births would use up what the scan needs to find those that last. */
        const uint64_t rested_at = crew->rested_at;
        crew->rested_at = UINT64_MAX;
        read_logs(crew);
        crew->rested_at = rested_at;
        scan(crew);
    }
    read_logs(crew);
    if (crew->is_muted == can_afford(crew)) {
        crew->is_muted = !crew->is_muted;
        epoll_ctl(crew->subject->wake_fd, EPOLL_CTL_MOD, crew->logs,
                  &(struct epoll_event){.events = crew->is_muted ? 0 : EPOLLIN});
    }
}

static void forget(GHashTable *table, pid_t id, const void *element)
{
    if (g_hash_table_lookup(table, GINT_TO_POINTER(id)) == element) {
        g_hash_table_remove(table, GINT_TO_POINTER(id));
    }
}

void crew_dismiss(struct crew *crew)
{
    const uint64_t start = own_cpu_ns();
    worker_close_taps(crew->bank);
    for (guint i = crew->workers->len; i-- > 0;) {
        const struct worker *worker = crew_worker(crew, i);
        if (worker->scope.ended) {
            forget(crew->by_tid, worker->task.tid, worker);
            g_ptr_array_remove_index(crew->workers, i);
        }
    }
    for (guint i = crew->households->len; i-- > 0;) {
        const struct household *household = crew->households->pdata[i];
        if (household->scope.ended) {
            forget(crew->by_pid, household->scope.id, household);
            g_ptr_array_remove_index(crew->households, i);
        }
    }
    pay(crew, start);
}

void crew_list_processes(const struct crew *crew, GArray *pids)
{
    const struct household *last = NULL;
    for (guint i = 0; i < crew->workers->len; i++) {
        const struct worker *worker = crew_worker(crew, i);
        if (worker->household != last && !worker->scope.ended &&
            (worker->log.map || task_is_same(worker->task, worker->start))) {
            g_array_append_val(pids, worker->task.pid);
            last = worker->household;
        }
    }
}
