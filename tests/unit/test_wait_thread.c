/* Looks at a thread that blocks only between them, as one that shares hwtop's CPU may. */
#include "backend/sources/sample/wait_thread.h"
#include "backend/sources/states/thread_look.h"
#include "tests/unit/support/unit.h"

#include <stdatomic.h>
#include <unistd.h>

enum {
    LOOKS = 3, /* between two checks of its switches */
    SLEEP_US = 20000,
    SLEEPS = 15,
    /* Linux now and then counts a sleep as time in the queue. */
    LEAST_SLEPT_NS = (SLEEPS - 3) * SLEEP_US * 1000,
    BLOCK_AND_END = -1
};

struct spinner {
    _Atomic pid_t tid;
    atomic_int sleeps; /* that it is yet to do */
    int pipe[2];
};

static gpointer spin(gpointer data)
{
    struct spinner *spinner = data;
    spinner->tid = gettid();
    while (spinner->sleeps != BLOCK_AND_END) {
        if (spinner->sleeps > 0) {
            g_usleep(SLEEP_US);
            spinner->sleeps--;
        }
    }
    return read(spinner->pipe[0], &(char){0}, 1) == 0 ? NULL : data;
}

static uint8_t stack[WAIT_STACK_SIZE];

/* Returns what the last look found. */
static enum wait_state look_after_sleeps(struct wait_thread *thread, struct spinner *spinner,
                                         int sleeps, struct wait_sample *sample)
{
    for (spinner->sleeps = sleeps; spinner->sleeps > 0;) {
        g_usleep(1000);
    }
    for (int i = 1; i < LOOKS; i++) {
        assert_int_equal(wait_thread_look(thread, sample, stack), WAIT_THREAD_RUNS);
    }
    return wait_thread_look(thread, sample, stack);
}

static void waits_that_no_look_finds_keep_their_time(void **state G_GNUC_UNUSED)
{
    if (!thread_look_is_possible()) {
        skip();
    }
    struct spinner spinner = {0};
    assert_int_equal(pipe(spinner.pipe), 0);
    GThread *handle = g_thread_new("spinner", spin, &spinner);
    while (!spinner.tid) {
        g_usleep(1000);
    }
    struct wait_thread *thread = wait_thread_new((struct task){getpid(), spinner.tid}, 0, true);
    struct wait_sample sample;
    const uint64_t start = number_now_ns();
    wait_thread_start_now(thread);
    assert_int_equal(look_after_sleeps(thread, &spinner, 0, &sample), WAIT_THREAD_RUNS);

    look_after_sleeps(thread, &spinner, SLEEPS, &sample);
    const uint64_t last_check = thread->missed.check_time;
    const enum wait_state found = look_after_sleeps(thread, &spinner, 1, &sample);
    /* The weight may lack as much as the time between the last two checks. */
    const uint64_t least = number_excess(LEAST_SLEPT_NS, number_now_ns() - last_check);
    if (least > 0) {
        assert_int_equal(found, WAIT_THREAD_WAS_BLOCKED);
        assert_in_range(sample.weight, least, last_check - start);
    }
    const uint64_t possible = thread->missed.possible_ns;
    assert_int_equal(look_after_sleeps(thread, &spinner, 0, &sample), WAIT_THREAD_RUNS);
    assert_int_equal(thread->missed.possible_ns, possible);

    spinner.sleeps = BLOCK_AND_END;
    while (wait_thread_look(thread, &sample, stack) != WAIT_THREAD_IS_BLOCKED) {
        g_usleep(1000);
    }
    assert_in_range(sample.weight, LEAST_SLEPT_NS, number_now_ns() - start);
    close(spinner.pipe[1]);
    assert_null(g_thread_join(handle));
    close(spinner.pipe[0]);
    wait_thread_free(thread);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(waits_that_no_look_finds_keep_their_time)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
