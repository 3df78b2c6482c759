#include "backend/sources/sample/sampler.h"

#include "backend/perf/access.h"
#include "backend/sources/sample/sample_fds.h"
#include "base/number.h"
#include "eventdb/host/cpu_list.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    /* Rounds are quick while processes come and go, so as to find most of them still there. */
    QUICK_ROUND_MS = 100,
    SLOW_ROUND_MS = 500,
    QUICK_ROUNDS = 10,
    /* Four seconds at the usual frequency. A fixed period has no such bound, and gets more. */
    RING_SIZE = 256 << 10,
    LARGEST_RING_SIZE = 4 << 20,
    ALL_RINGS_SIZE = 32 << 20,
    /* Events that no sample stands for are told of above this share, and these many periods. */
    UNSEEN_PERCENT = 20,
    UNSEEN_PERIODS = 50
};

struct sampler {
    struct open_target *target;
    struct sample_event *event;
    int wake_fd, timer;
    unsigned quiet_rounds;
    struct rings *rings;
    struct sample_fds opened;
    struct records records;
    uint64_t lost_before_reset;
    bool was_reset;
    double unseen; /* the share of the events that the samples miss, when it is large; else 0 */
};

static size_t ring_size(const struct sample_event *event, size_t cpu_count)
{
    size_t size = RING_SIZE;
    while (event->period && size < LARGEST_RING_SIZE && size * cpu_count < ALL_RINGS_SIZE) {
        size *= 2;
    }
    return size;
}

static bool set_round(const struct sampler *sampler, long milliseconds)
{
    const struct timespec round = {.tv_nsec = milliseconds * (long)NS_PER_MS};
    return timerfd_settime(sampler->timer, 0, &(struct itimerspec){round, round}, NULL) == 0;
}

static bool start_timer(struct sampler *sampler, GError **error)
{
    struct epoll_event readable = {.events = EPOLLIN};
    return ((sampler->wake_fd = epoll_create1(EPOLL_CLOEXEC)) >= 0 &&
            (sampler->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)) >= 0 &&
            set_round(sampler, QUICK_ROUND_MS) &&
            epoll_ctl(sampler->wake_fd, EPOLL_CTL_ADD, sampler->timer, &readable) == 0 &&
            epoll_ctl(sampler->wake_fd, EPOLL_CTL_ADD, sampler->target->wake_fd, &readable) == 0) ||
           error_system(error, errno, "cannot start a timer");
}

/* The others are met at their first sample, but one that runs now may end before that is read. */
static void meet_running_processes(struct symbols *symbols)
{
    g_autoptr(GArray) init = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    tasks_list(g_array_append_vals(init, &(pid_t){1}, 1), true, tasks);
    for (guint i = 0; i < tasks->len; i++) {
        const struct task task = g_array_index(tasks, struct task, i);
        struct task_stat stat;
        if (task_read_stat(task, &stat) && stat.state == 'R') {
            symbols_meet(symbols, task);
        }
    }
}

static void meet_processes(struct sampler *sampler, const struct target *request)
{
    struct records *records = &sampler->records;
    const GArray *tasks = sampler->opened.tasks;
    if (sampler->target->cpus) {
        meet_running_processes(records->symbols);
    } else if (request->no_children) {
        records->only_pids = g_hash_table_new(NULL, NULL);
    }
    for (guint i = 0; i < tasks->len; i++) {
        const struct task task = g_array_index(tasks, struct task, i);
        symbols_meet(records->symbols, task);
        if (records->only_pids) {
            g_hash_table_add(records->only_pids, GINT_TO_POINTER(task.pid));
        }
    }
}

static bool open_events(struct sampler *sampler, GError **error)
{
    const struct open_target *target = sampler->target;
    g_autoptr(GArray) cpus = cpu_list_online(error);
    if (cpus && start_timer(sampler, error)) {
        sampler->rings =
            rings_new(cpus, ring_size(sampler->event, cpus->len), sampler->wake_fd, error);
    }
    return sampler->rings &&
           sample_fds_open(&sampler->opened, target, sampler->event, cpus, sampler->rings, error);
}

struct sampler *sampler_new(const struct machine *host, const struct target *request,
                            const char *item, uint64_t period, GError **error)
{
    struct sampler *sampler = g_new(struct sampler, 1);
    struct profile *profile = profile_new_sampled();
    *sampler = (struct sampler){.wake_fd = -1,
                                .timer = -1,
                                .records = {.profile = profile, .symbols = symbols_new(profile)}};
    access_raise_descriptor_limit();
    struct prober prober = {0};
    sampler->target = open_target_new(request, false, NULL, error);
    if (sampler->target && prober_init(&prober, sampler->target, error)) {
        prober.is_for_samples = true;
        sampler->event = sample_event_new(&prober, host, item, period, error);
    }
    if (sampler->event && open_events(sampler, error)) {
        sampler->records.period = sampler->event->period;
        meet_processes(sampler, request);
    } else {
        g_clear_pointer(&sampler, sampler_free);
    }
    prober_clear(&prober);
    return sampler;
}

static void close_events(struct sampler *sampler)
{
    sample_fds_close(&sampler->opened);
    g_clear_pointer(&sampler->rings, rings_free);
    if (sampler->timer >= 0) {
        close(sampler->timer);
    }
    if (sampler->wake_fd >= 0) {
        close(sampler->wake_fd);
    }
    sampler->timer = sampler->wake_fd = -1;
}

void sampler_free(struct sampler *sampler)
{
    close_events(sampler);
    g_clear_pointer(&sampler->records.only_pids, g_hash_table_unref);
    g_clear_pointer(&sampler->event, sample_event_free);
    open_target_free(sampler->target);
    symbols_free(sampler->records.symbols);
    profile_free(sampler->records.profile);
    g_free(sampler);
}

int sampler_fd(const struct sampler *sampler)
{
    return sampler->wake_fd;
}

bool sampler_read(struct sampler *sampler)
{
    uint64_t rounds = 0;
    if (!sampler->rings || open_target_check_end(sampler->target)) {
        sampler_finish(sampler);
        return false;
    }
    if (read(sampler->timer, &rounds, sizeof rounds) > 0) {
        symbols_next_round(sampler->records.symbols);
        if (++sampler->quiet_rounds == QUICK_ROUNDS) {
            set_round(sampler, SLOW_ROUND_MS);
        }
    }
    rings_drain(sampler->rings, records_take, &sampler->records);
    if (sampler->records.has_changes) {
        if (sampler->quiet_rounds >= QUICK_ROUNDS) {
            set_round(sampler, QUICK_ROUND_MS);
        }
        sampler->records.has_changes = false;
        sampler->quiet_rounds = 0;
    }
    return true;
}

/* Each new thread begins a period of its own, and takes no sample if it ends within that. */
static double unseen_share(const struct sampler *sampler, uint64_t events)
{
    const struct sample_counts *counts = &sampler->records.counts;
    const struct perf_event_attr *attr =
        &g_array_index(sampler->event->encodings, struct encoding, 0).attr;
    const bool is_clock = probe_is_clock(attr);
    if (sampler->was_reset || sampler->records.only_pids || sampler->target->cpus || counts->lost ||
        counts->throttled || events <= counts->events ||
        (is_clock && (attr->exclude_kernel || attr->exclude_user))) {
        return 0; /* the count and the samples are of different things */
    }
    const uint64_t period = !attr->freq ? attr->sample_period
                            : is_clock  ? NS_PER_SECOND / attr->sample_freq
                                        : counts->events / MAX(counts->samples, 1) + 1;
    const uint64_t unseen = events - counts->events;
    const double share = (double)unseen / (double)events;
    return unseen / period > UNSEEN_PERIODS && share * 100 > UNSEEN_PERCENT ? share : 0;
}

void sampler_finish(struct sampler *sampler)
{
    if (!sampler->rings) {
        return;
    }
    struct records *records = &sampler->records;
    /* A ring tells of a loss only along with its next record, and there may be none. */
    const struct sample_totals totals = sample_fds_stop(&sampler->opened);
    symbols_next_round(records->symbols);
    rings_drain(sampler->rings, records_take, records);
    symbols_finish(records->symbols);
    if (totals.lost > records->counts.lost + sampler->lost_before_reset) {
        records->counts.lost = totals.lost - sampler->lost_before_reset;
    }
    sampler->unseen = unseen_share(sampler, totals.events);
    close_events(sampler);
}

void sampler_reset(struct sampler *sampler)
{
    sampler_read(sampler);
    sampler->was_reset = true;
    sampler->lost_before_reset += sampler->records.counts.lost;
    sampler->records.counts = (struct sample_counts){0};
    symbols_reset(sampler->records.symbols);
}

struct launch *sampler_launch(const struct sampler *sampler)
{
    return sampler->target->launch;
}

const struct sample_event *sampler_event(const struct sampler *sampler)
{
    return sampler->event;
}

const struct profile *sampler_profile(const struct sampler *sampler)
{
    return sampler->records.profile;
}

struct sample_counts sampler_counts(const struct sampler *sampler)
{
    return sampler->records.counts;
}

char **sampler_caveats(const struct sampler *sampler)
{
    const struct sample_counts *counts = &sampler->records.counts;
    GPtrArray *lines = g_ptr_array_new();
    if (counts->lost) {
        g_ptr_array_add(lines, g_strdup_printf("%" PRIu64 " samples were lost, so shares may be "
                                               "off; take fewer with hwtop hot --period N",
                                               counts->lost));
    }
    if (counts->throttled) {
        g_ptr_array_add(lines,
                        g_strdup_printf("the kernel throttled sampling %" PRIu64 " times, so "
                                        "shares may be off; take fewer samples with hwtop "
                                        "hot --period N",
                                        counts->throttled));
    }
    if (sampler->unseen > 0) {
        g_ptr_array_add(lines,
                        g_strdup_printf("the samples miss %.0f%% of %s, as when threads end "
                                        "before their first one; try a short --period, or -a",
                                        100 * sampler->unseen, sampler->event->name));
    }
    if (sampler->opened.refused) {
        g_ptr_array_add(lines, g_strdup_printf("%zu privileged threads are left out; run hwtop "
                                               "with sudo to sample them",
                                               sampler->opened.refused));
    }
    if (sampler->event->without_kernel) {
        g_ptr_array_add(lines,
                        g_strconcat("user mode only: ", sampler->event->without_kernel, NULL));
    }
    if (symbols_lack_kernel(sampler->records.symbols)) {
        g_ptr_array_add(lines, g_strdup("the kernel hides its functions' addresses "
                                        "(kernel.kptr_restrict); run hwtop with sudo"));
    }
    g_ptr_array_add(lines, NULL);
    return (char **)g_ptr_array_free(lines, false);
}
