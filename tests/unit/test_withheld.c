#include "backend/sources/sample/withheld.h"
#include "tests/unit/support/unit.h"

#include <unistd.h>

enum {
    PERIOD = 1000000,
    FIRST_TID = 1 << 23, /* above any pid_max, so /proc has no such thread */
    THREADS = 2
};

static void tell(struct withheld *withheld, enum perf_record_kind kind, int thread, int times)
{
    for (int i = 0; i < times; i++) {
        withheld_take_record(
            withheld, &(struct perf_record){.kind = kind, .task = {FIRST_TID, FIRST_TID + thread}},
            0);
    }
}

static void add(struct task thread, uint64_t samples, void *sums)
{
    ((uint64_t *)sums)[thread.tid - FIRST_TID] += samples;
}

static void threads_that_have_ended_share_what_is_unexplained(void **state G_GNUC_UNUSED)
{
    struct withheld *withheld = withheld_new(PERIOD);
    uint64_t sums[THREADS] = {0};
    for (int thread = 0; thread < THREADS; thread++) {
        tell(withheld, RECORD_OF_FORK, thread, 1);
        tell(withheld, RECORD_OF_SAMPLE, thread, thread ? 29 : 9);
        tell(withheld, RECORD_OF_EXIT, thread, 1);
    }
    /* 38 samples, two half periods and 5 lost records leave 100. */
    withheld_settle(withheld, UINT64_C(144) * PERIOD, 5, add, sums);
    assert_int_equal(sums[0], 25);
    assert_int_equal(sums[1], 75);

    tell(withheld, RECORD_OF_FORK, 0, 1);
    tell(withheld, RECORD_OF_EXIT, 0, 1);
    withheld_settle(withheld, UINT64_C(145) * PERIOD, 5, add, sums);
    assert_int_equal(sums[0] + sums[1], 100);
    withheld_free(withheld);
}

static void add_own(struct task thread, uint64_t samples, void *sum)
{
    *(uint64_t *)sum += thread.tid == getpid() ? samples : 0;
}

/* Reading the thread's clock brings what /proc shows up to date. */
static uint64_t read_run_time(struct task self)
{
    struct task_schedule schedule;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &(struct timespec){0});
    assert_true(task_read_schedule(self, &schedule));
    return schedule.run_ns;
}

static void a_living_thread_gets_it_by_its_run_time(void **state G_GNUC_UNUSED)
{
    const struct task self = {getpid(), getpid()};
    if (read_run_time(self) == 0) {
        skip();
    }
    struct withheld *withheld = withheld_new(PERIOD);
    withheld_add_thread(withheld, self);
    for (const uint64_t start = read_run_time(self); read_run_time(self) == start;) {
    }
    uint64_t sum = 0;
    withheld_settle(withheld, UINT64_C(11) * PERIOD, 0, add_own, &sum);
    assert_int_equal(sum, 10);

    /* Once it has ended, its many samples in user mode earn it none of another thread's time. */
    for (int i = 0; i < 1000; i++) {
        withheld_take_record(withheld,
                             &(struct perf_record){.kind = RECORD_OF_SAMPLE, .task = self}, 0);
    }
    for (int i = 0; i < 64; i++) {
        withheld_settle(withheld, 0, 0, add_own, &sum);
    }
    withheld_take_record(withheld, &(struct perf_record){.kind = RECORD_OF_EXIT, .task = self}, 0);
    tell(withheld, RECORD_OF_SAMPLE, 0, 98);
    withheld_settle(withheld, UINT64_C(1209) * PERIOD, 0, add_own, &sum);
    assert_int_equal(sum, 11);
    withheld_free(withheld);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_that_have_ended_share_what_is_unexplained),
        cmocka_unit_test(a_living_thread_gets_it_by_its_run_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
