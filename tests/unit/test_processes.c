#include "backend/processes/order.h"
#include "tests/unit/support/unit.h"

#include <math.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    RANDOM_COUNT = 60
};

static GArray *lines_of(struct process *processes, size_t count)
{
    GArray *lines = g_array_new(false, true, sizeof(struct process_line));
    for (size_t i = 0; i < count; i++) {
        const struct process_line line = {
            .process = &processes[i], .matches = true, .number = processes[i].cpus_busy};
        g_array_append_val(lines, line);
    }
    return lines;
}

static struct process_line *line_at(const GArray *lines, size_t index)
{
    return &g_array_index(lines, struct process_line, index);
}

/* Each line as its PID; in a tree, after a "|" or "." for each level. */
static void expect_order(const GArray *lines, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < lines->len; i++) {
        for (unsigned level = 0; level < line_at(lines, i)->depth; level++) {
            g_string_append_c(text, line_at(lines, i)->branches >> level & 1 ? '|' : '.');
        }
        g_string_append_printf(text, "%d ", line_at(lines, i)->process->pid);
    }
    assert_string_equal(g_strchomp(text->str), expected);
}

static struct process family[] = {
    {.pid = 1, .cpus_busy = 0},
    {.pid = 2, .cpus_busy = NAN, .stat.parent = 1},
    {.pid = 3, .cpus_busy = 0.5, .stat.parent = 1},
    {.pid = 4, .cpus_busy = 2, .stat.parent = 3},
    {.pid = 5, .cpus_busy = 0, .stat.parent = 99},
};

static void test_no_number_sorts_last_either_way(void **state G_GNUC_UNUSED)
{
    g_autoptr(GArray) lines = lines_of(family, G_N_ELEMENTS(family));
    processes_sort(lines, true);
    expect_order(lines, "4 3 1 5 2");
    processes_sort(lines, false);
    expect_order(lines, "1 5 3 4 2");
}

static void test_a_tree_sorts_siblings_and_keeps_a_matchs_ancestors(void **state G_GNUC_UNUSED)
{
    g_autoptr(GArray) lines = lines_of(family, G_N_ELEMENTS(family));
    processes_sort(lines, true);
    processes_make_tree(lines);
    expect_order(lines, "1 |3 |.4 .2 5");
    for (guint i = 0; i < lines->len; i++) {
        line_at(lines, i)->matches = line_at(lines, i)->process->pid == 4;
    }
    processes_make_tree(lines);
    expect_order(lines, "1 .3 ..4");
}

static void test_any_parents_give_a_tree_with_each_process_once(void **state G_GNUC_UNUSED)
{
    g_random_set_seed(1);
    for (int round = 0; round < 200; round++) {
        struct process processes[RANDOM_COUNT];
        for (int i = 0; i < RANDOM_COUNT; i++) {
            processes[i] = (struct process){.pid = i + 1,
                                            .stat = {.parent = g_random_int_range(0, RANDOM_COUNT),
                                                     .start = g_random_int_range(0, 4)}};
        }
        g_autoptr(GArray) lines = lines_of(processes, RANDOM_COUNT);
        processes_make_tree(lines);
        assert_int_equal(lines->len, RANDOM_COUNT);
        pid_t path[RANDOM_COUNT] = {0};
        for (guint i = 0; i < lines->len; i++) {
            const struct process_line *line = line_at(lines, i);
            assert_int_equal(line->process->scan++, 0);
            assert_true(line->depth == 0 || path[line->depth - 1] == line->process->stat.parent);
            path[line->depth] = line->process->pid;
        }
    }
}

static void wait_for_stop(pid_t pid)
{
    int status = 0;
    assert_int_equal(waitpid(pid, &status, WUNTRACED), pid);
}

static void test_follows_a_process_from_birth_to_death(void **state G_GNUC_UNUSED)
{
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        raise(SIGSTOP);
        prctl(PR_SET_NAME, "a) R 1\n(b");
        char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        *page = 1;
        raise(SIGSTOP);
        _exit(0);
    }
    wait_for_stop(child);
    struct processes *processes = processes_new();
    assert_true(processes_scan(processes, NULL));
    struct process *process = processes_find(processes, child);
    assert_true(isnan(process->cpus_busy) && isnan(process->faults_per_second));
    assert_int_equal(process->stat.parent, getpid());
    assert_int_equal(process->user, geteuid());
    assert_true(g_str_has_suffix(process_command(process), "test_processes"));
    assert_string_equal(processes_user_name(processes, 0), "root");
    assert_string_equal(processes_user_name(processes, 4000000123), "4000000123");

    kill(child, SIGCONT);
    wait_for_stop(child);
    assert_true(processes_scan(processes, NULL));
    assert_true(process->cpus_busy > 0 && process->faults_per_second > 0);
    assert_string_equal(process->stat.name, "a) R 1\n(b");
    do {
        assert_true(processes_scan(processes, NULL));
    } while (process->cpus_busy > 0);
    assert_true(process->cpus_busy == 0 && process->faults_per_second == 0);

    /* As if the PID had been another's at the last scan. */
    const uint64_t key = process->key;
    process->stat.start--;
    process->cpu_ns--;
    assert_false(process_is_alive(process));
    assert_true(processes_scan(processes, NULL));
    process = processes_find(processes, child);
    assert_true(process->key != key && isnan(process->cpus_busy) && process_is_alive(process));

    kill(child, SIGKILL);
    wait_for_stop(child);
    assert_true(processes_scan(processes, NULL));
    assert_null(processes_find(processes, child));
    processes_free(processes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_no_number_sorts_last_either_way),
        cmocka_unit_test(test_a_tree_sorts_siblings_and_keeps_a_matchs_ancestors),
        cmocka_unit_test(test_any_parents_give_a_tree_with_each_process_once),
        cmocka_unit_test(test_follows_a_process_from_birth_to_death),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
