/* The division of a thread's life, on made-up looks and switches whose answers are known. */
#include "backend/sources/states/thread_times.h"
#include "tests/unit/support/unit.h"

#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MS(count) ((count)*NS_PER_MS)

static void assert_split(const struct thread_times *times, uint64_t run, uint64_t queue,
                         uint64_t wait)
{
    assert_int_equal(times->split.states[THREAD_RUNNING], MS(run));
    assert_int_equal(times->split.states[THREAD_QUEUED], MS(queue));
    assert_int_equal(times->split.states[THREAD_BLOCKED], MS(wait));
}

static struct thread_look look_at(uint64_t time, enum thread_state state, uint64_t run,
                                  uint64_t queue, uint64_t arrivals)
{
    return (struct thread_look){.time = MS(time),
                                .state = state,
                                .run_ns = MS(run),
                                .queue_ns = MS(queue),
                                .arrivals = arrivals,
                                .kind = WAIT_LOCK};
}

static void show(struct thread_times *times, struct thread_look look, bool must_give)
{
    thread_times_look(times, &look, must_give);
}

static void a_long_stay_in_the_queue_counts_once_and_while_it_goes_on(void **state G_GNUC_UNUSED)
{
    struct thread_times times = {0};
    const struct thread_look first = look_at(0, THREAD_RUNNING, 0, 0, 1);
    thread_times_start(&times, &first, false);
    show(&times, look_at(100, THREAD_QUEUED, 10, 0, 1), true);
    show(&times, look_at(900, THREAD_QUEUED, 10, 0, 1), true);
    assert_split(&times, 10, 890, 0);
    show(&times, look_at(1100, THREAD_BLOCKED, 30, 990, 2), true);
    assert_split(&times, 30, 990, 80);
    assert_int_equal(times.split.unsure, 0);
}

static void a_woken_thread_is_held_back_until_it_has_run(void **state G_GNUC_UNUSED)
{
    struct thread_times times = {0};
    const struct thread_look first = look_at(0, THREAD_BLOCKED, 0, 0, 1);
    thread_times_start(&times, &first, false);
    show(&times, look_at(100, THREAD_QUEUED, 0, 0, 1), false);
    assert_split(&times, 0, 0, 0);
    struct thread_times at_a_frame = times;
    show(&at_a_frame, look_at(200, THREAD_QUEUED, 0, 0, 1), true);
    assert_split(&at_a_frame, 0, 100, 100);
    assert_int_equal(at_a_frame.split.unsure, MS(100));
    show(&times, look_at(300, THREAD_BLOCKED, 5, 170, 2), true);
    assert_split(&times, 5, 170, 125);
    assert_int_equal(times.split.unsure, 0);
    assert_int_equal(times.split.kinds[WAIT_LOCK], MS(125));
}

static void the_log_alone_gives_the_life_of_a_short_thread(void **state G_GNUC_UNUSED)
{
    struct thread_times times = {0};
    thread_times_start(&times, &(struct thread_look){.time = MS(10), .state = THREAD_QUEUED}, true);
    thread_times_switch(&times, MS(11), THREAD_RUNNING);
    thread_times_switch(&times, MS(13), THREAD_QUEUED);
    thread_times_switch(&times, MS(17), THREAD_RUNNING);
    thread_times_switch(&times, MS(18), THREAD_BLOCKED);
    thread_times_switch(&times, MS(25), THREAD_RUNNING);
    thread_times_end(&times, MS(26), NULL);
    assert_split(&times, 4, 5, 7);
    assert_int_equal(times.split.unsure, MS(7));
}

static void a_look_at_a_running_thread_holds_back_no_logged_wait(void **state G_GNUC_UNUSED)
{
    struct thread_times times = {0};
    thread_times_start(&times, &(struct thread_look){.time = MS(10), .state = THREAD_QUEUED}, true);
    thread_times_switch(&times, MS(10), THREAD_RUNNING);
    thread_times_switch(&times, MS(11), THREAD_BLOCKED);
    thread_times_switch(&times, MS(31), THREAD_RUNNING);
    /* It was woken 2 ms before it ran, and its sum lacks 1 ms of the 9 that it has run. */
    struct thread_look look = look_at(39, THREAD_RUNNING, 8, 2, 2);
    look.blocks = 1;
    show(&times, look, true);
    thread_times_end(&times, MS(40), NULL);
    assert_split(&times, 10, 2, 18);
}

/* It is queued for 1 ms at its birth and after a sleep of 6 ms, and runs for 2 ms before its exit.
 */
static struct thread_times end_with(struct thread_look remains)
{
    struct thread_times times = {0};
    thread_times_start(&times, &(struct thread_look){.time = MS(10), .state = THREAD_QUEUED}, true);
    thread_times_switch(&times, MS(11), THREAD_RUNNING);
    thread_times_switch(&times, MS(12), THREAD_BLOCKED);
    thread_times_switch(&times, MS(19), THREAD_RUNNING);
    thread_times_end(&times, MS(20), &remains);
    return times;
}

static void
a_stay_in_the_queue_after_the_exit_is_not_taken_from_the_waits(void **state G_GNUC_UNUSED)
{
    struct thread_times times = end_with(look_at(90, THREAD_BLOCKED, 5, 2, 2));
    assert_split(&times, 5, 2, 6);
    assert_int_equal(times.split.unsure, 0);

    /* After the exit it runs for 3 ms, and is preempted for 4. */
    struct thread_look remains = look_at(27, THREAD_BLOCKED, 5, 6, 3);
    remains.is_at_death = true;
    times = end_with(remains);
    assert_split(&times, 5, 6, 6);
    assert_int_equal(times.split.unsure, 0);

    times = end_with(look_at(90, THREAD_BLOCKED, 5, 6, 3));
    assert_split(&times, 5, 6, 7);
    assert_int_equal(times.split.unsure, MS(5));
}

static void what_a_hypervisor_takes_is_queued_time_to_the_end(void **state G_GNUC_UNUSED)
{
    struct thread_times times = {0};
    thread_times_start(&times, &(struct thread_look){.state = THREAD_QUEUED}, true);
    thread_times_switch(&times, 0, THREAD_RUNNING);
    thread_times_switch(&times, MS(50), THREAD_BLOCKED);
    show(&times, look_at(100, THREAD_BLOCKED, 30, 0, 1), true);
    assert_split(&times, 30, 20, 50);
    thread_times_switch(&times, MS(110), THREAD_RUNNING);
    struct thread_look remains = look_at(150, THREAD_BLOCKED, 55, 0, 2);
    remains.is_at_death = true;
    thread_times_end(&times, MS(150), &remains);
    assert_split(&times, 55, 35, 60);
    assert_int_equal(times.split.unsure, 0);
}

static void the_parts_of_a_life_are_never_more_than_it(void **state G_GNUC_UNUSED)
{
    struct thread_look remains = look_at(20, THREAD_BLOCKED, 6, 2, 2);
    remains.is_at_death = true;
    const struct thread_times times = end_with(remains);
    assert_split(&times, 6, 2, 2);
    assert_int_equal(times.split.unsure, MS(4));
}

static void a_read_is_judged_by_its_descriptor(void **state G_GNUC_UNUSED)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    FILE *file = tmpfile();
    assert_non_null(file);
    const struct task self = {getpid(), getpid()};
    assert_int_equal(wait_kind_of_call(self, &(struct wait_call){SYS_read, {(uint64_t)ends[0]}}),
                     WAIT_IO);
    assert_int_equal(
        wait_kind_of_call(self, &(struct wait_call){SYS_read, {(uint64_t)fileno(file)}}),
        WAIT_DISK);
    assert_int_equal(wait_kind_of_call(self, &(struct wait_call){SYS_fsync, {0}}), WAIT_DISK);
    assert_int_equal(wait_kind_of_call(self, &(struct wait_call){SYS_ppoll, {0, 0}}), WAIT_SLEEP);
    assert_int_equal(wait_kind_of_function("futex_do_wait"), WAIT_LOCK);
    assert_int_equal(wait_kind_of_function("anon_pipe_read"), WAIT_IO);
    assert_int_equal(wait_kind_of_function("do_task_dead"), WAIT_UNKNOWN);
    fclose(file);
    close(ends[0]);
    close(ends[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_stay_in_the_queue_counts_once_and_while_it_goes_on),
        cmocka_unit_test(a_woken_thread_is_held_back_until_it_has_run),
        cmocka_unit_test(the_log_alone_gives_the_life_of_a_short_thread),
        cmocka_unit_test(a_stay_in_the_queue_after_the_exit_is_not_taken_from_the_waits),
        cmocka_unit_test(a_look_at_a_running_thread_holds_back_no_logged_wait),
        cmocka_unit_test(what_a_hypervisor_takes_is_queued_time_to_the_end),
        cmocka_unit_test(the_parts_of_a_life_are_never_more_than_it),
        cmocka_unit_test(a_read_is_judged_by_its_descriptor)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
