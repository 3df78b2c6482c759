/* The rule that says what bounds a program, on made-up seconds. */
#include "tests/unit/support/unit.h"

#include "backend/model/bound.h"
#include "backend/sources/states/wait_kind.h"
#include "base/number.h"

#include <linux/futex.h>
#include <sys/syscall.h>

enum {
    MOST_SORTS = 3
};

/* So many threads that each spend these percentages of the second. The busiest come first. */
struct thread_sort {
    unsigned count;
    double percents[TIME_PART_COUNT];
};

struct example {
    enum bound_kind kind;
    const char *words;
    struct thread_sort sorts[MOST_SORTS];
    double throttled_percent, major_faults;
};

/* clang-format off */
static const struct example examples[] = {
    {BOUND_USER, "keeps 4.0 busy, 90% of that in user mode", .sorts = {{4, {[TIME_USER] = 90, [TIME_KERNEL] = 10}}}},
    {BOUND_KERNEL, "70% of that in the kernel", .sorts = {{2, {[TIME_USER] = 30, [TIME_KERNEL] = 70}}}},
    {BOUND_USER, "keeps 2.0 busy", .sorts = {{2, {[TIME_USER] = 98, [TIME_QUEUED] = 2}}, {1, {[TIME_KERNEL] = 3, [TIME_CHILD] = 97}}}},
    {BOUND_ONE_THREAD, "first runs 99% of the time, most in user mode",
     .sorts = {{1, {[TIME_USER] = 99, [TIME_QUEUED] = 1}}, {3, {[TIME_USER] = 3, [TIME_POLL] = 97}}}},
    {BOUND_QUEUE, "gets 2.00 CPUs and is ready to use 8.0", .sorts = {{8, {[TIME_USER] = 25, [TIME_QUEUED] = 75}}}},
    {BOUND_QUEUE, "gets 0.10 CPUs", .sorts = {{1, {[TIME_USER] = 10, [TIME_QUEUED] = 70, [TIME_POLL] = 20}}}},
    {BOUND_UNKNOWN, "", .sorts = {{1000, {[TIME_QUEUED] = 0.3, [TIME_CONDITION] = 99.7}}}},
    {BOUND_CPU_LIMIT, "gets 0.20 CPUs", .sorts = {{1, {[TIME_USER] = 20, [TIME_QUEUED] = 80}}}, .throttled_percent = 80},
    /* The others in its cgroup are throttled, while it hardly queues. */
    {BOUND_USER, "keeps 1.9", .sorts = {{2, {[TIME_USER] = 95, [TIME_QUEUED] = 5}}}, .throttled_percent = 50},
    {BOUND_LOCK, "3.0 threads wait for one, and 1.00 run", .sorts = {{4, {[TIME_USER] = 25, [TIME_LOCK] = 75}}}},
    {BOUND_LOCK, "2.0 threads wait for one, and 0.00 run", .sorts = {{2, {[TIME_LOCK] = 100}}}},
    {BOUND_USER, "keeps 7.2", .sorts = {{8, {[TIME_USER] = 90, [TIME_LOCK] = 10}}}},
    {BOUND_DISK, "90% of the working time", .sorts = {{1, {[TIME_KERNEL] = 10, [TIME_DISK] = 90}}}, .major_faults = 3},
    {BOUND_PAGING, "2.00 k major faults", .sorts = {{1, {[TIME_KERNEL] = 10, [TIME_DISK] = 90}}}, .major_faults = 2000},
    {BOUND_INPUT, "80% of the time; it uses 0.20", .sorts = {{1, {[TIME_USER] = 20, [TIME_POLL] = 80}}}},
    {BOUND_SLEEP, "90% of the time", .sorts = {{1, {[TIME_USER] = 10, [TIME_SLEEP] = 90}}}},
    {BOUND_IDLE, "under 1%", .sorts = {{1, {[TIME_USER] = 0.1, [TIME_POLL] = 99.9}}}},
    /* A pool with work for one CPU has the same times as a lock, but for the kind of its waits. */
    {BOUND_UNKNOWN, "", .sorts = {{4, {[TIME_USER] = 25, [TIME_CONDITION] = 75}}}},
    {BOUND_UNKNOWN, "", .sorts = {{1, {[TIME_USER] = 55, [TIME_POLL] = 20, [TIME_SLEEP] = 25}}}},
    /* Nothing is known of what it waits for. */
    {BOUND_UNKNOWN, "", .sorts = {{1, {[TIME_USER] = 10, [TIME_OTHER] = 90}}}},
};
/* clang-format on */

static void add_threads(struct activity *activity, const struct thread_sort *sort)
{
    for (unsigned i = 0; i < sort->count; i++) {
        struct thread_activity thread = {.name = activity->threads->len ? "other" : "first",
                                         .id = (int)activity->threads->len + 1};
        for (size_t part = 0; part < TIME_PART_COUNT; part++) {
            thread.split.ns[part] = sort->percents[part] / 100 * activity->duration_ns;
        }
        time_parts_add(&activity->split, &thread.split);
        g_array_append_val(activity->threads, thread);
    }
}

static struct bound judge(const struct example *example, double duration_ns, unsigned idle_count)
{
    struct activity activity = {.duration_ns = duration_ns,
                                .threads =
                                    g_array_new(false, false, sizeof(struct thread_activity)),
                                .throttled_ns = example->throttled_percent / 100 * duration_ns,
                                .major_faults = example->major_faults};
    for (size_t i = 0; i < MOST_SORTS; i++) {
        add_threads(&activity, &example->sorts[i]);
    }
    add_threads(&activity, &(struct thread_sort){idle_count, {[TIME_CONDITION] = 100}});
    add_threads(&activity, &(struct thread_sort){idle_count, {[TIME_POLL] = 100}});
    const struct bound bound = bound_find(&activity);
    activity_clear(&activity);
    return bound;
}

static void each_cause_is_named_with_or_without_idle_pools(void **state)
{
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        const struct bound bound = judge(&examples[i], NS_PER_SECOND, 0);
        if (bound.kind != examples[i].kind || !strstr(bound.sentence, examples[i].words)) {
            fail_msg("example %zu: \"%s\"", i, bound.sentence);
        }
        assert_string_equal(judge(&examples[i], NS_PER_SECOND, 500).sentence, bound.sentence);
        assert_in_range(strlen(bound.sentence), 0, 78);
    }
}

static void a_moment_or_no_time_at_all_gets_no_sentence(void **state)
{
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        assert_int_equal(judge(&examples[i], 20 * NS_PER_MS, 0).kind, BOUND_UNKNOWN);
    }
    assert_int_equal(judge(&(struct example){0}, NS_PER_SECOND, 0).kind, BOUND_UNKNOWN);
}

static void a_mutex_is_told_from_a_condition(void **state)
{
    (void)state;
    const uint64_t stack = 0x7ffc00000000, heap = 0x560000000000;
    const struct {
        struct wait_call call;
        bool is_mutex;
    } calls[] = {{{SYS_futex, {heap, FUTEX_WAIT_PRIVATE, 2}}, true},
                 {{SYS_futex, {heap, FUTEX_LOCK_PI_PRIVATE}}, true},
                 {{SYS_flock, {0}}, true},
                 {{SYS_futex, {heap, FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME, 0}}, false},
                 {{SYS_futex, {heap, FUTEX_WAIT_PRIVATE, 0}}, false},
                 {{SYS_futex, {stack + 64, FUTEX_WAIT_PRIVATE, 2}}, false}};
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
        assert_int_equal(wait_call_is_for_mutex(&calls[i].call, stack), calls[i].is_mutex);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_cause_is_named_with_or_without_idle_pools),
        cmocka_unit_test(a_moment_or_no_time_at_all_gets_no_sentence),
        cmocka_unit_test(a_mutex_is_told_from_a_condition),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
